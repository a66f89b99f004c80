#include <algorithm>

#include "internal/cholesky/multifrontal/block_worker.cuh"
#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/small_front.cuh"
#include "internal/cholesky/multifrontal/tile_tasks.h"
#include "internal/device/launch.cuh"

namespace occator::internal::multifrontal {
namespace {

// Shared memory holds the `result` tile and a triangular operand or, during a product, kStages
// strips of each operand, or else a small front for each warp. In double that fits into the 64 KiB
// of sm_75.
template <typename Real>
constexpr int kSharedBytes = sizeof(Real) * std::max(kTile* kPitch + Triangle<Real>::kSize,
                                                     kWarps* SmallFront<Real>::kSize);
constexpr int kBlocksAtOnce = 3;
constexpr int kTasksAhead = 256;

// A task starts with a chain of five dependent loads. One warp of an earlier task brings them into
// the L2 cache.
template <typename Real>
__device__ __forceinline__ void PrefetchTask(const ShareData<Real>& data, const Task& task) {
  if (Lane() < 2) {
    Prefetch(reinterpret_cast<const char*>(data.fronts + task.front + Lane()) - Lane());
  }
  if (Lane() < task.contributions.end - task.contributions.begin) {
    Prefetch(&data.contribution(task.contributions.begin + Lane()));
  }
  constexpr int kRunsOfLane = 4;
  int sources[kRunsOfLane];
#pragma unroll
  for (int i = 0; i < kRunsOfLane; ++i) {
    const int index = Lane() + i * kWarpSize;
    sources[i] =
        index < task.runs.end - task.runs.begin ? data.runs[task.runs.begin + index].source : 0;
  }
#pragma unroll
  for (const int source : sources) Prefetch(data.values + source);
}

template <typename Real>
__device__ __forceinline__ void RunSmallFronts(const ShareData<Real>& data, IndexRange members) {
  static_assert(kSmallFrontsInTask == kWarps);
  if (members.begin + Warp() >= members.end) return;
  const Task task = data.tasks[members.begin + Warp()];
  const Front front = data.fronts[task.front];
  Real* const memory = reinterpret_cast<Real*>(shared_memory) + Warp() * SmallFront<Real>::kSize;
  SmallFront<Real>(data, front, memory).Run(task);
}

template <typename Real>
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    TileTaskKernel(const __grid_constant__ ShareData<Real> data, const TileLaunch launch) {
  __shared__ Task task;
  __shared__ Front front;
  __shared__ Real norms[3 * kTile];
  LetNextKernelStart();
  if (threadIdx.x == 0) {
    // Blocks may start in any order, but they draw their tasks in the order in which they start.
    const int64_t index = launch.tasks.first + atomicAdd(data.counters + launch.index, 1);
    const Task drawn = data.tasks[index];
    if (drawn.kind != TaskKind::kSmallFronts) front = data.fronts[drawn.front];
    task = drawn;
  }
  if (Warp() == 1 && blockIdx.x + kTasksAhead < launch.tasks.count) {
    const Task ahead = data.tasks[launch.tasks.first + blockIdx.x + kTasksAhead];
    if (ahead.kind != TaskKind::kSmallFronts) PrefetchTask(data, ahead);
  }
  __syncthreads();
  if (task.kind == TaskKind::kSmallFronts) {
    RunSmallFronts(data, task.runs);
  } else {
    BlockWorker<Real> worker(data, task.kind, norms);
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
  const unsigned blocks = launch.tasks.count;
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
