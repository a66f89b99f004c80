#include "internal/cholesky/multifrontal/tile_algebra.cuh"
#include "internal/cholesky/multifrontal/tile_tasks.h"
#include "internal/cholesky/multifrontal/tile_traffic.cuh"
#include "internal/cholesky/multifrontal/wave.h"
#include "internal/device/launch.cuh"

namespace occator::internal::multifrontal {
namespace {

constexpr int kQuadrant = kTile / 2;
static_assert(kQuadrant == kTinyFront);
// Two tiles, which in double is all that sm_75 gives a block.
constexpr int kSharedEntries = 2 * kTile * kTile;

__device__ __forceinline__ int QuadrantRow() { return Warp() % 2 * kQuadrant; }
__device__ __forceinline__ int QuadrantColumn() { return Warp() / 2 * kQuadrant; }

// Two integers at the end of the second tile, for when that is idle.
template <typename Real>
__device__ __forceinline__ int* Mailbox() {
  return reinterpret_cast<int*>(reinterpret_cast<Real*>(shared_memory) + kSharedEntries) - 2;
}

__device__ __forceinline__ int LoadAcquire(const int* counter) {
  int count = 0;
  asm volatile("ld.acquire.gpu.s32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

__device__ __forceinline__ void StoreRelease(int* counter, int count) {
  asm volatile("st.release.gpu.s32 [%0], %1;" : : "l"(counter), "r"(count) : "memory");
}

// See tile_tasks.h. Whatever changes the tile leaves the block synchronized.
template <typename Real>
class BlockWorker {
 public:
  __device__ explicit BlockWorker(const ShareData<Real>& data) : data_(data) {}

  __device__ __forceinline__ void RunWholeFront(const Task& task, const Front& front) {
    const int width = front.tiling.width;
    const int height = front.tiling.height;
    Assemble(task);
    EliminateColumns(tile_, width, height);
    Store(WholeUpdate(data_, front));
    NotePivots(width, front.first_column);
    ForEachEntry<kThreads>(Rectangle<Real>{nullptr, 0, height, width}, [&](int i, int j) {
      spare_(i, j) = i < width ? Real(i == j) : -tile_(i, j);
    });
    __syncthreads();
    if (Warp() * kStrip < height) DivideBackward(spare_, tile_, width);
    __syncthreads();
    tile_ = spare_;
    WithPacked(data_, front, 0, 0, height, width, [&](const auto& packed) { Store(packed); });
  }

  __device__ __forceinline__ void Assemble(const Task& task) {
    WriteZeros();
    AssembleTile<kThreads>(data_, task, tile_);
  }

  __device__ __forceinline__ void Load(const Rectangle<Real>& from) { Fetch(from, tile_); }
  __device__ __forceinline__ void Load(const UpdateTile<Real>& from) {
    ForEachEntry<kThreads>(from, [&](int i, int j) {
      __pipeline_memcpy_async(&tile_(i, j), &from(i, j), sizeof(Real));
    });
    FinishFetches();
  }
  template <typename Matrix>
  __device__ __forceinline__ void Store(const Matrix& to) {
    ForEachEntry<kThreads>(to, [&](int i, int j) { to(i, j) = tile_(i, j); });
  }
  template <typename T>
  __device__ __forceinline__ void StoreTransposed(const Rectangle<T>& to) {
    // Four rows of a column fill a sector, and these patches of 4 x 8 meet in no bank.
    for (int i = Warp() * 4 + Lane() % 4; i < to.rows; i += kStrip) {
      for (int j = Lane() / 4; j < to.columns; j += 8) to(i, j) = tile_(j, i);
    }
  }
  __device__ __forceinline__ void SetDiagonal(Real value) {
    WriteZeros();
    __syncthreads();
    if (threadIdx.x < kTile) tile_(threadIdx.x, threadIdx.x) = value;
    __syncthreads();
  }

  // The tile moves into registers, negated, so that all of shared memory can buffer operands.
  __device__ __forceinline__ void BeginProducts(Real sign) {
    sums_.ForEach([&](Real& sum, int i, int j) { sum = -sign * InQuadrant(i, j); });
    __syncthreads();
  }
  __device__ __forceinline__ void EndProducts() {
    sums_.ForEach([&](Real sum, int i, int j) { InQuadrant(i, j) = -sum; });
    __syncthreads();
  }

  __device__ __forceinline__ void SubtractProduct(const Rectangle<Real>& a,
                                                  const Rectangle<Real>& b, Direction direction) {
    constexpr int kAhead = kTile - kStrip;
    const bool above_diagonal = a.data == b.data && QuadrantColumn() > QuadrantRow();
    const bool is_needed = QuadrantRow() < a.rows && QuadrantColumn() < b.rows && !above_diagonal;
    const int last = (a.columns - 1) / kStrip * kStrip;
    const auto column = [&](int first) {
      return direction == Direction::kForward ? first : last - first;
    };
#pragma unroll 1
    for (int first = -kAhead; first < a.columns; first += kStrip) {
      if (first >= 0) {
        __pipeline_wait_prior(kAhead / kStrip - 1);
        __syncthreads();
      }
      const int next = first + kAhead;
      if (next < a.columns) {
        FetchStrip(a, column(next), tile_.From(next % kTile));
        FetchStrip(b, column(next), spare_.From(next % kTile));
      }
      __pipeline_commit();
      if (first < 0 || !is_needed) continue;
      // A constant depth spares the full strips their tests.
      if (column(first) + kStrip <= a.columns) {
        AddStrip(first % kTile, kStrip);
      } else {
        AddStrip(first % kTile, a.columns - last);
      }
    }
    __syncthreads();
  }

  __device__ __forceinline__ void Factorize(int size) { EliminateColumns(tile_, size, size); }

  __device__ __forceinline__ void NotePivots(int size, int first_column) {
    if (Warp() == kWarps - 1) RecordPivots(tile_, size, first_column, data_.pivots);
  }

  __device__ __forceinline__ void Divide(const Rectangle<Real>& lower, Direction direction) {
    Fetch(lower, spare_);
    if (direction == Direction::kForward) {
      DivideForward(tile_, spare_, lower.columns);
    } else {
      DivideBackward(tile_, spare_, lower.columns);
    }
    __syncthreads();
  }

  __device__ __forceinline__ void AwaitEarlierWaves() { WaitForPreviousKernel(); }

  // What this waits for has an earlier ticket, so its block is running or done.
  __device__ __forceinline__ int Await(const int* a, const int* b, int count) {
    int* seen = Mailbox<Real>();
    if (threadIdx.x < 2) {
      int now = 0;
      while (now < count) now = LoadAcquire(threadIdx.x == 0 ? a : b);
      seen[threadIdx.x] = now;
    }
    __syncthreads();
    const int least = min(seen[0], seen[1]);
    __syncthreads();
    return least;
  }

  __device__ __forceinline__ void Publish(int* counter, int count) {
    __syncthreads();
    if (threadIdx.x == 0) StoreRelease(counter, count);
  }

 private:
  __device__ __forceinline__ Real& InQuadrant(int i, int j) const {
    return tile_.From(QuadrantColumn())(QuadrantRow() + i, j);
  }

  __device__ __forceinline__ void AddStrip(int first, int depth) {
    sums_.AddStrip(tile_.From(first), QuadrantRow(), spare_.From(first), QuadrantColumn(), depth);
  }

  __device__ __forceinline__ void WriteZeros() {
    constexpr int kCount = kTile * kTile * sizeof(Real) / sizeof(double2);
#pragma unroll
    for (int i = 0; i < kCount; i += kThreads) shared_memory[i + threadIdx.x] = {0, 0};
  }

  __device__ __forceinline__ void FinishFetches() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  __device__ __forceinline__ void Fetch(const Rectangle<Real>& from, SharedTile<Real> to) {
#pragma unroll 1
    for (int first = 0; first < from.columns; first += kStrip) {
      FetchStrip(from, first, to.From(first));
    }
    FinishFetches();
  }

  const ShareData<Real>& data_;
  SharedTile<Real> tile_ = {0};
  SharedTile<Real> spare_ = {kTile * kTile};
  WarpSums<Real, kQuadrant, kQuadrant> sums_;
};

// A warp has a quadrant of the first tile, and each lane one row.
template <typename Real>
__device__ __forceinline__ void RunTinyFront(const ShareData<Real>& data, const Task& task) {
  const Front& front = data.fronts[task.front];
  const int width = front.tiling.width;
  const int height = front.tiling.height;
  const SharedTile<Real> tile = {QuadrantColumn() * kTile + QuadrantRow()};
  const int i = Lane();
  for (int j = 0; j < height; ++j) tile(i, j) = 0;
  AssembleTile<kWarpSize>(data, task, tile);

  const UpdateTile<Real> update = WholeUpdate(data, front);
  for (int j = 0; j < height; ++j) {
    Real sum = tile(i, j);
#pragma unroll 4
    for (int k = 0; k < min(j, width); ++k) sum -= tile(i, k) * tile(j, k);
    if (j < width) {
      const Real reciprocal = rsqrt(__shfl_sync(kWholeWarp, sum, j));
      tile(i, j) = i == j ? reciprocal : sum * reciprocal;
      __syncwarp();
    } else if (update.Has(i, j)) {
      update(i, j) = sum;
    }
  }
  RecordPivots(tile, width, front.first_column, data.pivots);

  for (int j = width - 1; j >= 0; --j) {
    Real sum = i < width ? Real(i == j) : -tile(i, j);
#pragma unroll 4
    for (int k = j + 1; k < width; ++k) sum -= tile(i, k) * tile(k, j);
    sum *= tile(j, j);
    __syncwarp();
    tile(i, j) = sum;
  }
  WithPacked(data, front, 0, 0, height, width, [&](const auto& packed) {
    for (int j = 0; j < width && i < height; ++j) packed(i, j) = tile(i, j);
  });
}

template <typename Real>
__global__ void __launch_bounds__(kThreads, 3)
    WaveKernel(const ShareData<Real> data, const WaveLaunch launch) {
  LetNextKernelStart();
  // Blocks may start in any order, but they draw their tickets in the order in which they start.
  if (threadIdx.x == 0) *Mailbox<Real>() = atomicAdd(data.counters + launch.index, 1);
  __syncthreads();
  const int ticket = *Mailbox<Real>();
  const Wave& wave = launch.wave;
  if (ticket >= wave.num_tiles) {
    const int index = (ticket - wave.num_tiles) * kWarps + Warp();
    if (index >= wave.num_tiny_fronts) return WaitForPreviousKernel();
    const Task task = data.tasks[wave.first_task + wave.num_tiles + index];
    return RunTinyFront(data, task);
  }
  const Task task = data.tasks[wave.first_task + ticket];
  const Front front = data.fronts[task.front];
  BlockWorker<Real> worker(data);
  if (task.kind == TaskKind::kWholeFront) return worker.RunWholeFront(task, front);
  TileTask(data, task, front, worker).Run();
}

}  // namespace

template <typename Real>
void RunWave(const CudaQueue& queue, const ShareData<Real>& data, const WaveLaunch& launch) {
  constexpr int kSharedBytes = kSharedEntries * sizeof(Real);
  if (!launch.follows_wave) {
    CheckCuda(cudaFuncSetAttribute(WaveKernel<Real>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   kSharedBytes),
              "preparing the factorization's kernel");
  }
  const unsigned blocks = launch.wave.num_tiles + DivideUp(launch.wave.num_tiny_fronts, kWarps);
  Launch(queue, {blocks, kThreads, kSharedBytes, /*overlap=*/launch.follows_wave}, WaveKernel<Real>,
         data, launch);
}

template void RunWave(const CudaQueue&, const ShareData<float>&, const WaveLaunch&);
template void RunWave(const CudaQueue&, const ShareData<double>&, const WaveLaunch&);

}  // namespace occator::internal::multifrontal

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(multifrontal::GatherValues);
OCCATOR_FOR_EACH_ON_CUDA(multifrontal::ResetProgress);

}  // namespace occator::internal
