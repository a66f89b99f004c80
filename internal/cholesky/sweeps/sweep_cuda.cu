#include <utility>

#include "internal/cholesky/sweeps/cache_policy.cuh"
#include "internal/cholesky/sweeps/front_rows.cuh"
#include "internal/cholesky/sweeps/sweep.h"
#include "internal/cholesky/sweeps/tensor_tile.cuh"
#include "internal/cholesky/sweeps/tiles.cuh"

namespace occator::internal {
namespace {

// A thread block takes kColumns right-hand sides. The blocks for the others are its neighbours, so
// that they find the same tiles in the cache and M comes from memory once.
template <typename T, Direction kDirection, int kOutputs, int kInputs, int kWarps, int kColumns,
          bool kFused>
__global__ void __launch_bounds__(kWarps* kWarpSize,
                                  kFused ? 1 : ResidentWarps(kColumns, kWarps) / kWarps)
    SweepKernel(const __grid_constant__ SweepLevel<T> level) {
  constexpr bool kForward = kDirection == Direction::kForward;
  using Tile =
      std::conditional_t<kColumns == kTensorColumns, TensorTile<kDirection, kOutputs, kInputs>,
                         StagedTile<T, kDirection, kOutputs, kInputs, kColumns>>;
  using Inputs = typename Tile::Inputs;
  using Outputs = typename Tile::Outputs;
  using Item = typename Tile::Item;
  // The updates that pass through are read beside the inputs, where there are registers for both.
  constexpr bool kReadsEarly = Outputs::kItems <= 2;
  __shared__ Item staged[kWarps][Tile::kStaged];

  LetNextKernelStart();
  // The shuffle tells the compiler that the whole warp has the same task.
  const int warp = __shfl_sync(kWholeWarp, threadIdx.x / kWarpSize, 0);
  const int lane = threadIdx.x % kWarpSize;
  const int slices = kColumns < 8 ? 1 : level.pitch / kColumns;
  T* const work = level.work + blockIdx.x % slices * kColumns;
  Tile tile(lane);
  Inputs inputs(lane);
  Outputs outputs(lane);

  const uint64_t policy = kColumns == 1 ? CachePolicy(level.kept_in_cache) : 0;
  int round = blockIdx.x / slices * kWarps;
  do {
    // Nothing here depends on the level before, so these loads overlap its tail.
    const SweepTask task = level.tasks[round + warp];
    const int end_input = task.end_input(kDirection, kOutputs);
    const int end_output = task.rank == 0 ? task.end_output(kDirection, kOutputs) : 0;
    const int step = task.group * kInputs;
    int first = task.first_input(kDirection) + task.rank * kInputs;
    inputs.Find(level, task, first, 0, end_input);
    outputs.Find(level, task, task.first_output, task.width, kForward ? end_output : 0);
    tile.Load(task, level.factor, first, policy);
    const bool writes_x =
        !kForward && kColumns == 1 && level.x.is_wanted() && outputs.row(0) < end_output;
    const int row_of_x = writes_x ? __ldg(level.x.order + (task.pivots + outputs.row(0))) : 0;
    if (kFused && round >= level.num_blocks * kWarps) {
      __syncthreads();
    } else {
      // Without this check the assembler puts the wait ahead of those loads, and a solve takes up
      // to a quarter longer.
      if (level.pitch > kMaxPitch) __trap();
      WaitForPreviousKernel();
    }

    Item sums[Outputs::kItems] = {};
    Item items[Inputs::kItems];
    inputs.Read(level, task, work, items);
    if constexpr (kForward && kReadsEarly) outputs.Read(level, task, work, sums);
    while (true) {
      first += step;
      if (first < end_input) inputs.Find(level, task, first, 0, end_input);
      tile.Multiply(items, staged[warp]);
      if (first >= end_input) break;
      tile.Load(task, level.factor, first, policy);
      inputs.Read(level, task, work, items);
    }
    T* const x = writes_x ? level.x.Find(row_of_x) : nullptr;
    tile.Finish(staged[warp]);
    if constexpr (kForward && !kReadsEarly) outputs.Read(level, task, work, sums);
    __syncthreads();

#pragma unroll
    for (int item = 0; item < Outputs::kItems; ++item) {
      const int i = outputs.row(item);
      if (i >= end_output) continue;
      sums[item] += staged[warp][outputs.index(item)];
#pragma unroll 4
      for (int rank = 1; rank < task.group; ++rank) {
        sums[item] += staged[warp + rank][outputs.index(item)];
      }
      if (writes_x) *x = sums[item].values[0];
      if (writes_x && task.fan_in == 0) continue;
      const int64_t row = task.OutputRow(kDirection, i, level.num_pivots);
      *reinterpret_cast<Item*>(work + row * level.pitch + outputs.column()) = sums[item];
    }
    round = task.next_round;
  } while (kFused && round != 0);
}

// Launches the kernel that was built for the level's shape.
template <typename T, Direction kDirection, int kColumns, size_t kIndex = 0>
void LaunchLevel(const CudaQueue& queue, const SweepLevel<T>& level) {
  constexpr auto kShapes = GpuTileShapes<T, kDirection, kColumns>();
  static constexpr TileShape kShape = kShapes[kIndex];
  if constexpr (kIndex + 1 < kShapes.size()) {
    if (!(level.shape == kShape)) {
      return LaunchLevel<T, kDirection, kColumns, kIndex + 1>(queue, level);
    }
  }
  const unsigned blocks = level.num_blocks * (level.pitch / kColumns);
  const auto kernel = [&](auto fused) {
    return SweepKernel<T, kDirection, kShape.outputs, kShape.inputs, kShape.warps_per_block,
                       kColumns, decltype(fused)::value>;
  };
  Launch(queue, {blocks, kShape.warps_per_block * kWarpSize, 0, /*overlap=*/true},
         level.has_fused_subtrees ? kernel(std::bool_constant<kIndex == 0>())
                                  : kernel(std::false_type()),
         level);
}

template <typename T, Direction kDirection>
void LaunchLevel(const CudaQueue& queue, const SweepLevel<T>& level) {
  if (level.pitch == 1) return LaunchLevel<T, kDirection, 1>(queue, level);
  if (level.pitch == 4) return LaunchLevel<T, kDirection, 4>(queue, level);
  if (level.pitch == 8) return LaunchLevel<T, kDirection, 8>(queue, level);
  LaunchLevel<T, kDirection, ColumnsPerBlock<T>(kMaxPitch)>(queue, level);
}

}  // namespace

template <typename T>
void Sweep(const CudaQueue& queue, const SweepLevel<T>& level) {
  if (level.direction == Direction::kForward) {
    LaunchLevel<T, Direction::kForward>(queue, level);
  } else {
    LaunchLevel<T, Direction::kBackward>(queue, level);
  }
}

template void Sweep(const CudaQueue&, const SweepLevel<float>&);
template void Sweep(const CudaQueue&, const SweepLevel<double>&);

}  // namespace occator::internal
