#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_GUARDED_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_GUARDED_FACTOR_H_

#include <memory>
#include <optional>

#include "internal/cholesky/accuracy/condition_probe.h"
#include "internal/cholesky/accuracy/refinement.h"
#include "internal/cholesky/placement/factor.h"
#include "internal/sparse/input/value_gatherer.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// The numeric state for one analyzed pattern: a Factor that is tested whenever it is computed, and
// whose solves are refined if they need it. All arrays are on devices that it reaches.
template <typename T>
class GuardedFactor {
 public:
  // The rounding of long sums costs accuracy too, however well-conditioned the matrix is.
  static constexpr int kHugeFrontRows = 8000;

  // The input, the placement and the options must outlive it.
  GuardedFactor(const SymmetricInput& input, const Placement<T>& placement,
                const SparseCholeskyOptions& options, int huge_front_rows = kHugeFrontRows);
  ~GuardedFactor();

  bool Reaches(int device) const { return factor_.Reaches(device); }
  const Placement<T>& placement() const { return factor_.placement(); }

  // V is float or double.
  template <typename V>
  void Factorize(Span<const V> values, Stream stream);
  // `stream` is of the device of b, or of x if b is on the host.
  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream);

  SparseCholeskySummary summary() const;

 private:
  template <typename V>
  void Gather(Span<const V> values, Stream stream);
  void CheckResult();
  void Judge(const Conditioning& conditioning);
  void PrepareRefinement();

  const SymmetricInput& input_;
  const SparseCholeskyOptions& options_;
  ValueGatherer gatherer_;
  Factor<T> factor_;
  std::optional<ConditionProbe<T>> probe_;
  // Orders the caller's values before their use.
  Event values_ready_;
  // Once a factor has needed a test solve.
  std::optional<Refinement<T>> refinement_;
  bool refines_on_host_ = false;
  bool has_huge_front_;
  SparseCholeskySummary summary_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_GUARDED_FACTOR_H_
