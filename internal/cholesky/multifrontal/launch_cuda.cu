#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/tile_algebra.cuh"
#include "internal/cholesky/multifrontal/tile_tasks.h"
#include "internal/cholesky/multifrontal/tile_traffic.cuh"
#include "internal/device/launch.cuh"
#include "internal/primitives/two_sum.h"

namespace occator::internal::multifrontal {
namespace {

// Shared memory holds the `result` tile and a triangular operand or, during a product, kStages
// strips of each operand. In double that fits into the 64 KiB of sm_75.
template <typename Real>
constexpr int kSharedBytes = (kTile * kPitch + Triangle<Real>::kSize) * sizeof(Real);
constexpr int kStages = 3;
constexpr int kBlocksAtOnce = 3;
constexpr int kTasksAhead = 256;

extern __shared__ double2 shared_memory[];

__device__ __forceinline__ int LoadAcquire(const int* counter) {
  int count = 0;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

__device__ __forceinline__ void AddAndRelease(int* counter) {
  asm volatile("red.release.gpu.global.add.s32 [%0], 1;" : : "l"(counter) : "memory");
}

// See tile_worker.h. A warp writes only its own rows of the result.
//
// Blocks draw their tasks in order from a counter, and a task waits only for earlier ones. So what
// it waits for is running or done.
template <typename Real>
class BlockWorker {
 public:
  __device__ BlockWorker(const ShareData<Real>& data, TaskKind kind, Real* norms)
      : data_(data), norms_(norms), releaser_(kind == TaskKind::kWholeFront ? kThreads - 1 : 0) {}

  // No launch writes A's values, so they can be loaded while the previous launch still runs.
  __device__ __forceinline__ void Start(IndexRange runs, int ones) {
    if (runs.begin == runs.end) {
      if (ones == 0) return sums_.Clear();
      return sums_.ForStrips(0, kWarps, [&](StripSums<Real>& sums, int s) {
        sums.ForEach(
            [&](Real& sum, int i, int j) { sum = i + j + 1 == ones - s * kStrip ? 1 : 0; });
      });
    }
    const auto run_at = [&](int index) {
      return index < runs.end - runs.begin ? data_.runs[runs.begin + index] : EntryRun{};
    };
    EntryRun next = run_at(threadIdx.x);
#pragma unroll
    for (int i = 0; i < kTile * kPitch / 2; i += kThreads) {
      reinterpret_cast<Pair<Real>*>(result())[i + threadIdx.x] = {0, 0};
    }
    __syncthreads();
    for (int index = threadIdx.x; next.length > 0;) {
      const EntryRun run = next;
      next = run_at(index += kThreads);
      SetEntries(run, data_.values, result());
    }
    __syncthreads();
    sums_.Read(result(), 0, kWarps);
    __syncthreads();
  }

  __device__ __forceinline__ void Add(const ScatteredBlock<Real>& from, Real sign) {
    AddScattered(from, sign, sums_);
  }
  __device__ __forceinline__ void StoreSums(const ScatteredBlock<Real>& to) {
    StoreScattered(sums_, to);
  }

  // Each thread keeps to the entries of the result that match its sums.
  __device__ __forceinline__ void Carry(bool is_first) {
    sums_.ForStrips(0, kWarps, [&](StripSums<Real>& sums, int s) {
      sums.ForEach([&](Real& sum, int i, int j) {
        Real& stored = result()[s * kStripSize + j * kPitch + i];
        Real total = is_first ? 0 : stored;
        sum = TwoSum(&total, sum);
        stored = total;
      });
    });
  }
  __device__ __forceinline__ void AddCarried() {
    sums_.ForStrips(0, kWarps, [&](StripSums<Real>& sums, int s) {
      sums.ForEach(
          [&](Real& sum, int i, int j) { sum += result()[s * kStripSize + j * kPitch + i]; });
    });
    __syncthreads();
  }

  __device__ __forceinline__ void SubtractProduct(const Rectangle<Real>& a,
                                                  const Rectangle<Real>& b) {
    constexpr int kAhead = (kStages - 1) * kStrip;
    const int num_strips = a.data == b.data ? Warp() + 1 : DivideUp(b.rows, kStrip);
    StripFetcher<Real> left(a);
    StripFetcher<Real> right(b);
    int stage = 0;
#pragma unroll 1
    for (int first = -kAhead; first < a.columns; first += kStrip) {
      if (first >= 0) {
        __pipeline_wait_prior(kStages - 2);
        __syncthreads();
      }
      Real* strips = result() + 2 * stage * kStripSize;
      if (first + kAhead < a.columns) {
        left.Fetch(strips, a.columns - first - kAhead);
        right.Fetch(strips + kStripSize, a.columns - first - kAhead);
      }
      __pipeline_commit();
      stage = stage + 1 < kStages ? stage + 1 : 0;
      strips = result() + 2 * stage * kStripSize;
      if (first < 0 || WarpRow() >= a.rows) continue;
      const LeftStrip<Real> rows(strips + left.shift());
      const Real* columns = strips + kStripSize + right.shift();
      // Without tests between the strips, their loads overlap.
      num_strips == kWarps ? sums_.Subtract(rows, columns, 0, kWarps)
                           : sums_.Subtract(rows, columns, 0, min(num_strips, kWarps - 1));
    }
    __syncthreads();
  }

  __device__ __forceinline__ void SolveTriangular(const TriangularSolve<Real>& solve) {
    const int num_strips = DivideUp(solve.lower.columns, kStrip);
    sums_.Write(result(), kWarps);
    sums_.Clear();
#pragma unroll 1
    for (int s = 0, fetched = 0; s < num_strips; ++s) {
      if (s == fetched) {
        const int* progress = solve.progress;
        fetched = progress == nullptr
                      ? num_strips
                      : AwaitBoth(progress, progress, solve.first_strip + s) - solve.first_strip;
        FetchTriangle(solve.lower, s, fetched, triangle());
        if (solve.prepared != nullptr) {
          SubtractSquares(s, solve.to.rows);
          if (fetched == num_strips) Await(solve.prepared, 1);
        }
        __pipeline_wait_prior(0);
        __syncthreads();
      }
      if (WarpRow() >= solve.to.rows) continue;
      SolveStrip(result(), triangle(), s);
      StoreStrip(result(), s * kStrip, solve.to, solve.transposed);
    }
  }

  // The block has been synchronized since SolveTriangular.
  __device__ __forceinline__ void StartDiagonal(const Rectangle<Real>& prepared) {
    FetchTriangle(prepared, 0, kWarps, triangle());
    SubtractSquares(kWarps, prepared.rows);
    __pipeline_wait_prior(0);
    __syncthreads();
    sums_.ForStrips(0, Warp() + 1, [&](StripSums<Real>& sums, int s) {
      const Real* columns = triangle().origin(s);
      sums.ForEach([&](Real& sum, int i, int j) { sum += columns[j * triangle().pitch(s) + i]; });
    });
    __syncthreads();
  }

  __device__ __forceinline__ void Factorize(int width, int height, const Rectangle<Real>& to,
                                            int* progress) {
    sums_.Write(result(), kWarps);
    FactorizeTile(result(), width, height, triangle().data, [&](int first) {
      if (progress == nullptr) return;
      for (int i = first + Lane(); i < width; i += kWarpSize) {
        StoreLine(result() + first * kPitch + i, kPitch, &to(i, first), to.stride,
                  min(kStrip, width - first));
      }
      __syncwarp();
      if (Lane() == 0) AddAndRelease(progress);
    });
  }

  __device__ __forceinline__ void StoreComplement(int width, const ScatteredBlock<Real>& to) {
    if (static_cast<uint16_t>(to.rows >> WarpRow()) == 0) return;
    sums_.Read(result(), 0, kWarps);
#pragma unroll 1
    for (int first = 0; first < width; first += kStrip) {
      const Real* columns = result() + first * kPitch;
      sums_.Subtract(LeftStrip<Real>(columns, width - first), columns, width / kStrip, Warp() + 1);
    }
    StoreScattered(sums_, to);
  }

  __device__ __forceinline__ void RecordPivots(int width, int first_column) {
    if (Warp() == kWarps - 2) RecordTilePivots(result(), width, first_column, data_.pivots);
  }

  __device__ __forceinline__ void Invert(int width, int height) {
    const Real* last = result() + (width - 1) * kPitch;
#pragma unroll 1
    for (int s = 0; s <= Warp() && WarpRow() < width; ++s) {
      StripSums<Real> block;
      block.ForEach([&](Real& entry, int i, int j) {
        entry = last[max(width - 1 - s * kStrip - j, 0) - min(i, width - 1) * kPitch];
      });
      block.ForEach([&](Real entry, int i, int j) {
        triangle().origin(s)[j * triangle().pitch(s) + i] = entry;
      });
    }
    __syncthreads();
    if (WarpRow() >= height) return;
    // Two lanes reverse a row.
    const int i = WarpRow() + Lane() % kStrip;
#pragma unroll 2
    for (int j = Lane() / kStrip; 2 * j < width; j += 2) {
      const int mirror = width - 1 - j;
      const Real left = result()[j * kPitch + i];
      const Real right = result()[mirror * kPitch + i];
      result()[j * kPitch + i] = i < width ? Real(i == mirror) : -right;
      result()[mirror * kPitch + i] = i < width ? Real(i == j) : -left;
    }
    __syncwarp();
#pragma unroll 1
    for (int s = 0; s * kStrip < width; ++s) SolveStrip(result(), triangle(), s);
  }

  template <typename T>
  __device__ __forceinline__ void Store(const Rectangle<T>& to) {
    const int i = WarpRow() + Lane() % kStrip;
    const int j = Lane() / kStrip;
    if (i >= to.rows) return;
    StoreLine(result() + j * kPitch + i, 2 * kPitch, &to(i, j), 2 * to.stride,
              (to.columns + 1 - j) / 2);
  }

  // The block has been synchronized since the result was written. A warp moves patches of 4 x 8:
  // four rows fill a sector of global memory, and the patch has no bank conflict in shared memory.
  __device__ __forceinline__ void StoreTransposed(const Rectangle<Real>& to) {
#pragma unroll 1
    for (int i = Warp() * 4 + Lane() % 4; i < to.rows; i += kStrip) {
      const int j = Lane() / 4;
      StoreLine(result() + (to.rows - 1 - i) * kPitch + j, 8, &to(i, j), 8 * to.stride,
                (to.columns + 7 - j) / 8);
    }
  }

  __device__ __forceinline__ Rectangle<Real> result_tile() const {
    return {result(), kPitch, kTile, kTile};
  }
  __device__ __forceinline__ Real* norms() const { return norms_; }

  // Whatever next writes to the result synchronizes the block first.
  template <typename OfColumn, typename OfRow>
  __device__ __forceinline__ void ForLines(int columns, const OfColumn& of_column, int rows,
                                           const OfRow& of_row) {
    static_assert(kThreads == 2 * kTile);
    __syncthreads();
    const int line = threadIdx.x % kTile;
    if (threadIdx.x < kTile) {
      if (line < columns) of_column(line);
    } else if (line < rows) {
      of_row(line);
    }
    __syncwarp();
  }

  // Neighboring columns start in different rows, which avoids bank conflicts.
  __device__ __forceinline__ Real ColumnSquares(int j, int first, int end) const {
    const Real* column = result() + j * kPitch;
    int i = first == 0 && j < end ? j : first;
    Real sum = 0;
#pragma unroll 4
    for (int count = first; count < end; ++count) {
      sum += column[i] * column[i];
      i = i + 1 < end ? i + 1 : first;
    }
    return sum;
  }

  __device__ __forceinline__ void AwaitEarlierLaunches() { WaitForPreviousKernel(); }

  __device__ __forceinline__ void Await(const int* counter, int count) {
    while (LoadAcquire(counter) < count) {
    }
    __syncwarp();
  }

  __device__ __forceinline__ int AwaitBoth(const int* a, const int* b, int done) {
    int ready = 0;
    while (Warp() == 0 && ready <= done) {
      ready = LoadAcquire(Lane() % 2 == 0 ? a : b);
      ready = min(ready, __shfl_xor_sync(kWholeWarp, ready, 1));
      ready = __shfl_sync(kWholeWarp, ready, 0);
    }
    return done + __syncthreads_count(done + Lane() < ready);
  }

  __device__ __forceinline__ void Advance(int* counter) {
    __syncthreads();
    if (threadIdx.x == releaser_) AddAndRelease(counter);
  }

 private:
  __device__ __forceinline__ Real* result() const { return reinterpret_cast<Real*>(shared_memory); }
  __device__ __forceinline__ Triangle<Real> triangle() const { return {result() + kTile * kPitch}; }

  // Subtracts result resultᵀ, over those strips before `end` that it has not had yet.
  __device__ __forceinline__ void SubtractSquares(int end, int rows) {
#pragma unroll 1
    for (; num_squared_ < end && WarpRow() < rows; ++num_squared_) {
      const Real* columns = result() + num_squared_ * kStripSize;
      sums_.Subtract(LeftStrip<Real>(columns), columns, 0, Warp() + 1);
    }
  }

  const ShareData<Real>& data_;
  Real* norms_;
  // The thread that advances counters, which stalls until the block's stores are visible. It is in
  // the warp that has the least to do next.
  int releaser_;
  int num_squared_ = 0;
  WarpSums<Real> sums_;
};

__device__ __forceinline__ void Prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

// A task starts with a chain of five dependent loads. One warp of an earlier task brings them into
// the L2 cache.
template <typename Real>
__device__ __forceinline__ void PrefetchTask(const ShareData<Real>& data, const Task& task) {
  if (Lane() < 2)
    Prefetch(reinterpret_cast<const char*>(data.fronts + task.front + Lane()) - Lane());
  if (Lane() < task.contributions.end - task.contributions.begin) {
    Prefetch(data.contributions + task.contributions.begin + Lane());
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
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    TileTaskKernel(const __grid_constant__ ShareData<Real> data, const TileLaunch launch) {
  __shared__ Task task;
  __shared__ Front front;
  __shared__ Real norms[3 * kTile];
  LetNextKernelStart();
  if (threadIdx.x == 0) {
    // Blocks may start in any order, but they draw their tasks in the order in which they start.
    const Task drawn = data.tasks[launch.tasks.first + atomicAdd(data.counters + launch.index, 1)];
    front = data.fronts[drawn.front];
    task = drawn;
  } else if (Warp() == 1 && blockIdx.x + kTasksAhead < launch.tasks.count) {
    PrefetchTask(data, data.tasks[launch.tasks.first + blockIdx.x + kTasksAhead]);
  }
  __syncthreads();
  BlockWorker<Real> worker(data, task.kind, norms);
  RunTileTask(data, task, front, worker);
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
