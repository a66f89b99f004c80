// Dense algebra on tiles in shared memory, for a thread block of four warps.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_ALGEBRA_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_ALGEBRA_CUH_

#include "internal/cholesky/multifrontal/tables.h"
#include "internal/device/launch.cuh"

namespace occator::internal::multifrontal {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;
// The columns that are eliminated in registers, or fetched for a product, at a time.
inline constexpr int kStrip = 16;
static_assert(kTile == kWarps * kStrip);

__device__ __forceinline__ int Lane() { return threadIdx.x % kWarpSize; }
__device__ __forceinline__ int Warp() { return threadIdx.x / kWarpSize; }

extern __shared__ double2 shared_memory[];

// By columns, with groups of four rows shuffled so that the operands of a product lie in
// different banks.
template <typename Real>
struct SharedTile {
  __device__ __forceinline__ Real& operator()(int row, int column) const {
    return reinterpret_cast<Real*>(
        shared_memory)[offset + column * kTile + (row ^ (column & 3) * 4)];
  }
  // From a column that is a multiple of four.
  __device__ __forceinline__ SharedTile From(int column) const { return {offset + column * kTile}; }

  int offset;
};

template <typename Real>
struct TransposedTile {
  __device__ __forceinline__ Real& operator()(int row, int column) const {
    return tile(first_column + column, row);
  }

  SharedTile<Real> tile;
  int first_column;
};

// One warp's sums of a bᵀ, in 16 x 8 pieces that are spread over its lanes as the tensor cores
// want them: a lane has rows g and g + 8 and columns 2t and 2t + 1, for g = lane / 4, t = lane % 4.
template <typename Real, int kRows, int kColumns>
class WarpSums {
 public:
  // Calls visit(sum, row, column) for this lane's sums.
  template <typename Visit>
  __device__ __forceinline__ void ForEach(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) {
#pragma unroll
        for (int e = 0; e < 4; ++e) {
          visit(sums_[i][j][e], 16 * i + Lane() / 4 + e / 2 * 8, 8 * j + Lane() % 4 * 2 + e % 2);
        }
      }
    }
  }

  __device__ __forceinline__ void Clear() {
    ForEach([](Real& sum, int, int) { sum = 0; });
  }

  // Over the first `depth` columns of a strip of a and of b. Later columns may hold anything.
  template <typename Tile>
  __device__ __forceinline__ void AddStrip(SharedTile<Real> a, int a_row, Tile b, int b_row,
                                           int depth) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(Real) == sizeof(double)) {
      AddOnTensorCores(a, a_row + Lane() / 4, b, b_row + Lane() / 4, depth);
    } else
#endif
    {
#pragma unroll 4
      for (int k = 0; k < min(depth, kStrip); ++k) {
        ForEach([&](Real& sum, int i, int j) { sum += a(a_row + i, k) * b(b_row + j, k); });
      }
    }
  }

 private:
  static constexpr int kDown = kRows / 16;
  static constexpr int kAcross = kColumns / 8;

  template <typename Tile>
  __device__ __forceinline__ void AddOnTensorCores(SharedTile<Real> a, int a_row, Tile b, int b_row,
                                                   int depth) {
#pragma unroll
    for (int step = 0; step < kStrip; step += 4) {
      const int k = step + Lane() % 4;
      double left[2 * kDown];
#pragma unroll
      for (int i = 0; i < 2 * kDown; ++i) left[i] = k < depth ? a(a_row + 8 * i, k) : 0;
#pragma unroll
      for (int j = 0; j < kAcross; ++j) {
        const double right = k < depth ? b(b_row + 8 * j, k) : 0;
#pragma unroll
        for (int i = 0; i < kDown; ++i) Multiply(sums_[i][j], left[2 * i], left[2 * i + 1], right);
      }
    }
  }

  __device__ __forceinline__ static void Multiply(double (&sums)[4], double top, double bottom,
                                                  double right) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(top), "d"(bottom), "d"(right));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
          : "d"(half == 0 ? top : bottom), "d"(right));
    }
#endif
  }

  Real sums_[kDown][kAcross][4];
};

// In this warp's rows of x, subtracts what the strip that starts at `first` adds to the later
// columns before `end`.
template <typename Real>
__device__ __forceinline__ void UpdateLaterStrips(SharedTile<Real> x, SharedTile<Real> lower,
                                                  int first, int depth, int end) {
  const int row = Warp() * kStrip;
  WarpSums<Real, kStrip, kStrip> sums[kWarps - 1];
#pragma unroll
  for (int n = 0; n < kWarps - 1; ++n) {
    const int column = first + (n + 1) * kStrip;
    if (column >= end) break;
    sums[n].ForEach([&](Real& sum, int i, int j) { sum = -x.From(column)(row + i, j); });
    sums[n].AddStrip(x.From(first), row, lower.From(first), column, depth);
  }
#pragma unroll
  for (int n = 0; n < kWarps - 1; ++n) {
    const int column = first + (n + 1) * kStrip;
    if (column >= end) break;
    sums[n].ForEach([&](Real sum, int i, int j) { x.From(column)(row + i, j) = -sum; });
  }
}

