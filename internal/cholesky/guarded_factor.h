#ifndef OCCATOR_INTERNAL_CHOLESKY_GUARDED_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_GUARDED_FACTOR_H_

#include <map>
#include <memory>
#include <optional>

#include "internal/cholesky/condition_probe.h"
#include "internal/cholesky/factor.h"
#include "internal/cholesky/refinement.h"
#include "internal/sparse/symmetric_input.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// The numeric state for one analyzed pattern: a Factor that is tested whenever it is computed, and
// whose solves are refined if they need it. All arrays are on devices that it reaches.
template <typename T>
class GuardedFactor {
 public:
  // The input and the options must outlive it.
  GuardedFactor(SymmetricInput& input, std::unique_ptr<Placement<T>> placement,
                const SparseCholeskyOptions& options);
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
  struct Replica {
    Refinement<T> refinement;
    bool has_values = false;
  };

  template <typename V>
  void Gather(Span<const V> values, Stream stream);
  void CheckResult();
  void Judge(const Conditioning& conditioning);
  Refinement<T>& RefinementOn(const Queue& queue);
  void SolveRefined(const Queue& origin, DenseView<const T> b, DenseView<T> x);

  SymmetricInput& input_;
  const SparseCholeskyOptions& options_;
  Factor<T> factor_;
  std::optional<ConditionProbe<T>> probe_;
  // Orders the caller's values before their use.
  Event values_ready_;
  // By device, wherever a solve has needed one.
  std::map<int, Replica> replicas_;
  SparseCholeskySummary summary_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_GUARDED_FACTOR_H_
