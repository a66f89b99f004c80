// Assembles, factorizes and inverts a small front with one warp, in shared memory. A thread block
// would spend most of its time on such a front waiting, so four warps take four fronts instead.
//
// It takes a group of eight columns at a time. The tensor cores apply the other groups to it, and
// then each lane takes a row or two through its columns.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SMALL_FRONT_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SMALL_FRONT_CUH_

#include "internal/cholesky/multifrontal/growth_meter.h"
#include "internal/cholesky/multifrontal/packed_front.cuh"
#include "internal/cholesky/multifrontal/tile_traffic.cuh"
#include "internal/cholesky/multifrontal/warp_of_pivots.cuh"

namespace occator::internal::multifrontal {

template <typename Real>
class SmallFront {
 public:
  static constexpr int kMostPivots = kSmallFront;
  // The entries of shared memory that it takes.
  static constexpr int kSize = PackedFront<Real>::kSize + 3 * kSmallFront;

  __device__ SmallFront(const ShareData<Real>& data, const Front& front, Real* memory)
      : tiles_{data, front},
        width_(front.shape.width),
        height_(front.shape.height),
        matrix_(memory, height_) {}

  __device__ __forceinline__ void Run(const Task& task) {
    __builtin_assume(tiles_.shape().is_one_tile());
    const ShareData<Real>& data = tiles_.data;
    Contribution own = {};
    const int num_children = task.contributions.end - task.contributions.begin;
    if (Lane() < num_children) own = data.contributions[task.contributions.begin + Lane()];
    SetEntries(task.runs);
    WaitForPreviousKernel();
    while (own.count > 0 && LoadAcquire(data.counters + own.counter) < own.count) {
    }
    __syncwarp();
#pragma unroll 1
    for (int child = 0; child < num_children; ++child) {
      AddUpdate(data.At(__shfl_sync(kWholeWarp, own.first, child)),
                __shfl_sync(kWholeWarp, own.rows, child));
    }

    const Meter meter(tiles_, *this);
    if (meter.IsWanted()) {
      // The squared norm of a row of L11 is its entry on the front's diagonal.
      for (int j = Lane(); j < width_; j += kWarpSize) meter.HeldScales()[j] = matrix_(j, j);
    }
#pragma unroll 1
    for (int first = 0; first < width_; first += kGroup) {
      if (first > 0) SubtractEarlierGroups(first);
      height_ - first > kWarpSize ? Eliminate<2>(first) : Eliminate<1>(first);
    }
    StoreUpdate();
    if (Lane() == 0 && tiles_.front.num_finishing > 0) AddAndRelease(tiles_.Finished());
    RecordTilePivots(matrix_, width_, tiles_.front.first_column, data.pivots);
    const bool is_measured = meter.IsWanted() && MeasureFactor(meter);
    __syncwarp();

#pragma unroll 1
    for (int first = (width_ - 1) & -kGroup; first >= 0; first -= kGroup) {
      if (first + kGroup < width_) AddLaterGroups(first);
      Invert(first);
    }
    if (is_measured) MeasureInverse(meter);
  }

  __device__ __forceinline__ Real* norms() const { return matrix_.data + PackedFront<Real>::kSize; }
  template <typename Factor>
  __device__ __forceinline__ float Product(int count, const Factor& factor) const {
    return ProductOverWarp(count, factor);
  }

 private:
  using Meter = GrowthMeter<Real, SmallFront>;
  static constexpr int kGroup = PackedFront<Real>::kGroup;

