#include "internal/cholesky/accuracy/guarded_factor.h"

#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/stopwatch.h"
#include "internal/cholesky/accuracy/tolerances.h"
#include "internal/cholesky/storage/dense.h"

namespace occator::internal {
namespace {

// Inverting a diagonal block multiplies the backward error by up to the block's largest scaled
// entry, which is about the square root of the inverse's growth. Below this growth that is
// harmless, and above it a test solve decides.
constexpr double kHarmlessGrowth = 50;
constexpr double kHarmlessGlobalGrowth = 1000;

bool HasFrontOf(const SupernodalTree& tree, int rows) {
  for (int s = 0; s < tree.size(); ++s) {
    if (tree.height(s) >= rows) return true;
  }
  return false;
}

}  // namespace

template <typename T>
GuardedFactor<T>::GuardedFactor(const SymmetricInput& input, const Placement<T>& placement,
                                const SparseCholeskyOptions& options, int huge_front_rows)
    : input_(input),
      options_(options),
      gatherer_(input),
      factor_(input.pattern(), placement, options.num_threads),
      has_huge_front_(HasFrontOf(factor_.placement().layout.tree, huge_front_rows)),
      summary_(factor_.placement().summary) {
  const Queue& queue = factor_.values_queue();
  if (options.check_factor && summary_.num_rows > 0) {
    probe_.emplace(queue, input.pattern(), factor_.values().data());
  }
  if (!queue.device().is_host()) values_ready_ = Event(queue.device());
}

template <typename T>
GuardedFactor<T>::~GuardedFactor() {
  factor_.Drain(factor_.values_queue());
}

template <typename T>
template <typename V>
void GuardedFactor<T>::Factorize(Span<const V> values, Stream stream) {
  const Stopwatch stopwatch;
  summary_ = placement().summary;
  const Queue queue = factor_.QueueFor(kHost, nullptr);
  // On a GPU everything is queued before anything is known, so that the host waits only once.
  const bool on_host = factor_.values_queue().device().is_host();
  try {
    factor_.BeginUse(queue);
    Gather(values, stream);
    if (on_host) gatherer_.CheckGathered();
    factor_.Start();
    if (on_host) CheckResult();
    if (probe_) {
      probe_->Start();
      factor_.Solve(queue, probe_->vector(), probe_->vector());
      probe_->Sample();
    }
    if (!on_host) CheckResult();
    if (probe_) Judge(probe_->Finish());
  } catch (...) {
    factor_.Drain(queue);
    throw;
  }
  summary_.factorize_seconds = stopwatch.seconds();
}

template <typename T>
template <typename V>
void GuardedFactor<T>::Gather(Span<const V> values, Stream stream) {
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

template <typename T>
void GuardedFactor<T>::CheckResult() {
  const FactorizationResult result = factor_.Finish();
  gatherer_.CheckGathered();
  if (result.failed_column >= 0) {
    summary_.failed_column = placement().layout.tree.order[result.failed_column];
    Fail(StatusCode::kNotPositiveDefinite, "the matrix is not positive definite: column ",
         summary_.failed_column, ", counting from 0, has no positive pivot");
  }
  summary_.log_determinant = result.log_determinant;
}

template <typename T>
void GuardedFactor<T>::Judge(const Conditioning& conditioning) {
  const double epsilon = options_.factorize_in_float ? std::numeric_limits<float>::epsilon()
                                                     : std::numeric_limits<double>::epsilon();
  summary_.nearly_singular = !(conditioning.smallest_eigenvalue >= 10 * epsilon);
  if (summary_.nearly_singular) {
    summary_.warnings.emplace_back(
        "the matrix is nearly singular, so solutions may have no correct digit");
  }
  if (!placement().factorizer) return;
  const double harmless = conditioning.growth_is_global ? kHarmlessGlobalGrowth : kHarmlessGrowth;
  if (conditioning.inverse_growth <= harmless && !has_huge_front_) return;

  if (!refinement_) PrepareRefinement();
  const auto calibration = refinement_->Calibrate();
  summary_.refinement_steps = calibration.steps;
  if (calibration.steps > 0 && refines_on_host_) {
    summary_.warnings.push_back(Concat("solves wait for iterative refinement on the CPU, since ",
                                       DeviceName(summary_.shares[0].device),
                                       " has no room for the matrix"));
  }
  if (!calibration.keeps_promise) {
    summary_.warnings.push_back(
        Concat("the matrix is so ill-conditioned that the backward error may be above ",
               kPromisedError<T>, ": a test solve has ", calibration.backward_error));
  }
}

template <typename T>
void GuardedFactor<T>::PrepareRefinement() {
  const auto prepare_on = [&](const Queue& home) {
    refinement_.emplace(home, factor_, input_.pattern(), factor_.values_queue(), factor_.values());
  };
  refines_on_host_ = !HasRoomFor([&] { prepare_on(factor_.queue(0)); });
  if (refines_on_host_) prepare_on({GetDevice(kHost), nullptr, options_.num_threads});
}

template <typename T>
void GuardedFactor<T>::Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
  const int b_device = DeviceOf(b.data);
  const int x_device = DeviceOf(x.data);
  const Queue origin = factor_.QueueFor(b_device != kHost ? b_device : x_device, stream);
  if (b_device == kHost || x_device == kHost) RequireNotCapturing(origin);
  try {
    factor_.BeginUse(origin);
    const int steps = summary_.refinement_steps;
    steps == 0 ? factor_.Solve(origin, b, x) : refinement_->Solve(origin, steps, b, x);
    factor_.EndUse(origin);
  } catch (...) {
    factor_.Drain(origin);
    throw;
  }
}

template <typename T>
SparseCholeskySummary GuardedFactor<T>::summary() const {
  SparseCholeskySummary summary = summary_;
  for (size_t k = 0; k < summary.shares.size(); ++k) {
    SparseCholeskySummary::Share& share = summary.shares[k];
    const int64_t wide = factor_.wide_bytes(static_cast<int>(k));
    const int64_t refinement = refinement_ ? refinement_->bytes(static_cast<int>(k)) : 0;
    share.solve_bytes += wide + (summary.refinement_steps > 0 ? refinement : 0);
    share.peak_bytes += wide + refinement;
  }
  return summary;
}

template class GuardedFactor<float>;
template class GuardedFactor<double>;
template void GuardedFactor<float>::Factorize(Span<const float>, Stream);
template void GuardedFactor<float>::Factorize(Span<const double>, Stream);
template void GuardedFactor<double>::Factorize(Span<const float>, Stream);
template void GuardedFactor<double>::Factorize(Span<const double>, Stream);

}  // namespace occator::internal
