#ifndef OCCATOR_INTERNAL_CHOLESKY_FACTOR_QUERIES_H_
#define OCCATOR_INTERNAL_CHOLESKY_FACTOR_QUERIES_H_

#include <optional>
#include <set>
#include <string>

#include "internal/cholesky/accuracy/mixed_precision_factor.h"
#include "internal/cholesky/explicit/host_factor.h"
#include "internal/cholesky/inverse/host_inverse.h"
#include "internal/cholesky/inverse/selected_inverse.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// What a SparseCholesky<T> computes from its factor besides solves with A: the selected inverse, L,
// and solves with L or Lᵀ alone.
//
// Refinement against A corrects none of these. So each comes from the solver's own factor only if
// that is accurate enough as it stands, and otherwise from a HostFactor, which is computed when
// first needed. L and the solves with it always come from the same factor.
//
// Every call needs a successful factorization, and arrays on devices that the factor reaches.
template <typename T>
class FactorQueries {
 public:
  // The factor must outlive it.
  explicit FactorQueries(MixedPrecisionFactor<T>& factor);

  // Call it before each factorization.
  void ForgetValues();

  void Invert(inverse::Selection selection, Span<T> results, Stream stream);
  CscMatrix<T> ExportL();
  // `stream` is as in GuardedFactor::Solve.
  void SolveHalf(bool is_transposed, DenseView<const T> b, DenseView<T> x, Stream stream);

  // Adds the memory that it holds, and the reasons for which it has used the host.
  void Summarize(SparseCholeskySummary* summary) const;

 private:
  // What a call of Invert is to compute.
  struct Request {
    inverse::Selection selection;
    Span<T> results;
    // On the device of the results, unless that is the host.
    Queue callers;
    // On the amplification of rounding errors.
    std::optional<double> limit;
  };
  enum class Outcome { kDone, kUnavailable, kUnstable };

  template <typename F>
  Outcome InvertWithOwnFactor(Factor<F>& factor, const Request& request);
  template <typename F>
  void InvertOnHost(Factor<F>& factor, const Request& request, bool is_unstable);
  // Null if the solver's partitioned inverse serves for L.
  template <typename F>
  TriangularFactor* SourceOfL(GuardedFactor<T, F>& guarded);
  template <typename F>
  TriangularFactor& UpdateHostFactor(Factor<F>& factor);

  MixedPrecisionFactor<T>& factor_;
  const SymmetricInput& input_;
  Queue host_;
  // One for each partitioned inverse that the solver may have.
  std::optional<inverse::SelectedInverse<T, double>> with_double_;
  std::optional<inverse::SelectedInverse<float, float>> with_float_;
  std::optional<HostFactor> host_factor_;
  bool is_host_factor_current_ = false;
  inverse::HostInverse<T> host_inverse_;
  std::set<std::string> warnings_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_FACTOR_QUERIES_H_