// The first 16 lanes hold the rows of a diagonal block, and the others rows below it.
template <typename Real>
__device__ __forceinline__ void EliminateStrip(Real (&row)[kStrip], int depth) {
  Real pivot = __shfl_sync(kWholeWarp, row[0], 0);
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    if (k >= depth) break;
    const Real reciprocal = rsqrt(pivot);
    const Real factor = row[k] * reciprocal;
    row[k] = Lane() == k ? reciprocal : factor;
    // The lane of the next pivot needs nothing from the others, which shortens the serial chain.
    if (k + 1 < kStrip) pivot = __shfl_sync(kWholeWarp, row[k + 1] - factor * factor, k + 1);
#pragma unroll
    for (int j = k + 1; j < kStrip; ++j) row[j] -= factor * __shfl_sync(kWholeWarp, factor, j);
  }
}

// Eliminates the first `width` of `height` columns, and leaves the reciprocals of L's diagonal.
// Each warp repeats the diagonal block of a strip beside its own rows, so none waits for another.
// The block must be synchronized before, and is afterwards.
template <typename Real>
__device__ __noinline__ void EliminateColumns(SharedTile<Real> tile, int width, int height) {
  const int own = Warp() * kStrip;
  for (int first = 0; first < width; first += kStrip) {
    const SharedTile<Real> strip = tile.From(first);
    const bool on_diagonal = Lane() < kStrip;
    const int i = (on_diagonal ? first : own) + Lane() % kStrip;
    const bool is_below = own > first && own < height;
    Real row[kStrip];
    const auto store = [&] {
#pragma unroll
      for (int j = 0; j < kStrip; ++j) strip(i, j) = row[j];
    };
    if (is_below || own == first) {
#pragma unroll
      for (int j = 0; j < kStrip; ++j) row[j] = strip(i, j);
      EliminateStrip(row, width - first);
      if (is_below && !on_diagonal) store();
    }
    __syncthreads();
    if (own == first && on_diagonal) store();
    if (is_below) UpdateLaterStrips(tile, tile, first, width - first, own + kStrip);
    __syncthreads();
  }
}

// x = x L⁻ᵀ in this warp's rows. It substitutes: multiplying by an inverse would lose the digits
// that an ill-conditioned matrix needs to stay definite.
template <typename Real>
__device__ __noinline__ void DivideForward(SharedTile<Real> x, SharedTile<Real> lower, int width) {
  const int i = Warp() * kStrip + Lane();
  for (int first = 0; first < width; first += kStrip) {
    if (Lane() < kStrip) {
      const SharedTile<Real> block = {lower.From(first).offset + first};
      Real row[kStrip];
#pragma unroll
      for (int j = 0; j < kStrip; ++j) row[j] = x.From(first)(i, j);
#pragma unroll
      for (int k = 0; k < kStrip; ++k) {
        row[k] *= block(k, k);
#pragma unroll
        for (int j = k + 1; j < kStrip; ++j) row[j] -= row[k] * block(j, k);
      }
#pragma unroll
      for (int j = 0; j < kStrip; ++j) x.From(first)(i, j) = row[j];
    }
    __syncwarp();
    UpdateLaterStrips(x, lower, first, kStrip, width);
    __syncwarp();
  }
}

// x = x L⁻¹ in this warp's rows.
template <typename Real>
__device__ __noinline__ void DivideBackward(SharedTile<Real> x, SharedTile<Real> lower, int width) {
  const int own = Warp() * kStrip;
  for (int first = (width - 1) / kStrip * kStrip; first >= 0; first -= kStrip) {
    const int depth = width - first;
    if (Lane() < kStrip) {
      const SharedTile<Real> block = {lower.From(first).offset + first};
      Real row[kStrip];
#pragma unroll
      for (int j = 0; j < kStrip; ++j) row[j] = x.From(first)(own + Lane(), j);
#pragma unroll
      for (int k = kStrip - 1; k >= 0; --k) {
        if (k >= depth) continue;
        row[k] *= block(k, k);
#pragma unroll
        for (int j = k - 1; j >= 0; --j) row[j] -= row[k] * block(k, j);
      }
#pragma unroll
      for (int j = 0; j < kStrip; ++j) x.From(first)(own + Lane(), j) = row[j];
    }
    __syncwarp();
    for (int column = first - kStrip; column >= 0; column -= kStrip) {
      WarpSums<Real, kStrip, kStrip> sums;
      sums.ForEach([&](Real& sum, int i, int j) { sum = -x.From(column)(own + i, j); });
      sums.AddStrip(x.From(first), own, TransposedTile<Real>{lower, first}, column, depth);
      sums.ForEach([&](Real sum, int i, int j) { x.From(column)(own + i, j) = -sum; });
    }
    __syncwarp();
  }
}

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_ALGEBRA_CUH_
