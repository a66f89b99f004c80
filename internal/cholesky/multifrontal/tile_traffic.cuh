// Moves tiles between global memory, shared memory and registers. Each function issues many loads
// before it uses one, since a task spends most of its life waiting for them.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_

#include <cuda_pipeline.h>

#include <climits>

#include "internal/cholesky/multifrontal/tile_algebra.cuh"
#include "internal/cholesky/multifrontal/tile_worker.h"

namespace occator::internal::multifrontal {

__device__ __forceinline__ int LoadAcquire(const int* counter) {
  int count = 0;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

__device__ __forceinline__ void AddAndRelease(int* counter, int count = 1) {
  asm volatile("red.release.gpu.global.add.s32 [%0], %1;" : : "l"(counter), "r"(count) : "memory");
}

__device__ __forceinline__ void Prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

__device__ __forceinline__ unsigned SharedAddress(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Starts to copy two entries to shared memory, or zeros if they are not `wanted`.
template <typename Real>
__device__ __forceinline__ void StartCopy(unsigned to, const Real* from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  const int bytes = wanted ? sizeof(Pair<Real>) : 0;
  if constexpr (sizeof(Real) == sizeof(double)) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(from), "r"(bytes)
                 : "memory");
  }
#else
  *static_cast<Pair<Real>*>(__cvta_shared_to_generic(to)) =
      wanted ? *reinterpret_cast<const Pair<Real>*>(from) : Pair<Real>{};
#endif
}

// Copies a rectangle strip by strip, in pairs. The copies start on a memory sector where the stride
// allows, so the rectangle lands up to 3 rows down.
template <typename Real>
class StripFetcher {
 public:
  __device__ __forceinline__ StripFetcher(const Rectangle<Real>& from, Real* to)
      : stride_(from.stride * kWarps) {
    const int alignment = from.stride % 4 == 0 ? 4 : 2;
    shift_ = reinterpret_cast<uintptr_t>(from.data) / sizeof(Real) & (alignment - 1);
    int row = 2 * Lane();
    next_ = &from(-shift_, Warp());
    next_ += row;
    to_ = SharedAddress(to + Warp() * kPitch + row);
    has_rows_ = row < from.rows + shift_;
    // The first lanes also take the pairs past row 63 of the warp's columns.
    const int last_row = kTile + Lane() % 2 * 2;
    last_column_ = Lane() < 2 * kStrip / kWarps && last_row < from.rows + shift_
                       ? Lane() / 2 * kWarps
                       : INT_MAX;
    last_from_ = Lane() / 2 * stride_ + last_row - row;
    last_to_ = (Lane() / 2 * kWarps * kPitch + last_row - row) * sizeof(Real);
    // Keeps the compiler from working out the address again for each strip.
    asm("" : "+r"(to_));
  }

  __device__ __forceinline__ int shift() const { return shift_; }

  // Starts on the next strip, `offset` entries into the target. Columns from `depth` on become
  // zero.
  __device__ __forceinline__ void Fetch(int offset, int depth) {
    const unsigned to = to_ + offset * sizeof(Real);
    depth -= Warp();
    if (last_column_ != INT_MAX) StartCopy(to + last_to_, next_ + last_from_, last_column_ < depth);
#pragma unroll
    for (int j = 0; j < kStrip; j += kWarps, next_ += stride_) {
      if (has_rows_) StartCopy(to + j * kPitch * sizeof(Real), next_, j < depth);
    }
  }

 private:
  int stride_;
  int shift_;
  const Real* next_;
  unsigned to_;
  bool has_rows_;
  int last_column_;
  int last_from_;
  int last_to_;
};

// The same for up to kRows rows, kDepth columns at a time. It takes more instructions and fewer
// registers.
template <typename Real, int kRows, int kDepth>
class OperandFetcher {
 public:
  __device__ __forceinline__ OperandFetcher(const Rectangle<Real>& from, Real* to)
      : stride_(from.stride), column_(Warp()) {
    const int alignment = from.stride % 4 == 0 ? 4 : 2;
    shift_ = reinterpret_cast<uintptr_t>(from.data) / sizeof(Real) & (alignment - 1);
    const int row = 2 * Lane();
    next_ = &from(row - shift_, column_);
    to_ = SharedAddress(to + column_ * kToPitch + row);
    rows_left_ = from.rows + shift_ - row;
    // Keeps the compiler from working these out again for each part.
    asm("" : "+r"(to_), "+r"(rows_left_));
  }

  __device__ __forceinline__ int shift() const { return shift_; }

  // Starts on the next part, `offset` entries into the target. Columns from `depth` on become zero.
  __device__ __forceinline__ void Fetch(int offset, int depth) {
    const unsigned to = to_ + offset * sizeof(Real);
#pragma unroll
    for (int j = 0; j < kDepth; j += kWarps, next_ += int64_t{stride_} * kWarps) {
#pragma unroll
      for (int i = 0; i <= kRows; i += 2 * kWarpSize) {
        if (i >= rows_left_) continue;
        StartCopy(to + (j * kToPitch + i) * sizeof(Real), next_ + i, j + column_ < depth);
      }
    }
  }

 private:
  static constexpr int kToPitch = kRows + kPitch - kTile;

  int stride_;
  int column_;
  int shift_;
  const Real* next_;
  unsigned to_;
  int rows_left_;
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
      StartCopy(SharedAddress(target + j * to.pitch(s)), source + j * from.stride,
                column + j < from.columns);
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
