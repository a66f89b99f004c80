// A tile in the registers of a thread block of four warps, and strips of tiles in shared memory.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_SUMS_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_SUMS_CUH_

#include "internal/cholesky/multifrontal/tables.h"
#include "internal/device/launch.cuh"

namespace occator::internal::multifrontal {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;
// A warp has as many rows as a strip has columns.
static_assert(kTile == kWarps * kStrip);
// Between columns in shared memory. The operands of a product then lie in different banks.
inline constexpr int kPitch = kTile + 4;
inline constexpr int kStripSize = kStrip * kPitch;

// An asynchronous copy takes 1.5 times as long unless both of its ends start on a memory sector.
extern __shared__ __align__(128) double2 shared_memory[];

template <typename Real>
__device__ __forceinline__ Real* SharedMemory() {
  return reinterpret_cast<Real*>(shared_memory);
}

// threadIdx.x. The compiler would work out all that depends on it once, ahead of the loop over the
// tasks, and then lack the registers to keep it.
__device__ __forceinline__ unsigned Thread() {
  unsigned index = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index < kThreads);
  return index;
}
__device__ __forceinline__ int Lane() { return Thread() % kWarpSize; }
__device__ __forceinline__ int Warp() { return Thread() / kWarpSize; }
__device__ __forceinline__ int WarpRow() { return Warp() * kStrip; }

template <typename Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real first;
  Real second;
};

// Lanes share a block of 16 x 16 as the tensor cores want it: for g = lane / 4 and t = lane % 4, a
// lane has rows g and g + 8, and columns 2t, 2t + 1, 2t + 8 and 2t + 9.
inline constexpr int kLaneColumns = 4;
__device__ __forceinline__ int LaneRow(int half) { return WarpRow() + Lane() / 4 + 8 * half; }
__device__ __forceinline__ int LaneColumn(int n) { return n / 2 * 8 + n % 2 + Lane() % 4 * 2; }

template <typename Real>
constexpr bool kOnTensorCores =
#if __CUDA_ARCH__ >= 800
    sizeof(Real) == sizeof(double);
#else
    false;
#endif

// On the tensor cores, for a block of 16 x 8 sums and 4 · kSteps terms.
template <int kSteps>
__device__ __forceinline__ void MultiplyAndAdd(double (&sums)[4], const double (&a)[2 * kSteps],
                                               const double (&b)[kSteps]) {
#if __CUDA_ARCH__ >= 900
  if constexpr (kSteps == 4) {
    asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, "
        "{%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]), "d"(a[7]),
          "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
  } else if constexpr (kSteps == 2) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
  } else {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(b[0]));
  }
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int i = 0; i < 2 * kSteps; ++i) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
        : "d"(a[i]), "d"(b[i / 2]));
  }
#endif
}

// The left operand of products: this warp's rows of a strip, of which `depth` columns count.
template <typename Real>
struct LeftStrip {
  __device__ __forceinline__ explicit LeftStrip(const Real* strip, int depth = kStrip)
      : rows(strip + LaneRow(0)), depth(depth) {
    if constexpr (kOnTensorCores<Real>) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int k = Lane() % 4 + i / 2 * 4;
        negated[i] = depth >= kStrip || k < depth ? -rows[k * kPitch + i % 2 * 8] : 0;
      }
    }
  }

  const Real* rows;
  int depth;
  Real negated[8];
};

// This warp's rows of one strip.
template <typename Real>
class alignas(16) StripSums {
 public:
  __device__ __forceinline__ Real& operator()(int half, int n) {
    return sums_[n / 2][2 * half + n % 2];
  }

  // Calls visit(sum, row in the tile, column in the strip) for this lane's sums.
  template <typename Visit>
  __device__ __forceinline__ void ForEach(const Visit& visit) {
#pragma unroll
    for (int n = 0; n < kLaneColumns; ++n) {
      visit((*this)(0, n), LaneRow(0), LaneColumn(n));
      visit((*this)(1, n), LaneRow(1), LaneColumn(n));
    }
  }
  __device__ __forceinline__ void Read(const Real* strip) {
    ForEach([&](Real& sum, int i, int j) { sum = strip[j * kPitch + i]; });
  }
  __device__ __forceinline__ void Write(Real* strip) {
    ForEach([&](Real sum, int i, int j) { strip[j * kPitch + i] = sum; });
  }

