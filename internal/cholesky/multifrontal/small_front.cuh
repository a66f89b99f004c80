// Assembles, factorizes and inverts a small front with one warp, in shared memory. A thread block
// would spend most of its time on such a front waiting, so four warps take four fronts instead.
//
// It takes a group of four columns at a time. From their diagonal down, a lane has rows `lane` and
// `lane + 32`.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SMALL_FRONT_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SMALL_FRONT_CUH_

#include "internal/cholesky/multifrontal/growth_meter.h"
#include "internal/cholesky/multifrontal/tile_traffic.cuh"
#include "internal/cholesky/multifrontal/warp_of_pivots.cuh"

namespace occator::internal::multifrontal {

// A lower triangle by groups of four columns, each from its diagonal block down.
template <typename Real>
struct PackedFront {
  static constexpr int kGroup = 4;
  static constexpr int kSize = kSmallFront * (kSmallFront + kGroup) / 2;

  // Between the columns of the group that starts at `first`.
  __device__ __forceinline__ int pitch(int first) const { return rows - first; }
  // Of row 0 of that column, were it stored.
  __device__ __forceinline__ int offset(int column) const {
    const int first = column & -kGroup;
    return column * (rows - first) + first * (first + 2) / 2;
  }
  __device__ __forceinline__ Real& operator()(int row, int column) const {
    return data[offset(column) + row];
  }

  Real* data;
  // A multiple of kGroup.
  int rows;
};

template <typename Real>
class SmallFront {
 public:
  // The entries of shared memory that it takes.
  static constexpr int kSize = PackedFront<Real>::kSize + 3 * kSmallFront;

  __device__ SmallFront(const ShareData<Real>& data, const Front& front, Real* memory)
      : tiles_{data, front},
        width_(front.shape.width),
        height_(front.shape.height),
        matrix_{memory, RoundUp(height_, kGroup)} {}

  __device__ __forceinline__ void Run(const Task& task) {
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
      for (int j = Lane(); j < width_; j += kWarpSize) meter.Scales()[j] = matrix_(j, j);
    }
#pragma unroll 1
    for (int first = 0; first < height_; first += kGroup) {
      height_ - first > kWarpSize ? Eliminate<2>(first, meter) : Eliminate<1>(first, meter);
    }
    RecordTilePivots(matrix_, width_, tiles_.front.first_column, data.pivots);
    if (Lane() == 0 && tiles_.front.num_finishing > 0) AddAndRelease(tiles_.Finished());
    if (meter.IsWanted()) MeasureFactor(meter);

#pragma unroll 1
    for (int first = (width_ - 1) & -kGroup; first >= 0; first -= kGroup) {
      height_ - first > kWarpSize ? Invert<2>(first) : Invert<1>(first);
    }
    if (meter.IsWanted()) MeasureInverse(meter);
  }

  __device__ __forceinline__ Real* norms() const { return matrix_.data + PackedFront<Real>::kSize; }

 private:
  using Meter = GrowthMeter<Real, SmallFront>;
  static constexpr int kGroup = PackedFront<Real>::kGroup;

  __device__ __forceinline__ static void LoadGroup(const Real* from, Real (&to)[kGroup]) {
#pragma unroll
    for (int k = 0; k < kGroup; k += 2) {
      const auto pair = *reinterpret_cast<const Pair<Real>*>(from + k);
      to[k] = pair.first;
      to[k + 1] = pair.second;
    }
  }

