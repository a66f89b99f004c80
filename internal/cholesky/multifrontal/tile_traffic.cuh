// Moves tiles between global memory, shared memory and registers. Each function issues many loads
// before it uses one, since a task spends most of its life waiting for them.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_

#include <cuda_pipeline.h>

#include "internal/cholesky/multifrontal/tile_algebra.cuh"
#include "internal/cholesky/multifrontal/tile_worker.h"

namespace occator::internal::multifrontal {

// Starts to copy two entries to shared memory, or zeros if they are not `wanted`.
template <typename Real>
__device__ __forceinline__ void StartCopy(Real* to, const Real* from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  const auto target = static_cast<unsigned>(__cvta_generic_to_shared(to));
  const int bytes = wanted ? sizeof(Pair<Real>) : 0;
  if constexpr (sizeof(Real) == sizeof(double)) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(from),
                 "r"(bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(target), "l"(from), "r"(bytes)
                 : "memory");
  }
#else
  *reinterpret_cast<Pair<Real>*>(to) =
      wanted ? *reinterpret_cast<const Pair<Real>*>(from) : Pair<Real>{};
#endif
}

// Copies a rectangle strip by strip, in aligned pairs. Strides are even, so no pair leaves its
// column, but a rectangle that starts in an odd row lands one row down.
template <typename Real>
class StripFetcher {
 public:
  __device__ __forceinline__ explicit StripFetcher(const Rectangle<Real>& from)
      : shift_(reinterpret_cast<uintptr_t>(from.data) / sizeof(Real) % 2),
        rows_(from.rows + shift_),
        stride_(from.stride),
        next_(&from(2 * Lane() - shift_, Warp())) {}

  __device__ __forceinline__ int shift() const { return shift_; }

  // Starts on the next strip. Columns from `depth` on become zero.
  __device__ __forceinline__ void Fetch(Real* to, int depth) {
    to += Warp() * kPitch + 2 * Lane();
    if (2 * Lane() < rows_) {
#pragma unroll
      for (int j = 0; j < kStrip; j += kWarps) {
        StartCopy(to + j * kPitch, next_ + int64_t{j} * stride_, j < depth - Warp());
      }
    }
    if (rows_ > kTile && Lane() < kStrip / kWarps) {
      const int j = Lane() * kWarps;
      const int row = kTile - 2 * Lane();
      StartCopy(to + j * kPitch + row, next_ + int64_t{j} * stride_ + row, j < depth - Warp());
    }
    next_ += int64_t{kStrip} * stride_;
  }

 private:
  int shift_;
  int rows_;
  int stride_;
  const Real* next_;
};

// The strips [first, end) of a rectangle that starts in an even row.
template <typename Real>
__device__ __forceinline__ void FetchTriangle(const Rectangle<Real>& from, int first, int end,
                                              Triangle<Real> to) {
  const int row = 2 * Lane();
#pragma unroll 1
  for (int s = first; s < end && row >= s * kStrip && row < from.rows; ++s) {
    const int column = s * kStrip + Warp();
    const Real* source = &from(row, column);
    Real* target = to.origin(s) + Warp() * to.pitch(s) + row;
#pragma unroll
    for (int j = 0; j < kStrip; j += kWarps) {
      StartCopy(target + j * to.pitch(s), source + j * from.stride, column + j < from.columns);
    }
  }
  __pipeline_commit();
}

// *from or, without `wanted`, 0. Written in C++, each such load would wait for the one before.
__device__ __forceinline__ double LoadIf(unsigned wanted, const double* from) {
  double value = 0;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.f64 %0, [%2]; }"
               : "+d"(value)
               : "r"(wanted), "l"(from)
               : "memory");
  return value;
}
__device__ __forceinline__ float LoadIf(unsigned wanted, const float* from) {
  float value = 0;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.f32 %0, [%2]; }"
               : "+f"(value)
               : "r"(wanted), "l"(from)
               : "memory");
  return value;
}
// A predicated store. Written in C++, each would get a branch of its own.
__device__ __forceinline__ void StoreIf(unsigned wanted, double* to, double value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.f64 [%1], %2; }"
               :
               : "r"(wanted), "l"(to), "d"(value)
               : "memory");
}
__device__ __forceinline__ void StoreIf(unsigned wanted, float* to, float value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.f32 [%1], %2; }"
               :
               : "r"(wanted), "l"(to), "f"(value)
               : "memory");
}

template <typename Real>
__device__ __forceinline__ void SetEntries(EntryRun run, const double* values, Real* tile) {
  double loaded[EntryRun::kLongest];
#pragma unroll
  for (int i = 0; i < EntryRun::kLongest; ++i) {
    loaded[i] = LoadIf(i < run.length, values + run.source + i);
  }
  tile += run.position / kTile * kPitch + run.position % kTile;
  const int step = run.step == 1 ? 1 : kPitch;
#pragma unroll
  for (int i = 0; i < EntryRun::kLongest; ++i) {
    if (i < run.length) tile[i * step] = static_cast<Real>(loaded[i]);
  }
}

// Finds this lane's entries of a ScatteredBlock, in the left or the right 32 columns (a side) at a
// time.
template <typename Real>
class ScatteredAddresses {
 public:
  static constexpr int kColumns = 2 * kLaneColumns;

