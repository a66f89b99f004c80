// The Worker of tile_worker.h that is a thread block.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_BLOCK_WORKER_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_BLOCK_WORKER_CUH_

#include "internal/cholesky/multifrontal/block_waiter.cuh"
#include "internal/cholesky/multifrontal/growth_meter.h"
#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/tile_algebra.cuh"
#include "internal/cholesky/multifrontal/tile_traffic.cuh"
#include "internal/cholesky/multifrontal/warp_of_pivots.cuh"
#include "internal/primitives/two_sum.h"

namespace occator::internal::multifrontal {

// The strips of each operand that a product holds in shared memory.
inline constexpr int kStages = 3;

// A warp writes only its own rows of the result.
template <typename Real>
class BlockWorker : public BlockWaiter {
 public:
  static constexpr int kMostPivots = kTile;

  __device__ BlockWorker(const ShareData<Real>& data, const Task& task, Real* norms,
                         AsideSums<Real>& aside)
      : data_(data), task_(task), norms_(norms), aside_(aside) {}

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
    EntryRun next = run_at(Thread());
#pragma unroll
    for (int i = 0; i < kTile * kPitch / 2; i += kThreads) {
      reinterpret_cast<Pair<Real>*>(result())[i + Thread()] = {0, 0};
    }
    __syncthreads();
    for (int index = Thread(); next.length > 0;) {
      const EntryRun run = next;
      next = run_at(index += kThreads);
      SetEntries(run, data_.values, result());
    }
    __syncthreads();
    sums_.Read(result(), 0, kWarps);
    __syncthreads();
  }

  // A hub has thousands of contributions of a few entries each. So a warp loads 32 at a time,
  // checks their counters side by side, and waits only for those that reach its rows.
  __device__ __forceinline__ Contribution AwaitContribution(IndexRange list, int index) {
    // No later step writes here before it synchronizes the block.
    auto* const batch =
        reinterpret_cast<Contribution*>(triangle().data + kStripSize) + Warp() * kWarpSize;
    if (index % kWarpSize == 0) {
      __syncwarp();
      if (index + Lane() < list.end - list.begin) {
        Contribution part = data_.contribution(list.begin + index + Lane());
        const bool is_read = static_cast<uint16_t>(part.rows >> WarpRow()) != 0;
        if (!is_read ||
            (part.count > 0 && LoadAcquire(data_.counters + part.counter) >= part.count)) {
          part.count = 0;
        }
        batch[Lane()] = part;
      }
      __syncwarp();
    }
    const Contribution part = batch[index % kWarpSize];
    if (part.count > 0) Await(data_.counters + part.counter, part.count);
    return part;
  }

  __device__ __forceinline__ void Add(const ScatteredBlock<Real>& from, Real sign) {
    AddScattered(from, sign, sums_);
  }
  __device__ __forceinline__ void StoreSums(const ScatteredBlock<Real>& to) {
    StoreScattered(sums_, to);
  }