  __device__ __forceinline__ void SetEntries(IndexRange runs) {
    const ShareData<Real>& data = tiles_.data;
    const auto run_at = [&](int index) { return index < runs.end ? data.runs[index] : EntryRun{}; };
    EntryRun next = run_at(runs.begin + Lane());
    for (int k = Lane(); k < matrix_.rows * (matrix_.rows + kGroup) / 4; k += kWarpSize) {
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

  __device__ __forceinline__ void MeasureFactor(const Meter& meter) const {
#pragma unroll 1
    for (int j = Lane(); j < width_; j += kWarpSize) {
      const Real* below = &matrix_(j + 1, j);
      meter.Scales()[j] *= ReciprocalRoot(meter.Scales()[j]);
      meter.Columns(0)[j] += SumOfSquares<Real>(height_ - j - 1, [&](int i) { return below[i]; });
    }
#pragma unroll 1
    for (int i = Lane(); i < height_ && meter.FindsEqualTerms(width_); i += kWarpSize) {
      meter.CountEqualTerms(matrix_, i, min(i, width_));
    }
  }

  __device__ __forceinline__ void MeasureInverse(const Meter& meter) const {
    const Real* const scales = meter.Scales();
#pragma unroll 1
    for (int first = 0; first < width_; first += kWarpSize) {
      const int i = first + Lane();
      WarpOfPivots<Real> group;
      if (i < width_) {
        group.own = {{}, i + 1, meter.Columns(0)[i], scales[i]};
        group.own.row.Add(i + 1, [&](int j) { return matrix_(i, j) * scales[j]; });
      }
      __syncwarp();
      meter.Record(group);
    }
  }

  // Makes the group of columns from `first` on into columns of L, or of the update matrix.
  template <int kRows>
  __device__ __forceinline__ void Eliminate(int first, const Meter& meter) {
    int rows[kRows];
    Real sums[kRows][kGroup];
    Real* const group = &matrix_(0, first);
    const int pitch = matrix_.pitch(first);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      rows[r] = min(first + Lane() + r * kWarpSize, matrix_.rows - 1);
#pragma unroll
      for (int c = 0; c < kGroup; ++c) sums[r][c] = group[c * pitch + rows[r]];
    }
    const Real* column = matrix_.data;
#pragma unroll 1
    for (int left = 0; left < min(first, width_); left += kGroup, column -= kGroup) {
#pragma unroll
      for (int k = 0; k < kGroup; ++k, column += matrix_.pitch(left)) {
        Real factors[kGroup];
        LoadGroup(column + first, factors);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          const Real entry = left + k < width_ ? column[rows[r]] : 0;
#pragma unroll
          for (int c = 0; c < kGroup; ++c) sums[r][c] -= entry * factors[c];
        }
      }
    }

#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
      if (first + c >= width_) break;
      Real block[kGroup];
#pragma unroll
      for (int k = c; k < kGroup; ++k) block[k] = __shfl_sync(kWholeWarp, sums[0][c], k);
      const Real reciprocal = ReciprocalRoot(block[c]);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        sums[r][c] *= reciprocal;
#pragma unroll
        for (int k = c + 1; k < kGroup; ++k) sums[r][k] -= sums[r][c] * (block[k] * reciprocal);
      }
      if (Lane() == c) meter.Columns(0)[first + c] = block[c];
      if (Lane() <= c) sums[0][c] = Lane() == c ? reciprocal : 0;
    }

    __syncwarp();
    const int size = height_ - width_;
    Real* const update = tiles_.data.At(tiles_.front.update);
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
      const int j = first + c - width_;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const int i = first + Lane() + r * kWarpSize;
        if (j < 0 && i < height_) group[c * pitch + i] = sums[r][c];
        StoreIf(j >= 0 && i >= first + c && i < height_,
                update + (j * size - j * (j + 1) / 2 + i - width_), sums[r][c]);
      }
    }
    __syncwarp();
  }

  // Overwrites the group of columns from `first` on with those of M, as inversion_task.h describes,
  // and stores them.
  template <int kRows>
  __device__ __forceinline__ void Invert(int first) {
    int rows[kRows];
    Real sums[kRows][kGroup];
    Real* const group = &matrix_(0, first);
    const int pitch = matrix_.pitch(first);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int i = rows[r] = first + Lane() + r * kWarpSize;
#pragma unroll
      for (int c = 0; c < kGroup; ++c) {
        sums[r][c] = i >= width_ && i < height_ ? -group[c * pitch + i] : Real(i == first + c);
        if (first + c >= width_) sums[r][c] = 0;
      }
    }
    const Real* column = &matrix_(0, first + kGroup);
#pragma unroll 1
    for (int right = first + kGroup; right < width_; right += kGroup, column -= kGroup) {
      Real entries[kRows][kGroup];
#pragma unroll
      for (int k = 0; k < kGroup; ++k, column += matrix_.pitch(right)) {
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          const bool is_there = rows[r] >= right && rows[r] < height_ && right + k < width_;
          entries[r][k] = is_there ? column[rows[r]] : 0;
        }
      }
#pragma unroll
      for (int c = 0; c < kGroup; ++c) {
        Real factors[kGroup];
        LoadGroup(group + c * pitch + right, factors);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
#pragma unroll
          for (int k = 0; k < kGroup; ++k) sums[r][c] -= entries[r][k] * factors[k];
        }
      }
    }
#pragma unroll
    for (int c = kGroup - 1; c >= 0; --c) {
      Real factors[kGroup];
      LoadGroup(group + c * pitch + first, factors);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int k = kGroup - 1; k > c; --k) sums[r][c] -= sums[r][k] * factors[k];
        if (first + c < width_) sums[r][c] *= factors[c];
      }
    }

    __syncwarp();
    const Front& front = tiles_.front;
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const int i = rows[r];
        if (i < height_) group[c * pitch + i] = sums[r][c];
        const bool is_stored = first + c < width_ && i >= first + (c & ~1) && i < front.stride;
        const int64_t index = front.inverse + (PackedColumnOffset(front.stride, first + c) + i);
        void* const factor = tiles_.data.factor;
        tiles_.RoundsFactor() ? StoreIf(is_stored, static_cast<float*>(factor) + index,
                                        static_cast<float>(sums[r][c]))
                              : StoreIf(is_stored, static_cast<Real*>(factor) + index, sums[r][c]);
      }
    }
    __syncwarp();
  }

  const FrontTiles<Real> tiles_;
  const int width_;
  const int height_;
  const PackedFront<Real> matrix_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SMALL_FRONT_CUH_
