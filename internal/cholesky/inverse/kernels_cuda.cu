// A thread block of four warps sums one tile on the tensor cores, a quarter in each warp. The
// operands pass through registers into shared memory in slices, and the next slice is on its way
// while one is multiplied.
//
// Indices past the end of an operand are clamped, so that no load sits behind a branch.

#include "internal/cholesky/inverse/kernels.h"
#include "internal/device/launch.cuh"
#include "internal/device/tensor_cores.cuh"

namespace occator::internal {
namespace inverse {
namespace {

constexpr int kBlockThreads = 4 * kWarpSize;
constexpr int kQuarter = kTileSize / 2;
constexpr int kSliceDepth = 16;
// Entry (i, k) of a slice is at i * kSlicePitch + k. A fragment then lies in different banks.
constexpr int kSlicePitch = kSliceDepth + 4;
constexpr int kThreadEntries = kTileSize * kSliceDepth / kBlockThreads;

__device__ __forceinline__ int WarpIndex() { return threadIdx.x / kWarpSize; }
// g and t of MultiplyFragments.
__device__ __forceinline__ int LaneGroup() { return threadIdx.x % kWarpSize / 4; }
__device__ __forceinline__ int LaneInGroup() { return threadIdx.x % 4; }

// Slices of the transpose of some columns of a block. Its rows before `split` are read from `top`,
// and the others from `bottom`.
template <typename Top, typename Bottom>
class TransposedOperand {
 public:
  __device__ __forceinline__ TransposedOperand(const Top* top, const Bottom* bottom, int split,
                                               StoredColumns block, int num_columns,
                                               int first_row = 0)
      : top_(top),
        bottom_(bottom),
        split_(split),
        block_(block),
        last_(num_columns - 1),
        first_row_(first_row) {}

  __device__ __forceinline__ void Load(int first, int end) {
    row_ = min(first + Depth(), end - 1);
    if (row_ < split_) {
      LoadRow(top_ + row_);
    } else {
      LoadRow(bottom_ + row_);
    }
  }

  __device__ __forceinline__ void Store(int depth, double* slice) const {
#pragma unroll
    for (int n = 0; n < kThreadEntries; ++n) {
      const bool is_stored = Depth() < depth && first_row_ + row_ >= block_.first_row(Column(n));
      slice[Column(n) * kSlicePitch + Depth()] = is_stored ? entries_[n] : 0;
    }
  }

 private:
  __device__ __forceinline__ static int Depth() { return threadIdx.x % kSliceDepth; }
  __device__ __forceinline__ static int Column(int n) {
    return threadIdx.x / kSliceDepth + n * (kBlockThreads / kSliceDepth);
  }

  template <typename Real>
  __device__ __forceinline__ void LoadRow(const Real* row) {
#pragma unroll
    for (int n = 0; n < kThreadEntries; ++n) {
      entries_[n] = row[static_cast<int>(block_.offset(min(Column(n), last_)))];
    }
  }

  const Top* top_;
  const Bottom* bottom_;
  int split_;
  StoredColumns block_;
  int last_;
  // The row of the block that `top` and `bottom` point to.
  int first_row_;
  int row_ = 0;
  double entries_[kThreadEntries];
};

// Slices of some rows of a Z22. A warp reads 8 rows by 4 columns at a time, which fills memory
// sectors on both sides of the diagonal.
class GatheredOperand {
 public:
  __device__ __forceinline__ GatheredOperand(const ShareOfZ& share, int64_t columns, int first_row,
                                             int size)
      : z_(share.z), columns_(share.columns + columns), positions_(share.positions) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      rows_[half] = min(first_row + Row(half), size - 1);
      mirrors_[half] = columns_[rows_[half]];
    }
  }

  __device__ __forceinline__ void Load(int first, int end) {
#pragma unroll
    for (int n = 0; n < kThreadEntries / 2; ++n) {
      const int k = min(first + Depth(n), end - 1);
      const GatherColumn column = columns_[k];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const bool is_lower = rows_[half] >= k;
        const int64_t start = is_lower ? column.start : mirrors_[half].start;
        const int64_t list = is_lower ? column.list : mirrors_[half].list;
        entries_[2 * n + half] = z_[start + positions_[list + max(rows_[half], k)]];
      }
    }
  }

  __device__ __forceinline__ void Store(int depth, double* slice) const {
#pragma unroll
    for (int n = 0; n < kThreadEntries; ++n) {
      slice[Row(n % 2) * kSlicePitch + Depth(n / 2)] = Depth(n / 2) < depth ? entries_[n] : 0;
    }
  }

 private:
  __device__ __forceinline__ static int Row(int half) { return threadIdx.x / 4 + half * kQuarter; }
  __device__ __forceinline__ static int Depth(int n) { return LaneInGroup() + 4 * n; }

  const double* z_;
  const GatherColumn* columns_;
  const int* positions_;
  int rows_[2];
  GatherColumn mirrors_[2];
  double entries_[kThreadEntries];
};

