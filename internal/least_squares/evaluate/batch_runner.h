#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_BATCH_RUNNER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_BATCH_RUNNER_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/evaluate/chunk.h"
#include "internal/least_squares/problem/device_problem.h"

namespace occator::internal {

// Some entries of one batch, and what is wanted of them.
struct ChunkRequest {
  int64_t size() const { return end - begin; }

  int batch;
  int64_t begin;
  int64_t end;
  bool jacobians;
  // Whether to weigh the residuals and apply the loss.
  bool loss;
  bool float_jacobians = false;
};

// A chunk in a buffer: the residuals, the values of the loss, and each argument's Jacobians.
class ChunkBuffer {
 public:
  // The most doubles that one entry takes.
  static int64_t ValuesPerEntry(const Batch& batch, bool jacobians);

  ChunkBuffer(const Batch& batch, const ChunkRequest& request, double* memory)
      : batch_(batch), request_(request), memory_(memory) {}

  // From the entry `skip` of the chunk on. `weights` are the whole batch's.
  Chunk chunk(const double* weights, int64_t skip = 0) const;
  // Calls visit(argument, jacobians) for each argument.
  template <typename Visit>
  void ForEachJacobian(int64_t skip, const Visit& visit) const {
    double* next = memory_ + request_.size() * LeadingValues();
    for (int k = 0; request_.jacobians && k < batch_.arity(); ++k) {
      const int64_t cell = int64_t{batch_.shape.num_residuals} * batch_.shape.parameter_sizes[k];
      visit(k, next + skip * cell);
      next += request_.size() * cell;
    }
  }
  // The doubles in use.
  int64_t size() const;

 private:
  bool has_loss() const { return request_.loss && batch_.loss; }
  int64_t LeadingValues() const {
    return batch_.shape.num_residuals + (has_loss() ? Chunk::kLossValues : 0);
  }

  const Batch& batch_;
  ChunkRequest request_;
  double* memory_;
};

// Calls the functions and losses of the batches, wherever each runs.
class BatchRunner {
 public:
  explicit BatchRunner(DeviceProblem& problem);

  // Whether host threads can each evaluate short chunks and store them, with no queue.
  bool RunsInTasks(int batch) const;
  // The entries in one such task.
  int64_t TaskSize(int batch) const { return task_sizes_[batch]; }
  // How many tasks one call evaluates. Only several threads need them short.
  int64_t TasksPerCall(int batch) const { return tasks_per_call_[batch]; }
  // Evaluates tasks on the calling thread, into that thread's own buffer.
  ChunkBuffer RunTask(const ChunkRequest& request, const double* x, int thread);

  // The most entries in a chunk of Run.
  int64_t ChunkSize(int batch, bool jacobians) const;
  // The result is on the solver's device, for what is queued before the next call.
  ChunkBuffer Run(const ChunkRequest& request, Point& x);

  // Writes the plain residuals of a whole batch into the memory of any device.
  void ReadResiduals(int batch, Point& x, double* residuals);

 private:
  // The lists of a ResidualRange.
  struct alignas(64) Lists {
    std::vector<const double*> parameters;
    std::vector<void*> jacobians;
    Buffer<double> task_buffer;
  };

  const Batch& given(int batch) const { return problem_.description().batches[batch]; }
  bool IsThreadSafe(int batch) const;
  // For the entries of the request from `from` up to `to`, counted from its first.
  ResidualRange RangeOf(const ChunkRequest& request, const DeviceProblem::Inputs& inputs,
                        const double* x, const ChunkBuffer& buffer, int64_t from, int64_t to,
                        Lists& lists) const;
  void CallOnHost(const ChunkRequest& request, const DeviceProblem::Inputs& inputs, const double* x,
                  const ChunkBuffer& buffer, int64_t from, int64_t to, Lists& lists) const;
  void CallOnThreads(const ChunkRequest& request, const DeviceProblem::Inputs& inputs,
                     const double* x, const ChunkBuffer& buffer);
  void CallOnGpu(const ChunkRequest& request, const double* x, const ChunkBuffer& buffer);

  DeviceProblem& problem_;
  Arena arena_;
  std::vector<int64_t> task_sizes_;
  std::vector<int64_t> tasks_per_call_;
  std::vector<Lists> thread_lists_;
  // In doubles, for a batch that the device evaluates, and for each batch if it is uploaded.
  int64_t resident_capacity_ = 0;
  std::vector<int64_t> upload_capacities_;
  double* buffer_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_BATCH_RUNNER_H_
