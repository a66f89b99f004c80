#include "internal/least_squares/evaluate/batch_runner.h"

#include <algorithm>

#include "internal/base/parallel.h"

namespace occator::internal {

int64_t ChunkBuffer::ValuesPerEntry(const Batch& batch, bool jacobians) {
  int64_t width = 1;
  for (const int size : batch.shape.parameter_sizes) width += jacobians ? size : 0;
  return batch.shape.num_residuals * width + Chunk::kLossValues;
}

Chunk ChunkBuffer::chunk(const double* weights, int64_t skip) const {
  const int height = batch_.shape.num_residuals;
  const int weights_per_entry = batch_.weights.size() > batch_.shape.num_entries ? height : 1;
  return {memory_ + skip * height,
          has_loss() ? memory_ + request_.size() * height + skip * Chunk::kLossValues : nullptr,
          weights != nullptr ? weights + (request_.begin + skip) * weights_per_entry : nullptr,
          height, weights_per_entry};
}

int64_t ChunkBuffer::size() const {
  return request_.size() *
         (ValuesPerEntry(batch_, request_.jacobians) - (has_loss() ? 0 : Chunk::kLossValues));
}

BatchRunner::BatchRunner(DeviceProblem& problem)
    : problem_(problem), arena_(problem.device()), thread_lists_(problem.device().num_threads()) {
  // A task fits the first cache of a CPU, and a resident chunk the second of a GPU. Uploads come in
  // at least three parts, since the last is not hidden behind the evaluation of another.
  constexpr int64_t kTaskValues = 1 << 11;
  constexpr int64_t kResidentValues = 1 << 22;
  // A GPU batch that is not thread-safe is an interpreter's, whose calls take milliseconds each.
  constexpr int64_t kInterpretedValues = 1 << 25;
  constexpr int64_t kShortestUpload = 1 << 17;
  constexpr int64_t kLongestUpload = 1 << 20;
  int64_t upload_capacity = 0;
  const int64_t shared_out = std::clamp(problem.num_rows() / 256, 1, 64);
  for (int b = 0; b < SizeOf(problem.batches()); ++b) {
    const int64_t entry = ChunkBuffer::ValuesPerEntry(given(b), /*jacobians=*/true);
    const int64_t all = entry * given(b).shape.num_entries;
    task_sizes_.push_back(std::clamp<int64_t>(kTaskValues / entry, 1, shared_out));
    const int64_t fitting = std::max<int64_t>(kTaskValues / (entry * task_sizes_.back()), 1);
    tasks_per_call_.push_back(problem.device().num_threads() == 1 ? fitting : 1);
    if (problem.batches()[b].is_resident) {
      int64_t most = RunsInTasks(b) ? kTaskValues : kResidentValues;
      if (!problem.device().is_host() && !given(b).shape.thread_safe) most = kInterpretedValues;
      resident_capacity_ = std::max({resident_capacity_, entry, std::min(all, most)});
    }
    const int64_t part = std::clamp(DivideUp(all, 3) + entry, kShortestUpload, kLongestUpload);
    upload_capacities_.push_back(std::max(entry, std::min(all, part)));
    if (!problem.device().is_host())
      upload_capacity = std::max(upload_capacity, upload_capacities_[b]);
  }
  buffer_ = arena_.Allocate<double>(std::max(resident_capacity_, upload_capacity));
}

bool BatchRunner::IsThreadSafe(int batch) const {
  return given(batch).shape.thread_safe &&
         (!given(batch).loss || given(batch).loss->traits().thread_safe);
}

bool BatchRunner::RunsInTasks(int batch) const {
  return problem_.device().is_host() && IsThreadSafe(batch);
}

int64_t BatchRunner::ChunkSize(int batch, bool jacobians) const {
  return (problem_.batches()[batch].is_resident ? resident_capacity_ : upload_capacities_[batch]) /
         ChunkBuffer::ValuesPerEntry(given(batch), jacobians);
}

ResidualRange BatchRunner::RangeOf(const ChunkRequest& request, const DeviceProblem::Inputs& inputs,
                                   const double* x, const ChunkBuffer& buffer, int64_t from,
                                   int64_t to, Lists& lists) const {
  lists.parameters.clear();
  lists.jacobians.clear();
  for (const Batch::Argument& argument : given(request.batch).arguments) {
    lists.parameters.push_back(x + problem_.arrays()[argument.array].first_value);
  }
  buffer.ForEachJacobian(from,
                         [&](int, double* jacobians) { lists.jacobians.push_back(jacobians); });
  return {request.begin + from,    request.begin + to,
          inputs.measurements,     lists.parameters.data(),
          inputs.indices.data(),   request.jacobians ? lists.jacobians.data() : nullptr,
          request.float_jacobians, buffer.chunk(nullptr, from).residuals};
}

void BatchRunner::CallOnHost(const ChunkRequest& request, const DeviceProblem::Inputs& inputs,
                             const double* x, const ChunkBuffer& buffer, int64_t from, int64_t to,
                             Lists& lists) const {
  const Batch& batch = given(request.batch);
  batch.function->EvaluateOnHost(RangeOf(request, inputs, x, buffer, from, to, lists));
  const PrepareLoss prepare = {buffer.chunk(inputs.weights, from)};
  if (prepare.chunk.loss == nullptr) return;
  for (int64_t i = 0; i < to - from; ++i) prepare(i);
  batch.loss->EvaluateOnHost({request.begin + from, request.begin + to, prepare.chunk.loss});
}

ChunkBuffer BatchRunner::RunTask(const ChunkRequest& request, const double* x, int thread) {
  const Batch& batch = given(request.batch);
  Lists& lists = thread_lists_[thread];
  const int64_t size = request.size() * ChunkBuffer::ValuesPerEntry(batch, request.jacobians);
  // The margin keeps different threads' buffers out of each other's cache lines.
  constexpr int64_t kMargin = 16;
  if (SizeOf(lists.task_buffer) < size) lists.task_buffer = Buffer<double>(size + kMargin);
  const ChunkBuffer buffer(batch, request, lists.task_buffer.data());
  CallOnHost(request, problem_.batches()[request.batch].on_device, x, buffer, 0, request.size(),
             lists);
  return buffer;
}

void BatchRunner::CallOnThreads(const ChunkRequest& request, const DeviceProblem::Inputs& inputs,
                                const double* x, const ChunkBuffer& buffer) {
  ParallelRanges(problem_.device().num_threads(), request.size(),
                 IsThreadSafe(request.batch) ? TaskSize(request.batch) : request.size(),
                 [&](int64_t from, int64_t to, int thread) {
                   CallOnHost(request, inputs, x, buffer, from, to, thread_lists_[thread]);
                 });
}

void BatchRunner::CallOnGpu(const ChunkRequest& request, const double* x,
                            const ChunkBuffer& buffer) {
  const Queue& queue = arena_.queue();
  const Batch& batch = given(request.batch);
  const DeviceProblem::Inputs& inputs = problem_.batches()[request.batch].on_device;
  const auto require_success = [&](const Status& status) {
    if (!status.ok()) Fail(status.code(), "residual batch ", request.batch, ": ", status.message());
  };
  const ScopedDevice current(queue.device());
  const ScopedWork work(queue);
  require_success(batch.function->EvaluateOnGpu(
      RangeOf(request, inputs, x, buffer, 0, request.size(), thread_lists_.front()),
      queue.stream()));
  const Chunk chunk = buffer.chunk(inputs.weights);
  if (chunk.loss == nullptr) return;
  ForEach(queue, request.size(), PrepareLoss{chunk});
  require_success(
      batch.loss->EvaluateOnGpu({request.begin, request.end, chunk.loss}, queue.stream()));
}

ChunkBuffer BatchRunner::Run(const ChunkRequest& request, Point& x) {
  const Queue& queue = arena_.queue();
  const DeviceProblem::Residuals& placed = problem_.batches()[request.batch];
  const ChunkBuffer buffer(given(request.batch), request, buffer_);
  if (!placed.is_resident) {
    const double* host_x = problem_.OnHost(x);
    Staging& staging = problem_.device().staging();
    auto* staged = reinterpret_cast<double*>(staging.Acquire(buffer.size() * sizeof(double)));
    CallOnThreads(request, placed.on_host, host_x, {given(request.batch), request, staged});
    queue.Copy(buffer_, staged, buffer.size());
    staging.Release();
  } else if (queue.device().is_cuda()) {
    CallOnGpu(request, x.values, buffer);
  } else {
    HostQueue(queue).Run([this, request, &placed, values = x.values, buffer] {
      CallOnThreads(request, placed.on_device, values, buffer);
    });
    // The threads' lists serve one chunk at a time.
    queue.Synchronize();
  }
  return buffer;
}

void BatchRunner::ReadResiduals(int batch, Point& x, double* residuals) {
  const int64_t count = given(batch).shape.num_entries;
  const int64_t height = given(batch).shape.num_residuals;
  const int target = DeviceOf(residuals);
  const int64_t step = ChunkSize(batch, /*jacobians=*/false);
  for (int64_t begin = 0; begin < count; begin += step) {
    const ChunkRequest request = {batch, begin, std::min(begin + step, count), false, false};
    const double* values = Run(request, x).chunk(nullptr).residuals;
    if (problem_.device().is_host()) {
      CopyAndWait(residuals + begin * height, values, request.size() * height * sizeof(double),
                  target, 1);
    } else {
      arena_.queue().Copy(residuals + begin * height, values, request.size() * height);
    }
  }
  arena_.queue().Synchronize();
}

}  // namespace occator::internal
