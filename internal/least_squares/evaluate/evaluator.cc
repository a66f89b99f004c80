#include "internal/least_squares/evaluate/evaluator.h"

#include <algorithm>
#include <cmath>

#include "internal/base/communicator.h"
#include "internal/base/parallel.h"

namespace occator::internal {

Evaluator::Evaluator(DeviceProblem& problem, BatchRunner& runner, const JacobianLayout& layout)
    : problem_(problem),
      runner_(runner),
      layout_(layout),
      space_(problem, layout),
      first_tasks_{0} {
  for (int b = 0; b < SizeOf(problem.batches()); ++b) {
    const int64_t count = problem.description().batches[b].shape.num_entries;
    first_tasks_.push_back(first_tasks_.back() +
                           (runner.RunsInTasks(b) ? DivideUp(count, runner.TaskSize(b)) : 0));
  }
  task_costs_.resize(first_tasks_.back());
}

std::optional<double> Evaluator::Evaluate(Point& x, bool new_point,
                                          const JacobianValues* jacobian) {
  failure_.reset();
  std::array<double, 2> costs = EvaluateOwnRows(x, new_point, jacobian);
  if (Communicator* ranks = problem_.device().ranks()) {
    if (failure_) costs[0] = NAN;
    for (const auto& part : ranks->AllGather(std::exchange(costs, {}))) {
      costs = {costs[0] + part[0], costs[1] + part[1]};
    }
  }
  if (!failure_ && !IsFinite(costs[0] + costs[1])) failure_ = {{}, -1, &x};
  if (failure_) return std::nullopt;
  fixed_cost_ = costs[1];
  return costs[0];
}

std::array<double, 2> Evaluator::EvaluateOwnRows(Point& x, bool new_point,
                                                 const JacobianValues* jacobian) {
  const ProblemDescription& description = problem_.description();
  if (const int64_t block = new_point ? space_.Differentiate(x) : -1; block >= 0) {
    failure_ = {{}, block, &x};
    return {};
  }
  if (description.prepare_pass) {
    description.prepare_pass(problem_.OnHost(x), jacobian != nullptr, new_point);
  }
  for (int b = 0; description.functors_are_stale && b < SizeOf(description.batches); ++b) {
    const bool on_gpu = problem_.batches()[b].is_resident && !problem_.device().is_host();
    if (on_gpu && description.batches[b].shape.functor_size > 0) problem_.MoveToHost(b);
  }
  Tally* tally = problem_.device().StartTally();
  // A GPU starts on its own batches before the host's threads start on theirs.
  if (std::any_of(problem_.batches().begin(), problem_.batches().end(),
                  [](const auto& batch) { return !batch.is_resident; })) {
    problem_.OnHost(x);
  }
  for (const bool resident : {true, false}) {
    for (int b = 0; b < SizeOf(description.batches); ++b) {
      if (problem_.batches()[b].is_resident != resident || runner_.RunsInTasks(b)) continue;
      RunChunks(b, x, jacobian, tally);
    }
  }
  const std::array<double, 2> of_tasks = RunTasks(x, jacobian, tally);
  const Tally result = problem_.device().ReadTally();
  if (result.failed()) failure_ = {EntryOfRow(description, result.failed_item()), -1, &x};
  return {result.sums[0] + of_tasks[0], result.sums[1] + of_tasks[1]};
}

StoreResiduals Evaluator::ResidualStore(const ChunkRequest& request, const ChunkBuffer& buffer,
                                        const JacobianValues* jacobian, Tally* tally) const {
  const DeviceProblem::Residuals& placed = problem_.batches()[request.batch];
  return {{tally},
          buffer.chunk(placed.on_device.weights),
          layout_.row_starts,
          placed.first_row + request.begin,
          jacobian != nullptr ? jacobian->residuals : nullptr};
}

ChunkArgument Evaluator::ArgumentOf(const ChunkRequest& request, int argument,
                                    const void* jacobians) const {
  const Batch& batch = problem_.description().batches[request.batch];
  const DeviceProblem::Residuals& placed = problem_.batches()[request.batch];
  const int array = batch.arguments[argument].array;
  const ParameterArray& given = problem_.description().arrays[array];
  return {jacobians,
          placed.on_device.indices[argument] + request.begin,
          layout_.cell_starts + placed.first_cell + request.begin * batch.arity() + argument,
          space_.plus_jacobians(array),
          problem_.arrays()[array].held,
          batch.arity(),
          given.size,
          given.tangent_size};
}

void Evaluator::RunChunks(int batch, Point& x, const JacobianValues* jacobian, Tally* tally) {
  SolverDevice& device = problem_.device();
  const ResidualBatch::Shape& shape = problem_.description().batches[batch].shape;
  const bool to_float = jacobian != nullptr && jacobian->in_float;
  // Far from the origin, R X + t cancels.
  const bool from_float = to_float && shape.has_float_jacobians && device.device().is_cuda() &&
                          problem_.batches()[batch].is_resident && !space_.has_pivots();
  const int64_t step = runner_.ChunkSize(batch, jacobian != nullptr);
  for (int64_t begin = 0; begin < shape.num_entries; begin += step) {
    const ChunkRequest request = {
        batch,         begin,     std::min(begin + step, shape.num_entries), jacobian != nullptr,
        /*loss=*/true, from_float};
    const ChunkBuffer buffer = runner_.Run(request, x);
    const StoreResiduals residuals = ResidualStore(request, buffer, jacobian, tally);
    device.Reduce(request.size(), residuals);
    buffer.ForEachJacobian(0, [&](int k, const void* jacobians) {
      const ChunkArgument argument = ArgumentOf(request, k, jacobians);
      const auto store = [&](auto from, auto* values) {
        ForEach(device.queue(), request.size() * argument.tangent_size,
                StoreJacobians<decltype(from), std::remove_pointer_t<decltype(values)>>{
                    residuals.chunk, argument, values, tally, residuals.first_row});
      };
      if (!to_float) return store(double(), static_cast<double*>(jacobian->values));
      auto* values = static_cast<float*>(jacobian->values);
      from_float ? store(float(), values) : store(double(), values);
    });
  }
}

std::array<double, 2> Evaluator::RunTasks(const Point& x, const JacobianValues* jacobian,
                                          Tally* tally) {
  // Returns the next task that it has not done.
  const auto run = [&](int64_t task, int thread) {
    // Once a row has failed, only an earlier one can change what is reported.
    const auto batch =
        static_cast<int>(std::upper_bound(first_tasks_.begin(), first_tasks_.end(), task) -
                         first_tasks_.begin() - 1);
    const int64_t begin = (task - first_tasks_[batch]) * runner_.TaskSize(batch);
    const int64_t first_row = problem_.batches()[batch].first_row + begin;
    const AtomicWord failure = __atomic_load_n(&tally->failure, __ATOMIC_RELAXED);
    if (failure > ~static_cast<AtomicWord>(first_row)) return SizeOf(task_costs_);
    const int64_t count = problem_.description().batches[batch].shape.num_entries;
    const int64_t size = runner_.TaskSize(batch);
    const ChunkRequest request = {batch, begin,
                                  std::min(begin + size * runner_.TasksPerCall(batch), count),
                                  jacobian != nullptr, /*loss=*/true};
    const ChunkBuffer buffer = runner_.RunTask(request, x.values, thread);
    const StoreResiduals residuals = ResidualStore(request, buffer, jacobian, tally);
    // A sum for each task gives the same bits with any number of threads.
    for (int64_t i = 0; i < request.size();) {
      std::array<double, 2> costs = {};
      for (const int64_t end = std::min(i + size, request.size()); i < end; ++i)
        residuals(i, costs.data());
      task_costs_[task++] = costs;
    }
    buffer.ForEachJacobian(0, [&](int k, const void* jacobians) {
      const auto store = [&](auto* values) {
        StoreCells<std::remove_pointer_t<decltype(values)>>(
            {residuals.chunk, ArgumentOf(request, k, jacobians), values, tally,
             residuals.first_row},
            request.size());
      };
      jacobian->in_float ? store(static_cast<float*>(jacobian->values))
                         : store(static_cast<double*>(jacobian->values));
    });
    return task;
  };
  const int threads = problem_.device().num_threads();
  const int64_t num_tasks = SizeOf(task_costs_);
  ParallelRanges(threads, num_tasks, threads == 1 ? num_tasks : 1,
                 [&](int64_t task, int64_t end, int thread) {
                   while (task < end) task = run(task, thread);
                 });
  std::array<double, 2> total = {};
  for (const std::array<double, 2>& costs : task_costs_) {
    total = {total[0] + costs[0], total[1] + costs[1]};
  }
  return total;
}

}  // namespace occator::internal
