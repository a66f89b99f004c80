#include <algorithm>

#include "internal/cholesky/sweeps/dataflow.h"
#include "internal/cholesky/sweeps/dataflow_warp.cuh"

namespace occator::internal::dataflow {
namespace {

constexpr int kThreads = (kRound + 1) * kWarpSize;
constexpr int kSharedBytes = kRound * kSlotBytes;

extern __shared__ __align__(128) double2 slots[];

// Returns whether there was another round, which is then in `tasks`. Each block fails to draw
// once, and the last such ticket brings the counter back to 0.
template <typename T>
__device__ __forceinline__ bool DrawRound(const Rounds<T>& rounds, Task* tasks) {
  constexpr int kWords = kRound * sizeof(Task) / sizeof(int4);
  constexpr int kRoundsAhead = 1024;
  const int lane = threadIdx.x % kWarpSize;
  unsigned round = 0;
  if (lane == 0) round = atomicInc(rounds.ticket, rounds.count + gridDim.x - 1);
  round = __shfl_sync(kWholeWarp, round, 0);
  if (round >= rounds.count) return false;
  const int4* words = reinterpret_cast<const int4*>(rounds.tasks) + int64_t{round} * kWords;
#pragma unroll
  for (int k = lane; k < kWords; k += kWarpSize)
    reinterpret_cast<int4*>(tasks)[k] = __ldg(words + k);
  constexpr int kWordsInSectors = 4;
  if (round + kRoundsAhead < rounds.count && lane * kWordsInSectors < kWords) {
    const int4* later = words + (kRoundsAhead * kWords + lane * kWordsInSectors);
    asm volatile("prefetch.global.L2 [%0];" : : "l"(later));
  }
  return true;
}

template <typename T>
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    RoundsKernel(const __grid_constant__ Rounds<T> rounds) {
  __shared__ Task tasks[2][kRound];
  // The shuffle tells the compiler that the whole warp has the same task.
  const int warp = __shfl_sync(kWholeWarp, threadIdx.x / kWarpSize, 0);
  for (int turn = 0;; turn = 1 - turn) {
    const bool has_drawn = warp == kRound && DrawRound(rounds, tasks[turn]);
    if (__syncthreads_or(has_drawn) == 0) break;
    if (warp < kRound) Warp<T>(rounds, tasks[turn][warp], reinterpret_cast<T*>(slots), warp).Run();
    // Small supernodes gain from a round that is drawn early. Large ones take long enough that
    // other blocks would wait for it.
    if (!IsPacked(tasks[turn][0].height)) __syncthreads();
  }
  // Not before, since the next launch draws from the same counter.
  LetNextKernelStart();
}

}  // namespace

template <typename T>
void Prepare(const CudaQueue& /*queue*/) {
  CheckCuda(cudaFuncSetAttribute(RoundsKernel<T>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 kSharedBytes),
            "preparing the solve's kernel");
}

template <typename T>
void Run(const CudaQueue& queue, const Rounds<T>& rounds) {
  const int resident = queue.device().properties().num_multiprocessors * kBlocksAtOnce;
  const auto blocks = static_cast<unsigned>(std::min(rounds.count, resident));
  Launch(queue, {blocks, kThreads, kSharedBytes, /*overlap=*/true}, RoundsKernel<T>, rounds);
}

template void Prepare<float>(const CudaQueue&);
template void Prepare<double>(const CudaQueue&);
template void Run(const CudaQueue&, const Rounds<float>&);
template void Run(const CudaQueue&, const Rounds<double>&);

}  // namespace occator::internal::dataflow
