#include "internal/cholesky/accuracy/policy.h"

#include <limits>

namespace occator::internal {
namespace {

constexpr double kDoubleEpsilon = std::numeric_limits<double>::epsilon();

// A sum of n equal terms can lose n / 4 ε, and one of random terms about √n / 4 ε. The multifrontal
// factorization compensates its sums over a front's children, but not those along a chain of
// supernodes or inside a dense front. The simplicial and the supernodal one compensate all,
// and CHOLMOD none.
bool HasLongSums(const FactorizationResult& result, const SumLengths& lengths,
                 Factorizer factorizer) {
  if (factorizer == Factorizer::kSimplicial || factorizer == Factorizer::kSupernodal) return false;
  constexpr int kLongRow = 128;
  constexpr int kLongChain = 64;
  constexpr int kVeryLongChain = 2048;
  constexpr int kVeryHighFront = 8000;
  if (lengths.longest_chain >= kVeryLongChain || lengths.highest_front >= kVeryHighFront)
    return true;
  return lengths.longest_row > kLongRow &&
         (factorizer == Factorizer::kCholmod || result.has_equal_terms ||
          lengths.longest_chain >= kLongChain);
}

// The backward error of the worst right-hand side, in units of the growth times ε, as searches over
// hard matrices find it. The errors of many pivots add up, and more so those of equal terms.
double WorstCaseFactor(const FactorizationResult& result, const SumLengths& lengths) {
  if (result.has_equal_terms) return 12;
  if (result.num_growing >= 128) return 7;
  return result.num_growing >= 64 || MayHaveEqualTerms(lengths) ? 3.5 : 1.5;
}

}  // namespace

bool MayHaveEqualTerms(const SumLengths& lengths) {
  constexpr int kShortRow = 32;
  return lengths.longest_row > kShortRow;
}

bool IsNearlySingular(const Conditioning& conditioning, const Precisions& precisions) {
  // The diagonal of a Laplacian is the sum of its row. The caller rounds that sum, and the
  // factorization rounds it again as it takes the terms away.
  const double long_sum = conditioning.row_length / 4;
  const double rounding =
      10 * precisions.arithmetic + long_sum * kDoubleEpsilon + (1 + long_sum) * precisions.input;
  return !(conditioning.smallest_eigenvalue >= rounding);
}

Remedy ChooseRemedy(const FactorizationResult& result, const Conditioning& conditioning,
                    const SumLengths& lengths, Factorizer factorizer,
                    const Precisions& precisions) {
  if (precisions.factor > precisions.solution) return Remedy::kTestAndRefine;
  if (precisions.factor < precisions.solution) {
    return result.growth * precisions.factor < precisions.solution ? Remedy::kNone
                                                                   : Remedy::kTestAndRefine;
  }

  // Test solves could not narrow this bound down: on a plate, an x of alternating signs does 20
  // times worse than noise.
  const double error = result.growth * precisions.factor;
  if (WorstCaseFactor(result, lengths) * error <= precisions.promise) {
    return HasLongSums(result, lengths, factorizer) ? Remedy::kTestSums : Remedy::kNone;
  }

  // Beyond this, rounding b to float changes x so much that a test is not the hard case that it was
  // made to be, and a step of refinement can do harm.
  const double eigenvalue = conditioning.smallest_eigenvalue;
  if (precisions.factor > kDoubleEpsilon && !(8 * eigenvalue >= error))
    return Remedy::kFactorInDouble;

  // A step leaves that error times the size of its correction, which is at most the error times the
  // condition number.
  const double after_one_step = 4 * error * error * conditioning.row_length / eigenvalue;
  const bool one_is_enough = eigenvalue > 0 && after_one_step <= precisions.promise / 4;
  return one_is_enough && !HasLongSums(result, lengths, factorizer) ? Remedy::kOneStep
                                                                    : Remedy::kTestAndRefine;
}

}  // namespace occator::internal