// Stores the sum of left(i, k) right(j, k), over k in [first, end), at to[block.offset(j) + i].
// With `is_triangle`, only for i >= j.
template <typename Left, typename Right>
__device__ __forceinline__ void MultiplyTile(Left left, Right right, int first, int end, int rows,
                                             int columns, bool is_triangle, double* to,
                                             StoredColumns block) {
  __shared__ double a[kTileSize * kSlicePitch];
  __shared__ double b[kTileSize * kSlicePitch];
  const int warp_row = WarpIndex() % 2 * kQuarter;
  const int warp_column = WarpIndex() / 2 * kQuarter;
  const bool has_entries =
      warp_row < rows && warp_column < columns && !(is_triangle && warp_column > warp_row);
  const double* lane_a = a + (warp_row + LaneGroup()) * kSlicePitch + LaneInGroup();
  const double* lane_b = b + (warp_column + LaneGroup()) * kSlicePitch + LaneInGroup();
  double sums[2][4][4] = {};

  right.Load(first, end);
  left.Load(first, end);
  for (; first < end; first += kSliceDepth) {
    __syncthreads();
    left.Store(end - first, a);
    right.Store(end - first, b);
    __syncthreads();
    if (first + kSliceDepth < end) {
      right.Load(first + kSliceDepth, end);
      left.Load(first + kSliceDepth, end);
    }
    if (!has_entries) continue;
#pragma unroll
    for (int k = 0; k < kSliceDepth; k += 4) {
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        const double top = lane_a[16 * m * kSlicePitch + k];
        const double bottom = lane_a[(16 * m + 8) * kSlicePitch + k];
#pragma unroll
        for (int n = 0; n < 4; ++n) {
          MultiplyFragments(sums[m][n], top, bottom, lane_b[8 * n * kSlicePitch + k]);
        }
      }
    }
  }

  if (!has_entries) return;
#pragma unroll
  for (int entry = 0; entry < 32; ++entry) {
    const int m = entry / 16;
    const int n = entry / 4 % 4;
    const int i = warp_row + 16 * m + entry % 4 / 2 * 8 + LaneGroup();
    const int j = warp_column + 8 * n + 2 * LaneInGroup() + entry % 2;
    if (i < rows && j < columns && (!is_triangle || i >= j)) {
      to[static_cast<int>(block.offset(j)) + i] = sums[m][n][entry % 4];
    }
  }
}

template <typename F>
__global__ void __launch_bounds__(kBlockThreads, 3) BelowKernel(TileLaunch<F> launch) {
  LetNextKernelStart();
  const TileTask task = launch.tasks[blockIdx.x];
  const int num_below = task.height - task.width;
  const int columns = task.width - task.first_column();
  const int64_t corner = task.offset + task.block().offset(task.first_column()) + task.width;
  WaitForPreviousKernel();
  const F* m = launch.factor + corner;
  MultiplyTile(GatheredOperand(launch.share, task.columns, task.first_row(), num_below),
               TransposedOperand<F, F>(m, m, 0, task.block(), columns, task.width), 0, num_below,
               num_below - task.first_row(), columns, /*is_triangle=*/false,
               launch.share.z + corner + task.first_row(), task.block());
}

// Z11 = Mᵀ [M11; Z21].
template <typename F>
__global__ void __launch_bounds__(kBlockThreads, 3) DiagonalKernel(TileLaunch<F> launch) {
  LetNextKernelStart();
  const TileTask task = launch.tasks[blockIdx.x];
  const int rows = task.width - task.first_row();
  const int columns = task.width - task.first_column();
  const int64_t right = task.offset + task.block().offset(task.first_column());
  WaitForPreviousKernel();
  const F* left = launch.factor + task.offset + task.block().offset(task.first_row());
  double* z = launch.share.z + right;
  MultiplyTile(
      TransposedOperand<F, F>(left, left, 0, task.block(), rows),
      TransposedOperand<F, double>(launch.factor + right, z, task.width, task.block(), columns),
      task.first_row(), task.height, rows, columns, task.row_tile == task.column_tile,
      z + task.first_row(), task.block());
}

}  // namespace

template <typename F>
void ComputeTiles(const CudaQueue& queue, const TileLaunch<F>& launch) {
  Launch(queue, {static_cast<unsigned>(launch.num_tasks), kBlockThreads, 0, /*overlap=*/true},
         launch.is_below != 0 ? BelowKernel<F> : DiagonalKernel<F>, launch);
}

template void ComputeTiles(const CudaQueue&, const TileLaunch<float>&);
template void ComputeTiles(const CudaQueue&, const TileLaunch<double>&);

}  // namespace inverse

OCCATOR_FOR_EACH_ON_CUDA(inverse::FindAmplification<float>);
OCCATOR_FOR_EACH_ON_CUDA(inverse::FindAmplification<double>);
OCCATOR_FOR_EACH_ON_CUDA(inverse::PackHalo);
OCCATOR_FOR_EACH_ON_CUDA(inverse::SelectEntries<float>);
OCCATOR_FOR_EACH_ON_CUDA(inverse::SelectEntries<double>);

}  // namespace occator::internal
