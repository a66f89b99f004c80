#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_GUARDED_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_GUARDED_FACTOR_H_

#include <optional>

#include "internal/cholesky/accuracy/condition_probe.h"
#include "internal/cholesky/accuracy/policy.h"
#include "internal/cholesky/accuracy/refinement.h"
#include "internal/cholesky/accuracy/sum_lengths.h"
#include "internal/cholesky/placement/factor.h"
#include "internal/sparse/input/value_gatherer.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// A Factor in F that solves for right-hand sides in T. It is checked whenever it is computed, and
// its solves are refined if they need it. All arrays are on devices that it reaches.
template <typename T, typename F>
class GuardedFactor {
 public:
  // The arguments must outlive it. If F is not T, the options must have check_factor.
  GuardedFactor(const SymmetricInput& input, const Placement<F>& placement,
                const SparseCholeskyOptions& options);
  ~GuardedFactor();

  bool Reaches(int device) const { return factor_.Reaches(device); }
  const Placement<F>& placement() const { return factor_.placement(); }
  // Without the guard, for what else is computed from a factor.
  Factor<F>& factor() { return factor_; }

  // V is float or double.
  template <typename V>
  void Factorize(Span<const V> values, Stream stream);
  // After that: whether solves have the promised backward error. If not, there is a warning.
  bool keeps_promise() const { return keeps_promise_; }
  // An estimate from above, for A scaled to a unit diagonal. Empty without check_factor. It may
  // take a solve, and wait for it.
  std::optional<double> EstimateLeastEigenvalue() {
    return probe_ ? std::optional(probe_->Estimate().smallest_eigenvalue) : std::nullopt;
  }
  // `stream` is of the device of b, or of x if b is on the host.
  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream);

  // Whether a caller's graph may hold a solve with this factor, and if so, whether that solve has
  // fewer steps of refinement than the present values need.
  bool is_captured() const { return captured_steps_.has_value(); }
  bool outgrew_capture() const {
    return captured_steps_ && *captured_steps_ < summary_.refinement_steps;
  }
  void ForgetCaptures() { captured_steps_.reset(); }

  // Gives up what the memory limit still leaves.
  void StopGrowing() { factor_.spare_memory().SpendAll(); }

  SparseCholeskySummary summary() const;

 private:
  template <typename V>
  void Gather(Span<const V> values, Stream stream);
  FactorizationResult CheckResult();
  void Judge(const FactorizationResult& result, double input_epsilon);
  void PrepareRefinement();
  bool UsesRefinement() const { return summary_.refinement_steps > 0 || sizeof(T) != sizeof(F); }

  const SparseCholeskyOptions& options_;
  const LowerPattern& pattern_;
  ValueGatherer gatherer_;
  Factor<F> factor_;
  SumLengths lengths_;
  std::optional<ConditionProbe<F>> probe_;
  // Orders the caller's values before their use.
  Event values_ready_;
  // Made when it is first needed.
  std::optional<Refinement<T, F>> refinement_;
  bool refines_on_host_ = false;
  bool keeps_promise_ = true;
  // The fewest steps of refinement in a captured solve.
  std::optional<int> captured_steps_;
  SparseCholeskySummary summary_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_GUARDED_FACTOR_H_