  __device__ __forceinline__ void SetAside() {
    sums_.ForStrips(0, kWarps, [&](StripSums<Real>& sums, int s) { aside_(0, s) = sums; });
    sums_.Clear();
  }
  __device__ __forceinline__ void AddAside(int place) {
    sums_.ForStrips(0, kWarps,
                    [&](StripSums<Real>& sums, int s) { sums.Add(aside_(place, s), 1); });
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

    StripFetcher<Real> left(a, result());
    StripFetcher<Real> right(b, result() + kStripSize);
    int stage = 0;
#pragma unroll 1
    for (int first = -kAhead; first < a.columns; first += kStrip) {
      if (first >= 0) {
        __pipeline_wait_prior(kStages - 2);
        __syncthreads();
      }
      if (first + kAhead < a.columns) {
        left.Fetch(2 * stage * kStripSize, a.columns - first - kAhead);
        right.Fetch(2 * stage * kStripSize, a.columns - first - kAhead);
      }
      __pipeline_commit();
      stage = stage + 1 < kStages ? stage + 1 : 0;
      const Real* strips = result() + 2 * stage * kStripSize;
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
        fetched =
            progress == nullptr
                ? num_strips
                : AwaitAll(progress, progress, progress, solve.first_strip + s) - solve.first_strip;
        FetchTriangle(solve.lower, s, fetched, triangle());
        if (solve.prepared != nullptr) {
          SubtractSquares(s, solve.to.rows);
          if (fetched == num_strips) Await(solve.prepared, 1);
        }
        __pipeline_wait_prior(0);
        __syncthreads();
      }
      if (WarpRow() >= solve.to.rows) continue;
      SolveStrip(result(), triangle(), s, solve.lower.columns);
      StoreStrip(result(), s * kStrip, solve.to, solve.transposed);
    }
    if (solve.prepared == nullptr) return;
    __syncthreads();
    FetchTriangle(solve.diagonal, 0, kWarps, triangle());
  }

  // SolveTriangular has started to fetch it.
  __device__ __forceinline__ void StartDiagonal(const Rectangle<Real>& prepared) {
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
    if (Warp() == kWarps - 2) RecordTilePivots(result_tile(), width, first_column, data_.pivots);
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
    for (int s = 0; s * kStrip < width; ++s) SolveStrip(result(), triangle(), s, width);
  }

  template <typename T>
  __device__ __forceinline__ void Store(const Rectangle<T>& to) {
    const int i = WarpRow() + Lane() % kStrip;
    const int j = Lane() / kStrip;
    if (i >= to.rows) return;
    StoreLine(result() + j * kPitch + i, 2 * kPitch, &to(i, j), 2 * to.stride,
              (to.columns + 1 - j) / 2);
  }

  template <typename T>
  __device__ __forceinline__ void StorePacked(int width, int height, T* to) {
    constexpr int kAtOnce = 4;
    const int i = WarpRow() + Lane() % kStrip;
    const int end = i < height ? min(width, (i | 1) + 1) : 0;
    const Real* last = result() + (width - 1) * kPitch + i;
#pragma unroll 1
    for (int first = Lane() / kStrip; first < end; first += 2 * kAtOnce) {
      Real loaded[kAtOnce];
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) loaded[n] = last[-min(first + 2 * n, width - 1) * kPitch];
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) {
        const int j = first + 2 * n;
        StoreIf(j < end, to + (PackedColumnOffset(RoundUp(height, 2), j) + i),
                static_cast<T>(loaded[n]));
      }
    }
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

  __device__ __forceinline__ void StoreDiagonal(int count, Real* to) {
    sums_.ForStrips(Warp(), Warp() + 1, [&](StripSums<Real>& sums, int s) {
      sums.ForEach([&](Real sum, int i, int j) {
        if (i == s * kStrip + j && i < count) to[i] = sum;
      });
    });
  }

  __device__ __forceinline__ void AwaitResult() { __syncthreads(); }

  // The first and the last warp may be stalled in Advance. Whatever next writes to the result
  // synchronizes the block first.
  template <typename OfLine>
  __device__ __forceinline__ void ForLines(int count, const OfLine& of_line) {
    static_assert(kThreads == 2 * kTile);
    const int line = Thread() - kWarpSize;
    if (line >= 0 && line < count) of_line(line);
    __syncwarp();
  }
  template <typename Factor>
  __device__ __forceinline__ float Product(int count, const Factor& factor) const {
    return ProductOverWarp(count, factor);
  }

  template <typename OfRow, typename OfGroup>
  __device__ __forceinline__ void ForPivots(int rows, const OfRow& of_row,
                                            const OfGroup& of_group) {
    __syncthreads();
    const int line = Thread() % kTile;
    if (Thread() < kTile || line - Lane() >= rows) return;
    WarpOfPivots<Real> group;
    if (line < rows) group.own = of_row(line);
    __syncwarp();
    of_group(group);
    __syncwarp();
  }

  // Columns that lie in the same banks start in different rows.
  __device__ __forceinline__ Real ColumnSquares(int j, int first, int end) const {
    const Real* column = result() + j * kPitch;
    const int start = min(first + ((j / 4 - first) & 3), end);
    Real sum = 0;
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      if (first + k < start) sum += column[first + k] * column[first + k];
    }
    column += start;
    return sum + SumOfSquares<Real>(end - start, [&](int i) { return column[i]; });
  }

  __device__ __forceinline__ void Advance(int* counter, int count = 1) {
    __syncthreads();
    // That thread stalls until the block's stores are visible. Its warp has the least to do next.
    if (Thread() == (task_.kind == TaskKind::kWholeFront ? kThreads - 1 : 0))
      AddAndRelease(counter, count);
  }

 private:
  __device__ __forceinline__ Real* result() const { return SharedMemory<Real>(); }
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
  const Task& task_;
  Real* norms_;
  AsideSums<Real>& aside_;
  int num_squared_ = 0;
  WarpSums<Real> sums_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_BLOCK_WORKER_CUH_