  __device__ __forceinline__ void SetEntries(IndexRange runs) {
    const ShareData<Real>& data = tiles_.data;
    const auto run_at = [&](int index) { return index < runs.end ? data.runs[index] : EntryRun{}; };
    EntryRun next = run_at(runs.begin + Lane());
    for (int k = Lane(); k < matrix_.size() / 2; k += kWarpSize) {
      reinterpret_cast<Pair<Real>*>(matrix_.data)[k] = {0, 0};
    }
    __syncwarp();
#pragma unroll 1
    for (int index = runs.begin + Lane(); next.length > 0;) {
      const EntryRun run = next;
      next = run_at(index += kWarpSize);
      double loaded[EntryRun::kLongest];
#pragma unroll
      for (int k = 0; k < EntryRun::kLongest; ++k) {
        loaded[k] = LoadIf(k < run.length, data.values + run.source + k);
      }
#pragma unroll
      for (int k = 0; k < EntryRun::kLongest; ++k) {
        if (k >= run.length) break;
        const unsigned position = run.position + k * run.step;
        matrix_(position % kTile, position / kTile) = static_cast<Real>(loaded[k]);
      }
    }
  }

  // Adds a whole update matrix, whose rows and columns are the set bits of `rows`. Its entries are
  // dealt to the lanes as they lie in memory.
  __device__ __forceinline__ void AddUpdate(const Real* update, uint64_t rows) {
    constexpr int kAtOnce = 4;
    // For each of its rows: that row of the front, and the offset of that column.
    auto* const places = reinterpret_cast<short2*>(norms());
#pragma unroll
    for (int i = Lane(); i < kTile; i += kWarpSize) {
      if ((rows >> i & 1) == 0) continue;
      places[__popcll(rows & ~(~uint64_t{0} << i))] = make_short2(i, matrix_.offset(i));
    }
    __syncwarp();
    const int size = __popcll(rows);
    const int count = size * (size + 1) / 2;
    Real next[kAtOnce];
    const auto load = [&](int first) {
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        next[k] = LoadIf(first + k * kWarpSize < count, update + first + k * kWarpSize);
      }
    };
    load(Lane());
#pragma unroll 1
    for (int first = Lane(); first < count; first += kAtOnce * kWarpSize) {
      Real* targets[kAtOnce];
      Real sums[kAtOnce];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        // Counted from the end, column n has n + 1 entries, and starts at n (n + 1) / 2.
        const int back = max(count - 1 - first - k * kWarpSize, 0);
        const float square = 2 * back + 0.75F;
        const int n = static_cast<int>(square * rsqrtf(square) - 0.5F);
        const int row = size - 1 - (back - n * (n + 1) / 2);
        targets[k] = matrix_.data + places[size - 1 - n].y + places[row].x;
        sums[k] = first + k * kWarpSize < count ? *targets[k] + next[k] : 0;
      }
      load(first + kAtOnce * kWarpSize);
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        if (first + k * kWarpSize < count) *targets[k] = sums[k];
      }
    }
    __syncwarp();
  }

  // Returns false if the front needs no more measuring.
  __device__ __forceinline__ bool MeasureFactor(const Meter& meter) const {
#pragma unroll 1
    for (int i = Lane(); i < height_ && meter.FindsEqualTerms(width_); i += kWarpSize) {
      meter.CountEqualTerms(matrix_, i, min(i, width_), /*is_below=*/i >= width_);
    }
    __syncwarp();
    if (meter.IsHarmless(matrix_)) return false;
#pragma unroll 1
    for (int j = Lane(); j < width_; j += kWarpSize) {
      const Real* column = &matrix_(j, j);
      const Real scale = meter.HeldScales()[j];
      meter.HeldRoots()[j] = scale * ReciprocalRoot(scale);
      meter.HeldColumns()[j] =
          1 / (column[0] * column[0]) +
          SumOfSquares<Real>(height_ - j - 1, [&](int i) { return column[i + 1]; });
    }
    return true;
  }

  __device__ __forceinline__ void MeasureInverse(const Meter& meter) const {
    const Real* const roots = meter.HeldRoots();
#pragma unroll 1
    for (int first = 0; first < width_; first += kWarpSize) {
      const int i = first + Lane();
      WarpOfPivots<Real> group;
      if (i < width_) {
        group.own = {RowNorms::Of(i + 1, [&](int j) { return matrix_(i, j) * roots[j]; }), i + 1,
                     meter.HeldColumns()[i], meter.HeldScales()[i]};
      }
      __syncwarp();
      meter.Record(group);
    }
  }

  // Adds L(row.., :depth) L(column.., :depth)ᵀ.
  __device__ __forceinline__ void AddProductOfRows(int row, int column, int depth,
                                                   BlockSums<Real>& sums) const {
    const Real* group = matrix_.data;
#pragma unroll 1
    for (int pitch = matrix_.rows; depth > 0; depth -= kGroup, pitch -= kGroup) {
      sums.Add(group + row, pitch, group + column, pitch, 1, depth);
      group += kGroup * (pitch - 1);
    }
  }

  __device__ __forceinline__ void SubtractEarlierGroups(int first) {
    __builtin_assume(first % kGroup == 0);
    Real* const group = &matrix_(0, first);
    const int pitch = matrix_.pitch(first);
#pragma unroll 1
    for (int row = first; row < height_; row += kStrip) {
      BlockSums<Real> sums;
      sums.ForEach(row, 0, [&](Real& sum, int i, int c) { sum = -group[c * pitch + i]; });
      AddProductOfRows(row, first, first, sums);
      __syncwarp();
      sums.ForEach(row, 0, [&](Real sum, int i, int c) {
        if (i < height_ && first + c < width_) group[c * pitch + i] = -sum;
      });
      __syncwarp();
    }
  }

  // Makes the group's pivot columns into those of L. From their diagonal down, a lane has rows
  // `lane` and `lane + 32`.
  template <int kRows>
  __device__ __forceinline__ void Eliminate(int first) {
    const int lane = Lane();
    const int pitch = matrix_.pitch(first);
    const int depth = width_ - first;
    Real* column = &matrix_(first, first);
    Real sums[kRows][kGroup];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int c = 0; c < kGroup; ++c) sums[r][c] = column[c * pitch + lane + r * kWarpSize];
    }
    Real pivot = __shfl_sync(kWholeWarp, sums[0][0], 0);