  __device__ __forceinline__ explicit ScatteredAddresses(const ScatteredBlock<Real>& matrix)
      : matrix_(matrix) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint64_t before = ~(~uint64_t{0} << LaneRow(half));
      rows_[half] = matrix.data + __popcll(matrix.rows & before);
      // Keeps the compiler from adding that again for each entry.
      asm("" : "+l"(rows_[half]));
      const uint64_t columns =
          matrix.is_diagonal ? matrix.columns & (2 * before + 1) : matrix.columns;
      columns_[half] = (matrix.rows & (before + 1)) != 0 ? columns >> LaneColumn(0) : 0;
    }
  }

  // Alike in all of a warp.
  __device__ __forceinline__ bool HasAny(int side) const {
    return __any_sync(kWholeWarp, Side(columns_[0] | columns_[1], side) & 0x03030303);
  }

  // Calls visit(half, n, is_there, entry) for the lane's nth column on that side.
  template <typename Visit>
  __device__ __forceinline__ void ForEach(int side, const Visit& visit) const {
    const int before = side > 0 ? __popc(Side(matrix_.columns, 0)) : 0;
    const int offset =
        matrix_.ColumnOffset(before + __popc(Side(matrix_.columns, side) & ~(~0U << Lane())));
    int offsets[kColumns];
#pragma unroll
    for (int n = 0; n < kColumns; ++n) offsets[n] = __shfl_sync(kWholeWarp, offset, LaneColumn(n));
#pragma unroll
    for (int n = 0; n < kColumns; ++n) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        visit(half, n, Side(columns_[half], side) & 1U << (n / 2 * 8 + n % 2),
              rows_[half] + offsets[n]);
      }
    }
  }

 private:
  __device__ __forceinline__ static unsigned Side(uint64_t bits, int side) {
    return static_cast<unsigned>(bits >> (side * kWarpSize));
  }

  const ScatteredBlock<Real>& matrix_;
  Real* rows_[2];
  // Those that the row has, from the lane's first column on.
  uint64_t columns_[2];
};

template <typename Real>
__device__ __forceinline__ void AddScattered(const ScatteredBlock<Real>& from, Real sign,
                                             WarpSums<Real>& sums) {
  if (static_cast<uint16_t>(from.rows >> WarpRow()) == 0) return;
  const ScatteredAddresses<Real> places(from);
  constexpr int kColumns = ScatteredAddresses<Real>::kColumns;
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    if (!places.HasAny(side)) continue;
    Real loaded[2][kColumns];
    places.ForEach(side, [&](int half, int n, unsigned is_there, const Real* entry) {
      loaded[half][n] = LoadIf(is_there, entry);
    });
#pragma unroll
    for (int n = 0; n < kColumns; ++n) {
      StripSums<Real>& strip = sums.strips[2 * side + n / kLaneColumns];
      strip(0, n % kLaneColumns) += sign * loaded[0][n];
      strip(1, n % kLaneColumns) += sign * loaded[1][n];
    }
  }
}

template <typename Real>
__device__ __forceinline__ void StoreScattered(WarpSums<Real>& sums,
                                               const ScatteredBlock<Real>& to) {
  const ScatteredAddresses<Real> places(to);
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    if (!places.HasAny(side)) continue;
    places.ForEach(side, [&](int half, int n, unsigned is_there, Real* entry) {
      StoreIf(is_there, entry, sums.strips[2 * side + n / kLaneColumns](half, n % kLaneColumns));
    });
  }
}

// Stores this warp's rows of the strip from column `first` on and, if that has rows, into
// `transposed`, whose rows are a whole tile's.
template <typename Real>
__device__ __forceinline__ void StoreStrip(const Real* tile, int first, const Rectangle<Real>& to,
                                           const Rectangle<Real>& transposed) {
  StripSums<Real> strip;
  strip.Read(tile + first * kPitch);
  Real* corner = &to(LaneRow(0), first + LaneColumn(0));
  const bool has_row[2] = {LaneRow(0) < to.rows, LaneRow(1) < to.rows};
#pragma unroll
  for (int n = 0; n < kLaneColumns; ++n) {
    Real* column = corner + (n / 2 * 8 + n % 2) * to.stride;
    const bool has_column = first + LaneColumn(n) < to.columns;
    StoreIf(has_row[0] && has_column, column, strip(0, n));
    StoreIf(has_row[1] && has_column, column + 8, strip(1, n));
  }
  if (transposed.rows == 0) return;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    Real* image = &transposed(transposed.rows - 1 - first - LaneColumn(0), LaneRow(half));
#pragma unroll
    for (int n = 0; n < kLaneColumns; ++n)
      StoreIf(has_row[half], image - (n / 2 * 8 + n % 2), strip(half, n));
  }
}

// Copies `count` entries, which lie `from_step` and `to_step` apart. It reads on to a multiple
// of 8.
template <typename Real, typename T>
__device__ __forceinline__ void StoreLine(const Real* from, int from_step, T* to, int to_step,
                                          int count) {
  constexpr int kAtOnce = 8;
#pragma unroll 1
  for (; count > 0; count -= kAtOnce, from += kAtOnce * from_step, to += kAtOnce * to_step) {
    Real loaded[kAtOnce];
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) loaded[n] = from[n * from_step];
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n)
      StoreIf(n < count, to + n * to_step, static_cast<T>(loaded[n]));
  }
}

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_
