#include "internal/cholesky/accuracy/policy.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace occator::internal {
namespace {

constexpr double kDoubleEpsilon = std::numeric_limits<double>::epsilon();

constexpr int kLongRow = 64;
constexpr int kHighFront = 4096;

// A sum of n equal terms can lose n / 4 ε, and one of random terms about √n / 4 ε. The multifrontal
// factorization compensates its sums over a front's children, but not those along a chain of
// supernodes or inside a dense front. The simplicial and the supernodal one compensate all,
// and CHOLMOD none.
bool HasLongSums(const FactorizationResult& result, const SumLengths& lengths,
                 Factorizer factorizer) {
  if (factorizer == Factorizer::kSimplicial || factorizer == Factorizer::kSupernodal) return false;
  constexpr int kVeryLongRow = 128;
  constexpr int kLongChain = 64;
  constexpr int kVeryLongChain = 2048;
  constexpr int kVeryHighFront = 8000;
  // Half a tile may be part of a longer run, and each front of a chain may add as many.
  constexpr int kEqualInATile = 32;
  constexpr int kEqualInAChain = 256;
  if (lengths.longest_chain >= kVeryLongChain || result.equal_terms >= kEqualInATile ||
      result.equal_terms_below * lengths.longest_chain >= kEqualInAChain)
    return true;
  return lengths.longest_row > kVeryLongRow &&
         (factorizer == Factorizer::kCholmod || lengths.longest_chain >= kLongChain ||
          lengths.highest_front >= kVeryHighFront);
}

// What rounding can make of an eigenvalue of zero. The diagonal of a Laplacian is the sum of its
// row. The caller rounds that sum, and the factorization rounds it again as it takes the terms
// away.
double RoundedZero(double row_length, const Precisions& precisions) {
  const double long_sum = row_length / 4;
  return 10 * precisions.arithmetic + long_sum * kDoubleEpsilon + (1 + long_sum) * precisions.input;
}

}  // namespace

Measurements WhatToMeasure(const SumLengths& lengths) {
  constexpr int kShortRow = 16;
  return {/*growth=*/true, /*hubs=*/lengths.longest_row > kShortRow,
          /*equal_terms=*/lengths.longest_row > kLongRow || lengths.highest_front >= kHighFront};
}

bool MayBeNearlySingular(double quadratic_form, const SumLengths& lengths,
                         const Precisions& precisions) {
  // An eigenvalue λ adds c² / λ to the form, where c is the component of v along its vector. That
  // is normal with variance 1/3. A singular matrix has a λ of a tenth of RoundedZero or less, so it
  // passes only if c² < 1e-8, which has a chance of 1.4e-4. A second null vector makes that 1.5e-8.
  // The pivots' bound covers that chance, unless they hide the eigenvalue too.
  constexpr double kSmallSquare = 1e-7;
  return !(std::abs(quadratic_form) * RoundedZero(lengths.longest_row, precisions) < kSmallSquare);
}

bool IsNearlySingular(const Conditioning& conditioning, const Precisions& precisions) {
  return !(conditioning.smallest_eigenvalue >= RoundedZero(conditioning.row_length, precisions));
}

Remedy ChooseRemedy(const FactorizationResult& result,
                    const std::function<Conditioning()>& estimate, const SumLengths& lengths,
                    Factorizer factorizer, const Precisions& precisions) {
  if (precisions.factor > precisions.solution) return Remedy::kTestAndRefine;
  if (precisions.factor < precisions.solution) {
    return std::max(result.growth, result.local_growth) * precisions.factor < precisions.solution
               ? Remedy::kNone
               : Remedy::kTestAndRefine;
  }

  // Test solves could not narrow this bound down: on a plate, an x of alternating signs does 20
  // times worse than noise. Parts of A that are too small to show in its norm get some more room.
  constexpr double kRoomForSmallParts = 20;
  const double error = result.local_growth * precisions.factor;
  if (result.growth * precisions.factor <= precisions.promise &&
      error <= kRoomForSmallParts * precisions.promise) {
    return HasLongSums(result, lengths, factorizer) ? Remedy::kTestSums : Remedy::kNone;
  }

  const Conditioning conditioning = estimate();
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
