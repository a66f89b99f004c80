#include "internal/least_squares/evaluate/parameter_space.h"

#include <cmath>

#include "internal/base/parallel.h"
#include "internal/device/trace.h"
#include "internal/least_squares/evaluate/pivot_kernels.h"

namespace occator::internal {
namespace {

void CallOnThreads(const Manifold& manifold, const ManifoldRange& all, int num_threads) {
  constexpr int64_t kGrain = 128;
  const Manifold::Shape shape = manifold.shape();
  const bool differentiates = all.delta == nullptr;
  const bool thread_safe = differentiates ? shape.jacobian_is_thread_safe : shape.thread_safe;
  const int64_t result_size = shape.size * (differentiates ? int64_t{shape.tangent_size} : 1);
  ParallelRanges(
      num_threads, all.end, thread_safe ? kGrain : all.end, [&](int64_t begin, int64_t end, int) {
        manifold.EvaluateOnHost({begin, end, all.x + begin * shape.size,
                                 differentiates ? nullptr : all.delta + begin * shape.tangent_size,
                                 all.result + begin * result_size});
      });
}

}  // namespace

ParameterSpace::ParameterSpace(DeviceProblem& problem, const JacobianLayout& layout)
    : problem_(problem), layout_(layout), arena_(problem.device()) {
  Device& device = problem.device().device();
  for (const ParameterArray& array : problem.description().arrays) {
    ManifoldArrays& arrays = manifolds_.emplace_back();
    if (!array.manifold || array.values.empty()) continue;
    const Manifold::Shape shape = array.manifold->shape();
    arrays.is_resident = device.is_host() || shape.runs_on_gpu;
    Require(shape.runs_on_host || (arrays.is_resident && !device.is_host()),
            "the manifold of parameter array ", manifolds_.size() - 1,
            " would have to run on the CPU, and cannot");
    const int64_t num_steps = array.num_blocks() * array.tangent_size;
    arrays.delta = arena_.Allocate<double>(num_steps);
    arrays.moved = arena_.Allocate<double>(array.values.size());
    arrays.jacobians = arena_.Allocate<double>(num_steps * array.size);
    if (arrays.is_resident) continue;
    arrays.host_delta = Array<double>::Pinned(device, num_steps);
    arrays.host_result = Array<double>::Pinned(device, num_steps * array.size);
  }
}

ArrayStep ParameterSpace::StepOf(int array, double scale, const double* step) const {
  const ParameterArray& given = problem_.description().arrays[array];
  const DeviceProblem::Parameters& placed = problem_.arrays()[array];
  const auto stride = [&](const std::vector<double>& bounds) {
    return SizeOf(bounds) == given.size ? 0 : given.size;
  };
  return {layout_.block_starts + placed.first_block,
          placed.held,
          {placed.lower, stride(given.lower)},
          {placed.upper, stride(given.upper)},
          step,
          scale,
          given.size,
          given.tangent_size,
          problem_.device().counts_replicated() ? 0 : given.num_replicated};
}

ArrayStep ParameterSpace::Pivot(int array, const Point& x, const ArrayStep& step) {
  if (PivotOf(array) == PoseForm::kNone || step.step == nullptr) return step;
  if (pivoted_step_ == nullptr) pivoted_step_ = arena_.Allocate<double>(layout_.num_unknowns);
  const PivotedArray poses = {step, x.values + problem_.arrays()[array].first_value,
                              PivotOf(array)};
  ForEach(arena_.queue(), problem_.description().arrays[array].num_blocks(),
          PivotStep{poses, pivoted_step_});
  return StepOf(array, 1, pivoted_step_);
}

void ParameterSpace::WriteTurns(int array, bool about_centres, double* step) {
  ForEach(arena_.queue(), problem_.description().arrays[array].num_blocks(),
          WriteTurn{StepOf(array, 0, nullptr), PivotOf(array), plus_jacobians(array),
                    about_centres ? 1.0 : 0.0, step});
}

void ParameterSpace::CallManifold(int array, Point& x, const double* delta, double* result) {
  const ParameterArray& given = problem_.description().arrays[array];
  const Manifold* manifold = given.manifold.get();
  const int64_t first_value = problem_.arrays()[array].first_value;
  const Queue& queue = arena_.queue();
  const int threads = problem_.device().num_threads();
  ManifoldArrays& arrays = manifolds_[array];
  const ManifoldRange range = {0, given.num_blocks(), x.values + first_value, delta, result};
  if (arrays.is_resident && queue.device().is_cuda()) {
    const ScopedDevice current(queue.device());
    const ScopedWork work(queue);
    return ThrowIfFailed(manifold->EvaluateOnGpu(range, queue.stream()));
  }
  if (arrays.is_resident) {
    return HostQueue(queue).Run([=] { CallOnThreads(*manifold, range, threads); });
  }
  double* host_delta = delta != nullptr ? arrays.host_delta.data() : nullptr;
  if (delta != nullptr) queue.Copy(host_delta, delta, arrays.host_delta.size());
  const double* host_x = problem_.OnHost(x) + first_value;
  queue.Synchronize();
  CallOnThreads(*manifold, {0, range.end, host_x, host_delta, arrays.host_result.data()}, threads);
  queue.Copy(result, arrays.host_result.data(),
             delta != nullptr ? given.values.size() : arrays.host_result.size());
}

std::optional<Displacement> ParameterSpace::Plus(Point& x, double scale, const double* step,
                                                 Point* result) {
  return Displace(x, scale, step, result, /*in_tangent_space=*/false);
}

std::optional<Displacement> ParameterSpace::Measure(Point& x, double scale, const double* step) {
  return Displace(x, scale, step, nullptr, /*in_tangent_space=*/true);
}

std::optional<Displacement> ParameterSpace::Displace(Point& x, double scale, const double* step,
                                                     Point* result, bool in_tangent_space) {
  const ScopedTrace trace("plus");
  SolverDevice& device = problem_.device();
  if (result != nullptr) result->is_mirrored = false;
  Tally* tally = device.StartTally();
  for (int a = 0; a < SizeOf(manifolds_); ++a) {
    const ParameterArray& given = problem_.description().arrays[a];
    if (given.values.empty()) continue;
    const int64_t first_value = problem_.arrays()[a].first_value;
    ArrayStep array = StepOf(a, scale, step);
    const ManifoldArrays& arrays = manifolds_[a];
    if (in_tangent_space && !(given.manifold && given.has_bounds())) {
      device.Reduce(given.num_blocks(), MeasureStep{{tally}, array, x.values + first_value});
      continue;
    }
    array = Pivot(a, x, array);
    if (given.manifold) {
      ForEach(arena_.queue(), given.num_blocks(), GatherStep{array, arrays.delta});
      CallManifold(a, x, arrays.delta, arrays.moved);
    }
    device.Reduce(given.num_blocks(),
                  ApplyStep{{tally},
                            array,
                            x.values + first_value,
                            arrays.moved,
                            result != nullptr ? result->values + first_value : nullptr});
  }
  const Tally totals = device.ReadTotal();
  if (totals.failed()) return std::nullopt;
  return Displacement{std::sqrt(totals.sums[0]), totals.largest(), std::sqrt(totals.sums[1])};
}

void ParameterSpace::AddDampingOfBounds(const Point& x, const double* gradient, double lambda,
                                        double* diagonal) {
  for (int a = 0; a < SizeOf(manifolds_); ++a) {
    const ParameterArray& given = problem_.description().arrays[a];
    if (given.values.empty() || !given.has_bounds()) continue;
    ForEach(arena_.queue(), given.num_blocks(),
            DampNearBounds{StepOf(a, -1, gradient), x.values + problem_.arrays()[a].first_value,
                           plus_jacobians(a), lambda, diagonal});
  }
}

int64_t ParameterSpace::Differentiate(Point& x) {
  Tally* tally = nullptr;
  for (int a = 0; a < SizeOf(manifolds_); ++a) {
    const ParameterArray& given = problem_.description().arrays[a];
    double*& jacobians = manifolds_[a].jacobians;
    const bool has_manifold = manifolds_[a].delta != nullptr;
    if (has_manifold) CallManifold(a, x, nullptr, jacobians);
    if (PivotOf(a) != PoseForm::kNone) {
      if (jacobians == nullptr)
        jacobians = arena_.Allocate<double>(given.values.size() * given.size);
      const PivotedArray poses = {StepOf(a, 0, nullptr),
                                  x.values + problem_.arrays()[a].first_value, PivotOf(a)};
      ForEach(arena_.queue(), given.num_blocks(), DifferentiatePivot{poses, jacobians});
    }
    if (!has_manifold) continue;
    if (tally == nullptr) tally = problem_.device().StartTally();
    const int first_block = problem_.arrays()[a].first_block;
    ForEach(arena_.queue(), given.num_blocks(),
            CheckPlusJacobians{layout_.block_starts + first_block, jacobians, tally,
                               given.size * given.tangent_size, first_block});
  }
  if (tally == nullptr) return -1;
  const Tally result = problem_.device().ReadTally();
  return result.failed() ? result.failed_item() : -1;
}

}  // namespace occator::internal