#pragma unroll
    for (int c = 0; c < kGroup; ++c, column += pitch) {
      if (c % 4 == 0 && c >= depth) break;
      const Real reciprocal = ReciprocalRoot(pivot);
      __syncwarp();
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        sums[r][c] *= reciprocal;
        const int i = lane + r * kWarpSize;
        const Real entry = r > 0 || i > c ? sums[r][c] : i == c ? reciprocal : 0;
        if (c < depth && first + i < height_) column[i] = entry;
      }
      if (c + 1 == kGroup) break;
      // The next pivot does not wait for the entries of other rows.
      pivot = __shfl_sync(kWholeWarp, sums[0][c + 1] - sums[0][c] * sums[0][c], c + 1);
      __syncwarp();
#pragma unroll
      for (int k = (c + 1) & ~1; k < kGroup; k += 2) {
        const auto factors = *reinterpret_cast<const Pair<Real>*>(column + k);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          if (k > c) sums[r][k] -= sums[r][c] * factors.first;
          sums[r][k + 1] -= sums[r][c] * factors.second;
        }
      }
    }
    __syncwarp();
  }

  __device__ __forceinline__ void StoreUpdate() const {
    const int size = height_ - width_;
    Real* const update = tiles_.data.At(tiles_.front.update) - width_;
#pragma unroll 1
    for (int column = width_; column < height_; column += kGroup) {
#pragma unroll 1
      for (int row = column; row < height_; row += kStrip) {
        BlockSums<Real> sums;
        sums.ForEach(row, column,
                     [&](Real& sum, int i, int j) { sum = -matrix_(i, min(j, height_ - 1)); });
        AddProductOfRows(row, column, width_, sums);
        sums.ForEach(row, column, [&](Real sum, int i, int j) {
          const int k = j - width_;
          StoreIf(j <= i && i < height_, update + (k * size - (k * (k + 1) >> 1) + i), -sum);
        });
      }
    }
    __syncwarp();
  }

  // Below the group's diagonal block, sets it to [0; L21] + M(:, later) L(later, group). Rows of M
  // end at the diagonal, so from the bottom up no step reads the part of L that an earlier one
  // overwrote.
  __device__ __forceinline__ void AddLaterGroups(int first) {
    Real* const group = &matrix_(0, first);
    const int pitch = matrix_.pitch(first);
    const int begin = first + kGroup;
#pragma unroll 1
    for (int row = begin + ((height_ - 1 - begin) & -kStrip); row >= begin; row -= kStrip) {
      BlockSums<Real> sums;
      sums.ForEach(row, 0, [&](Real& sum, int i, int c) {
        sum = i >= width_ && i < height_ ? group[c * pitch + i] : 0;
      });
      const Real* later = group + kGroup * (pitch - 1);
#pragma unroll 1
      for (int k = begin; k < min(width_, row + kStrip); k += kGroup) {
        sums.Add(later + row, matrix_.pitch(k), group + k, 1, pitch, width_ - k, k <= row);
        later += kGroup * (matrix_.pitch(k) - 1);
      }
      __syncwarp();
      sums.ForEach(row, 0, [&](Real sum, int i, int c) {
        if (i < height_) group[c * pitch + i] = sum;
      });
    }
    __syncwarp();
  }

  // Overwrites the group with its columns of M, as inversion_task.h describes, and stores them.
  __device__ __forceinline__ void Invert(int first) {
    Real* const group = &matrix_(0, first);
    const int pitch = matrix_.pitch(first);
    const int depth = min(width_ - first, kGroup);
    // The diagonal block by columns, with zeros for those that are not pivots.
    Real block[kGroup][kGroup];
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
#pragma unroll
      for (int k = c & ~1; k < kGroup; k += 2) {
        const auto* from = reinterpret_cast<const Pair<Real>*>(group + c * pitch + first + k);
        const Pair<Real> pair = k < depth ? *from : Pair<Real>{};
        block[c][k] = c < depth ? pair.first : 0;
        block[c][k + 1] = c < depth ? pair.second : 0;
      }
    }
    __syncwarp();
