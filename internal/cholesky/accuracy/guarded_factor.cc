#include "internal/cholesky/accuracy/guarded_factor.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/cholesky/accuracy/tolerances.h"
#include "internal/cholesky/storage/dense.h"

namespace occator::internal {

template <typename T, typename F>
GuardedFactor<T, F>::GuardedFactor(const SymmetricInput& input, const Placement<F>& placement,
                                   const SparseCholeskyOptions& options)
    : options_(options),
      pattern_(input.pattern()),
      gatherer_(input),
      factor_(pattern_, placement, options.num_threads),
      summary_(placement.summary) {
  const Queue& queue = factor_.values_queue();
  if (options.check_factor && summary_.num_rows > 0) {
    lengths_ = CountSumLengths(pattern_, placement.layout.tree, options.num_threads);
    probe_.emplace(factor_, pattern_, lengths_.rows);
  }
  if (!queue.device().is_host()) values_ready_ = Event(queue.device());
}

template <typename T, typename F>
GuardedFactor<T, F>::~GuardedFactor() {
  factor_.Drain(factor_.values_queue());
}

template <typename T, typename F>
template <typename V>
void GuardedFactor<T, F>::Factorize(Span<const V> values, Stream stream) {
  summary_ = placement().summary;
  keeps_promise_ = true;
  const Queue queue = factor_.QueueFor(kHost, nullptr);
  // On a GPU everything is queued before anything is known, so that the host waits only once.
  const bool on_host = factor_.values_queue().device().is_host();
  try {
    factor_.BeginUse(queue);
    Gather(values, stream);
    if (on_host) gatherer_.CheckGathered();
    if (probe_) probe_->Prepare();
    factor_.Start(probe_ ? WhatToMeasure(lengths_) : Measurements());
    FactorizationResult result;
    if (on_host) result = CheckResult();
    if (probe_) probe_->Start();
    if (!on_host) result = CheckResult();
    if (probe_) Judge(result, std::numeric_limits<V>::epsilon());
  } catch (...) {
    factor_.Drain(queue);
    throw;
  }
}

template <typename T, typename F>
template <typename V>
void GuardedFactor<T, F>::Gather(Span<const V> values, Stream stream) {
  const Queue& queue = factor_.values_queue();
  const int device = DeviceOf(values.data());
  std::vector<V> copy;
  if (device != kHost) {
    const Queue callers = factor_.QueueFor(device, stream);
    Require(!callers.IsCapturing(), "a factorization cannot be captured, since it waits");
    if (device == queue.device().id()) {
      callers.Record(values_ready_);
      queue.Wait(values_ready_);
    } else {
      copy.resize(values.size());
      callers.Copy(copy.data(), values.data(), values.size());
      callers.Synchronize();
      values = copy;
    }
  }
  gatherer_.Gather(queue, values, /*must_fit_float=*/std::is_same_v<T, float>,
                   factor_.values().data());
  if (!copy.empty()) queue.Synchronize();
}

template <typename T, typename F>
FactorizationResult GuardedFactor<T, F>::CheckResult() {
  const FactorizationResult result = factor_.Finish();
  gatherer_.CheckGathered();
  if (result.failed_column >= 0) {
    summary_.failed_column = placement().layout.tree.order[result.failed_column];
    Fail(StatusCode::kNotPositiveDefinite, "the matrix is not positive definite: column ",
         summary_.failed_column, ", counting from 0, has no positive pivot");
  }
  summary_.log_determinant = result.log_determinant;
  return result;
}

template <typename T, typename F>
void GuardedFactor<T, F>::Judge(const FactorizationResult& result, double input_epsilon) {
  constexpr double kFactorEpsilon = std::numeric_limits<F>::epsilon();
  const Precisions precisions = {
      input_epsilon,
      options_.factorize_in_float ? kFactorEpsilon : std::numeric_limits<double>::epsilon(),
      kFactorEpsilon, std::numeric_limits<T>::epsilon(), kPromisedError<T>};
  summary_.nearly_singular =
      MayBeNearlySingular(probe_->quadratic_form() + result.inverse_norm, lengths_, precisions) &&
      IsNearlySingular(probe_->Estimate(), precisions);
  if (summary_.nearly_singular) {
    summary_.warnings.emplace_back(
        "the matrix is nearly singular, so solutions may have no correct digit");
  }
  const Remedy remedy = ChooseRemedy(
      result, [&] { return probe_->Estimate(); }, lengths_, summary_.factorizer, precisions);
  // A captured solve keeps its steps, whose residuals must be those of the new values.
  if (remedy == Remedy::kNone && std::is_same_v<T, F> && captured_steps_.value_or(0) == 0) return;

  PrepareRefinement();
  if (remedy == Remedy::kOneStep) {
    summary_.refinement_steps = 1;
  } else if (remedy != Remedy::kNone) {
    const auto calibration =
        refinement_->Calibrate(/*least_steps=*/remedy == Remedy::kTestSums ? 0 : 1);
    summary_.refinement_steps = calibration.steps;
    keeps_promise_ = calibration.keeps_promise && remedy != Remedy::kFactorInDouble;
    if (!keeps_promise_) {
      summary_.warnings.push_back(
          Concat("the matrix is so ill-conditioned that the backward error may be above ",
                 kPromisedError<T>, ": a test solve has ", calibration.backward_error));
    }
  }
  if (UsesRefinement() && refines_on_host_) {
    summary_.warnings.push_back(Concat("solves wait for iterative refinement on the CPU, since ",
                                       DeviceName(summary_.shares[0].device),
                                       " has no room for the matrix"));
  }
}

template <typename T, typename F>
void GuardedFactor<T, F>::PrepareRefinement() {
  const auto prepare_on = [&](const Queue& home) { refinement_.emplace(home, factor_, pattern_); };
  if (!refinement_) {
    refines_on_host_ = !HasRoomFor([&] { prepare_on(factor_.queue(0)); });
    if (refines_on_host_) prepare_on({GetDevice(kHost), nullptr, options_.num_threads});
  }
  refinement_->TakeNewValues();
}

template <typename T, typename F>
void GuardedFactor<T, F>::Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
  const int b_device = DeviceOf(b.data);
  const int x_device = DeviceOf(x.data);
  const Queue origin = factor_.QueueFor(b_device != kHost ? b_device : x_device, stream);
  if (b_device == kHost || x_device == kHost) RequireNotCapturing(origin);
  const bool is_capturing = origin.IsCapturing();
  try {
    factor_.BeginUse(origin);
    if (UsesRefinement()) {
      refinement_->Solve(origin, summary_.refinement_steps, b, x);
    } else if constexpr (std::is_same_v<T, F>) {
      factor_.Solve(origin, b, x);
    }
    factor_.EndUse(origin);
  } catch (...) {
    factor_.Drain(origin);
    throw;
  }
  const int steps = summary_.refinement_steps;
  if (is_capturing) captured_steps_ = std::min(steps, captured_steps_.value_or(steps));
}

template <typename T, typename F>
SparseCholeskySummary GuardedFactor<T, F>::summary() const {
  SparseCholeskySummary summary = summary_;
  for (size_t k = 0; k < summary.shares.size(); ++k) {
    SparseCholeskySummary::Share& share = summary.shares[k];
    const int64_t wide = factor_.wide_bytes(static_cast<int>(k));
    const int64_t refinement = refinement_ ? refinement_->bytes(static_cast<int>(k)) : 0;
    share.solve_bytes += wide + (UsesRefinement() ? refinement : 0);
    share.peak_bytes += wide + refinement + (probe_ ? probe_->later_bytes() : 0);
  }
  return summary;
}

#define OCCATOR_INSTANTIATE(T, F)                                          \
  template class GuardedFactor<T, F>;                                      \
  template void GuardedFactor<T, F>::Factorize(Span<const float>, Stream); \
  template void GuardedFactor<T, F>::Factorize(Span<const double>, Stream)

OCCATOR_INSTANTIATE(float, float);
OCCATOR_INSTANTIATE(float, double);
OCCATOR_INSTANTIATE(double, float);
OCCATOR_INSTANTIATE(double, double);

#undef OCCATOR_INSTANTIATE

}  // namespace occator::internal
