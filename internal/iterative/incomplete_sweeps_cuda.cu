#include <cuda/atomic>

#include "internal/device/launch.cuh"
#include "internal/iterative/incomplete_sweeps.h"
#include "internal/primitives/lanes.cuh"

namespace occator::internal {
namespace {

using SharedCounter = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;

// Up to kLoadsPerLane terms of a row, every `lanes`-th from `first`.
template <typename T>
struct Terms {
  static constexpr unsigned kNone = ~0U;

  __device__ Terms(const SweepRow<T>& row, unsigned length, unsigned first, int lanes) {
#pragma unroll
    for (int u = 0; u < kLoadsPerLane; ++u) {
      const unsigned term = first + u * lanes;
      values[u] = term < length ? row.Values(term / row.size)[term % row.size] : 0;
      sources[u] = term < length ? row.Source(term / row.size) + term % row.size : kNone;
    }
  }

  // Other multiprocessors write `work` during this kernel, so it is read past the L1 cache.
  __device__ T Sum(const T* work) const {
    T factors[kLoadsPerLane];
#pragma unroll
    for (int u = 0; u < kLoadsPerLane; ++u) {
      factors[u] = sources[u] != kNone ? __ldcg(work + sources[u]) : 0;
    }
    T sum = 0;
#pragma unroll
    for (int u = 0; u < kLoadsPerLane; ++u) sum += values[u] * factors[u];
    return sum;
  }

  T values[kLoadsPerLane];
  unsigned sources[kLoadsPerLane];
};

// Tickets, not block numbers, assign the chunks: all that a block waits for is then running.
__device__ unsigned TakeTicket(SweepCounters* counters) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicInc(&counters->tickets.value, gridDim.x - 1);
  __syncthreads();
  return ticket;
}

__device__ void AwaitPreviousStep(SweepCounters* counters, const SweepChunk& chunk) {
  if (chunk.step == 0) return;
  if (threadIdx.x == 0) {
    const SharedCounter previous(counters->finished[(chunk.step - 1) % kNumStepCounters].value);
    while (previous.load(cuda::memory_order_acquire) < chunk.ready_at) {
    }
  }
  __syncthreads();
}

template <typename T>
__device__ void ReportChunk(const IncompleteSweeps<T>& sweeps, const SweepChunk& chunk) {
  __syncthreads();
  if (threadIdx.x != 0) return;
  auto& finished = sweeps.counters->finished;
  const SharedCounter own(finished[chunk.step % kNumStepCounters].value);
  if (chunk.step < sweeps.num_steps - 1) {
    own.fetch_add(1, cuda::memory_order_release);
  } else if (own.fetch_add(1, cuda::memory_order_acq_rel) + 1 == sweeps.done_at) {
    for (int k = 0; k < min(sweeps.num_steps, kNumStepCounters); ++k) finished[k].value = 0;
  }
}

// A kSize of 0 is the factor's block size.
template <typename T, int kSize>
__global__ void __launch_bounds__(kBlockThreads)
    SweepKernel(IncompleteSweeps<T> sweeps, const T* x, T* z) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  const SweepChunk chunk = sweeps.chunks[TakeTicket(sweeps.counters)];
  const int size = kSize != 0 ? kSize : sweeps.factor.block_size;
  const int lanes = 1 << chunk.lane_bits;
  const int lane = threadIdx.x & (lanes - 1);
  const int own = threadIdx.x >> chunk.lane_bits;
  const bool has_row = own < chunk.num_rows;
  const SweepRow<T> row(sweeps.factor, size, chunk.first_row + (has_row ? own : 0),
                        chunk.is_backward);
  const unsigned length = has_row ? row.num_blocks * size : 0;

  // These do not depend on the previous step, so their loads overlap it.
  const Terms<T> first_terms(row, length, lane, lanes);
  const T start = chunk.is_backward ? 0 : x[row.original];
  AwaitPreviousStep(sweeps.counters, chunk);

  T sum = first_terms.Sum(sweeps.work);
  for (unsigned next = lane + kLoadsPerLane * lanes; next < length; next += kLoadsPerLane * lanes) {
    sum += Terms<T>(row, length, next, lanes).Sum(sweeps.work);
  }
  const T result = start - SumOverLanes(sum, lanes);
  if (has_row && lane == 0) {
    sweeps.work[row.target] = result;
    if (chunk.is_backward) z[row.original] = result;
  }
  ReportChunk(sweeps, chunk);
}

}  // namespace

template <typename T>
void LaunchSweeps(const CudaQueue& queue, const IncompleteSweeps<T>& sweeps, const T* x, T* z) {
  Launch(queue, {static_cast<unsigned>(sweeps.num_chunks), kBlockThreads, 0, /*overlap=*/true},
         sweeps.factor.block_size == 1 ? SweepKernel<T, 1> : SweepKernel<T, 0>, sweeps, x, z);
}

template void LaunchSweeps(const CudaQueue&, const IncompleteSweeps<float>&, const float*, float*);
template void LaunchSweeps(const CudaQueue&, const IncompleteSweeps<double>&, const double*,
                           double*);

}  // namespace occator::internal