  __device__ __forceinline__ void Add(const StripSums& other, Real sign) {
#pragma unroll
    for (int n = 0; n < 8; ++n) sums_[n / 4][n % 4] += sign * other.sums_[n / 4][n % 4];
  }

  // Subtracts a bᵀ, for a block b of 16 x 16.
  __device__ __forceinline__ void Subtract(const LeftStrip<Real>& a, const Real* b, int pitch) {
    if constexpr (kOnTensorCores<Real>) {
      b += Lane() % 4 * pitch + Lane() / 4;
      double right[2][4];
#pragma unroll
      for (int i = 0; i < 8; ++i) right[i / 4][i % 4] = b[i % 4 * 4 * pitch + i / 4 * 8];
      MultiplyAndAdd(sums_[0], a.negated, right[0]);
      MultiplyAndAdd(sums_[1], a.negated, right[1]);
    } else {
#pragma unroll 4
      for (int k = 0; k < min(a.depth, kStrip); ++k) {
        const Real left[2] = {a.rows[k * kPitch], a.rows[k * kPitch + 8]};
#pragma unroll
        for (int n = 0; n < kLaneColumns; ++n) {
          const Real right = b[k * pitch + LaneColumn(n)];
          (*this)(0, n) -= left[0] * right;
          (*this)(1, n) -= left[1] * right;
        }
      }
    }
  }

  // The left or the right 8 columns.
  __device__ __forceinline__ void WriteSide(Real* strip, int side) {
    Real* corner = strip + (8 * side + LaneColumn(0)) * kPitch + LaneRow(0);
#pragma unroll
    for (int n = 0; n < 4; ++n) corner[n % 2 * kPitch + n / 2 * 8] = sums_[side][n];
  }
  // Subtracts from the right side a bᵀ, for the left side of a strip a, and a block b of 8 x 8.
  __device__ __forceinline__ void SubtractLeftSide(const Real* a, const Real* b, int pitch) {
    a += LaneRow(0);
    if constexpr (kOnTensorCores<Real>) {
      a += Lane() % 4 * kPitch;
      b += Lane() % 4 * pitch + Lane() / 4;
      MultiplyAndAdd(sums_[1], {-a[0], -a[8], -a[4 * kPitch], -a[4 * kPitch + 8]},
                     {b[0], b[4 * pitch]});
    } else {
      b += LaneColumn(0);
#pragma unroll
      for (int k = 0; k < 8; ++k) {
#pragma unroll
        for (int n = 0; n < 4; ++n) sums_[1][n] -= a[k * kPitch + n / 2 * 8] * b[k * pitch + n % 2];
      }
    }
  }

 private:
  Real sums_[2][4];
};

// This warp's rows of a tile.
template <typename Real>
struct WarpSums {
  // Calls visit(sums, index) for the strips [first, end).
  template <typename Visit>
  __device__ __forceinline__ void ForStrips(int first, int end, const Visit& visit) {
#pragma unroll
    for (int s = 0; s < kWarps; ++s) {
      if (s >= first && s < end) visit(strips[s], s);
    }
  }
  __device__ __forceinline__ void Read(const Real* tile, int first, int end) {
    ForStrips(first, end, [&](StripSums<Real>& sums, int s) { sums.Read(tile + s * kStripSize); });
  }
  __device__ __forceinline__ void Write(Real* tile, int end) {
    ForStrips(0, end, [&](StripSums<Real>& sums, int s) { sums.Write(tile + s * kStripSize); });
  }
  __device__ __forceinline__ void Clear() {
    ForStrips(0, kWarps, [](StripSums<Real>& sums, int) {
      sums.ForEach([](Real& sum, int, int) { sum = 0; });
    });
  }
  // Subtracts a bᵀ, for a strip b, from the strips [first, end).
  __device__ __forceinline__ void Subtract(const LeftStrip<Real>& a, const Real* b, int first,
                                           int end) {
    ForStrips(first, end,
              [&](StripSums<Real>& sums, int s) { sums.Subtract(a, b + s * kStrip, kPitch); });
  }

  StripSums<Real> strips[kWarps];
};

// The sums of two tiles, which wait in the thread's local memory while others have its registers.
template <typename Real>
class AsideSums {
 public:
  __device__ __forceinline__ StripSums<Real>& operator()(int place, int strip) {
    // With an index that it knows, the compiler would try to keep them in registers.
    asm volatile("" : "+r"(place));
    return strips_[place][strip];
  }

 private:
  StripSums<Real> strips_[2][kWarps];
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_SUMS_CUH_
