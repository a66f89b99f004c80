#include <algorithm>

#include "internal/cholesky/multifrontal/block_worker.cuh"
#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/pair_worker.cuh"
#include "internal/cholesky/multifrontal/small_front.cuh"
#include "internal/cholesky/multifrontal/ticket.cuh"
#include "internal/cholesky/multifrontal/tile_tasks.h"
#include "internal/device/launch.cuh"

namespace occator::internal::multifrontal {
namespace {

// Shared memory holds the `result` tile and a triangular operand or, in less room, the parts of a
// product's operands, or else a small front for each warp. In double that fits into the 64 KiB of
// sm_75.
template <typename Real>
constexpr int kSharedBytes = sizeof(Real) * std::max(kTile* kPitch + Triangle<Real>::kSize,
                                                     kWarps* SmallFront<Real>::kSize);
constexpr int kBlocksAtOnce = 3;

template <typename Real>
__device__ __forceinline__ void RunSmallFronts(const ShareData<Real>& data, IndexRange members) {
  static_assert(kSmallFrontsInTask == kWarps);
  // This way the compiler knows that the lanes take the same branches.
  const int warp = __shfl_sync(kWholeWarp, Warp(), 0);
  if (members.begin + warp >= members.end) return;
  const Task task = data.tasks[members.begin + warp];
  const Front front = data.fronts[task.front];
  Real* const memory = SharedMemory<Real>() + warp * SmallFront<Real>::kSize;
  SmallFront<Real>(data, front, memory).Run(task);
}

template <typename Real>
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    TileTaskKernel(const __grid_constant__ ShareData<Real> data, const TileLaunch launch) {
  __shared__ Task task;
  __shared__ Front front;
  __shared__ Real norms[3 * kTile];
  __shared__ int index;
  AsideSums<Real> aside;
  LetNextKernelStart();
  for (bool is_first = true;; is_first = false) {
    // This warp has the least to do at the end of a task.
    constexpr int kDrawer = 1;
    const bool goes_on = !is_first && task.kind == TaskKind::kFirstOfPair;
    Ticket ticket;
    if (Warp() == kDrawer && !goes_on) ticket.Draw(data, launch);
    __syncthreads();
    if (Warp() == kDrawer && !goes_on) ticket.Publish(index, task, front);
    if (Thread() == 0 && goes_on) task = task.SecondOfPair();
    __syncthreads();
    if (index >= launch.tasks.count) return;

    if (task.kind == TaskKind::kSmallFronts) {
      RunSmallFronts(data, task.runs);
      continue;
    }
    if (task.kind == TaskKind::kFirstOfPair) {
      PairWorker<Real> worker(aside);
      SumProductsOfPair(data, task, front, worker);
      if (Thread() < 8)
        PrefetchTables(data, task.front, task.next_runs, task.next_contributions, Lane());
    }
    BlockWorker<Real> worker(data, task, norms, aside);
    RunTileTask(data, task, front, worker);
  }
}

}  // namespace

template <typename Real>
void LaunchTileTasks(const CudaQueue& queue, const ShareData<Real>& data,
                     const TileLaunch& launch) {
  if (!launch.follows_launch) {
    CheckCuda(cudaFuncSetAttribute(TileTaskKernel<Real>,
                                   cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes<Real>),
              "preparing the factorization's kernel");
  }
  // Each block takes one task after another.
  const unsigned blocks =
      std::min(launch.tasks.count, kBlocksAtOnce * queue.device().properties().num_multiprocessors);
  Launch(queue, {blocks, kThreads, kSharedBytes<Real>, /*overlap=*/launch.follows_launch != 0},
         TileTaskKernel<Real>, data, launch);
}

template void LaunchTileTasks(const CudaQueue&, const ShareData<float>&, const TileLaunch&);
template void LaunchTileTasks(const CudaQueue&, const ShareData<double>&, const TileLaunch&);

}  // namespace occator::internal::multifrontal

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(multifrontal::GatherShareValues);
OCCATOR_FOR_EACH_ON_CUDA(multifrontal::ResetProgress);
OCCATOR_FOR_EACH_ON_CUDA(multifrontal::ReportPivots);

}  // namespace occator::internal