#pragma unroll 1
    for (int i = first + Lane(); i < height_; i += kWarpSize) {
      Real sums[kGroup];
#pragma unroll
      for (int c = 0; c < kGroup; ++c) {
        sums[c] = i == first + c ? 1 : 0;
        if (i >= first + depth) sums[c] = -group[c * pitch + i];
      }
#pragma unroll
      for (int c = kGroup - 1; c >= 0; --c) {
#pragma unroll
        for (int k = kGroup - 1; k > c; --k) sums[c] -= sums[k] * block[c][k];
        sums[c] *= block[c][c];
        group[c * pitch + i] = sums[c];
      }
      void* const factor = tiles_.data.factor;
      tiles_.RoundsFactor() ? StoreRow(sums, i, first, static_cast<float*>(factor))
                            : StoreRow(sums, i, first, static_cast<Real*>(factor));
    }
    __syncwarp();
  }

  template <typename T>
  __device__ __forceinline__ void StoreRow(const Real (&row)[kGroup], int i, int first,
                                           T* factor) const {
    const Front& front = tiles_.front;
    factor += front.inverse + (PackedColumnOffset(front.stride, first) + i);
    const int end = min(width_, (i | 1) + 1) - first;
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
      StoreIf(c < end, factor + PackedColumnOffset(front.stride - first, c),
              static_cast<T>(row[c]));
    }
  }

  const FrontTiles<Real> tiles_;
  const int width_;
  const int height_;
  const PackedFront<Real> matrix_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SMALL_FRONT_CUH_
