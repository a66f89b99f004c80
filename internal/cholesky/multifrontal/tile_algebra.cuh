// Cholesky factorization and substitution on a tile. A lane takes one row through the 16 columns of
// a strip, and the tensor cores have applied the earlier strips to it. Meanwhile the tile waits in
// shared memory, which leaves the registers to these serial steps.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_ALGEBRA_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_ALGEBRA_CUH_

#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/tile_sums.cuh"

namespace occator::internal::multifrontal {

// The lower triangle of a tile in shared memory: each strip from its diagonal block down.
template <typename Real>
struct Triangle {
  static constexpr int kSize = kStrip * (3 * kPitch - 2 * kStrip);

  __device__ __forceinline__ static int pitch(int strip) {
    return strip + 1 < kWarps ? kPitch - strip * kStrip : kStrip;
  }
  // Where row 0 of its first column would be.
  __device__ __forceinline__ Real* origin(int strip) const {
    return data + kStrip * (strip * kPitch - strip * (strip - 1) / 2 * kStrip - strip);
  }

  Real* data;
};

// Without the library's branch for subnormal numbers, which as pivots count as zero.
__device__ __forceinline__ double ReciprocalRoot(double x) {
  double guess = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x * guess, guess, 1);
  return fma(fma(error, 0.375, 0.5), guess * error, guess);
}
__device__ __forceinline__ float ReciprocalRoot(float x) { return rsqrtf(x); }

// Loads the entries of a column of 16 from `first` on.
template <typename Real>
__device__ __forceinline__ void LoadColumn(const Real* from, int first, Real (&column)[kStrip]) {
#pragma unroll
  for (int j = 0; j < kStrip; j += 2) {
    if (j + 1 < first) continue;
    const auto pair = *reinterpret_cast<const Pair<Real>*>(from + j);
    column[j] = pair.first;
    column[j + 1] = pair.second;
  }
}

// Each lane eliminates `depth` columns of the row at `from` into the one at `to`. The first 16
// lanes have the diagonal block, and their rows `to` make up `block`.
template <typename Real>
__device__ __forceinline__ void EliminateStrip(const Real* from, Real* to, const Real* block,
                                               int depth) {
  Real row[kStrip];
#pragma unroll
  for (int j = 0; j < kStrip; ++j) row[j] = from[j * kPitch];
  // Every lane works out the next pivot from two entries that were sent a step ahead, and applies
  // the rest of a column a step late. So the chain from pivot to pivot never waits for a load.
  Real reciprocal = ReciprocalRoot(__shfl_sync(kWholeWarp, row[0], 0));
  Real below = __shfl_sync(kWholeWarp, row[0], 1);
  Real next = __shfl_sync(kWholeWarp, row[1], 1);
  Real column[kStrip];
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    if (k % 4 == 0 && k >= depth) break;
    row[k] *= reciprocal;
    if (k < depth) to[k * kPitch] = Lane() == k ? reciprocal : row[k];
    if (k + 1 == kStrip) break;
    below *= reciprocal;
    reciprocal = ReciprocalRoot(next - below * below);
#pragma unroll
    for (int j = k + 1; j < kStrip && k > 0; ++j) row[j] -= row[k - 1] * column[j];
    row[k + 1] -= row[k] * below;
    if (k + 2 == kStrip) continue;
    below = __shfl_sync(kWholeWarp, row[k + 1], k + 2);
    next = __shfl_sync(kWholeWarp, row[k + 2] - row[k] * row[k], k + 2);
    __syncwarp();
    LoadColumn(block + k * kPitch, k + 2, column);
  }
}

// Eliminates the first `width` of `height` columns in place. Each warp repeats the diagonal block
// of a strip beside its own rows, so none waits for another. `scratch` holds two strips.
// The warp with the diagonal block has no more to do afterwards, and calls done(first column).
template <typename Real, typename Done>
__device__ __forceinline__ void FactorizeTile(Real* tile, int width, int height, Real* scratch,
                                              const Done& done) {
#pragma unroll 1
  for (int first = 0; first < width; first += kStrip) {
    Real* strip = tile + first * kPitch;
    const bool takes_part = WarpRow() >= first && WarpRow() < height;
    if (takes_part) {
      StripSums<Real> sums;
      sums.Read(strip);
#pragma unroll 1
      for (const Real* left = tile; left < strip; left += kStripSize) {
        sums.Subtract(LeftStrip<Real>(left), left + first, kPitch);
      }
      sums.Write(scratch);
    }
    __syncthreads();
    if (takes_part) {
      Real* own = strip + WarpRow();
      Real* spare = scratch + kStripSize + WarpRow();
      Real* block = WarpRow() == first ? own : spare;
      Real* others = WarpRow() == first ? spare : own;
      const bool in_block = Lane() < kStrip;
      const int i = Lane() % kStrip;
      EliminateStrip(scratch + (in_block ? first : WarpRow()) + i, (in_block ? block : others) + i,
                     block, width - first);
    } else if (WarpRow() == first - kStrip) {
      done(WarpRow());
    }
    __syncthreads();
  }
  if (Warp() == (width - 1) / kStrip) done(WarpRow());
}

// Takes a row through 8 columns, whose diagonal block of L is at `block`.
template <typename Real>
__device__ __forceinline__ void Substitute(Real* own, const Real* block, int pitch) {
  constexpr int kColumns = kStrip / 2;
  Real row[kColumns];
  Pair<Real> columns[kColumns][kColumns / 2];
#pragma unroll
  for (int k = 0; k < kColumns; ++k) {
    row[k] = own[k * kPitch];
#pragma unroll
    for (int j = k / 2; j < kColumns / 2; ++j) {
      columns[k][j] = reinterpret_cast<const Pair<Real>*>(block + k * pitch)[j];
    }
  }
#pragma unroll
  for (int k = 0; k < kColumns; ++k) {
    const auto entry = [&](int j) {
      return j % 2 == 0 ? columns[k][j / 2].first : columns[k][j / 2].second;
    };
    row[k] *= entry(k);
#pragma unroll
    for (int j = k + 1; j < kColumns; ++j) row[j] -= row[k] * entry(j);
  }
#pragma unroll
  for (int k = 0; k < kColumns; ++k) own[k * kPitch] = row[k];
}

// Strip s of tile = tile L⁻ᵀ, in this warp's rows, for an L of that width. It substitutes:
// multiplying by an inverse would lose the digits that an ill-conditioned matrix needs to stay
// definite.
template <typename Real>
__device__ __forceinline__ void SolveStrip(Real* tile, Triangle<Real> lower, int s, int width) {
  constexpr int kSide = kStrip / 2;
  Real* strip = tile + s * kStripSize;
  StripSums<Real> sums;
  sums.Read(strip);
#pragma unroll 1
  for (int left = 0; left < s; ++left) {
    sums.Subtract(LeftStrip<Real>(tile + left * kStripSize), lower.origin(left) + s * kStrip,
                  lower.pitch(left));
  }
  const int pitch = lower.pitch(s);
  const Real* block = lower.origin(s) + s * kStrip;
  Real* own = strip + WarpRow() + Lane();
  sums.WriteSide(strip, 0);
#pragma unroll 1
  for (int side = 0;; ++side, own += kSide * kPitch, block += kSide * (pitch + 1)) {
    __syncwarp();
    if (Lane() < kStrip) Substitute(own, block, pitch);
    __syncwarp();
    if (side > 0 || s * kStrip + kSide >= width) return;
    sums.SubtractLeftSide(strip, block + kSide, pitch);
    sums.WriteSide(strip, 1);
  }
}
// Called by one warp, for a tile with the reciprocals of L's diagonal.
template <typename Tile>
__device__ __forceinline__ void RecordTilePivots(const Tile& tile, int width, int first_column,
                                                 PivotRecord* pivots) {
  double sum = 0;
#pragma unroll 1
  for (int j = Lane(); j < width; j += kWarpSize) {
    const double logarithm = -log(static_cast<double>(tile(j, j)));
    if (isfinite(logarithm)) {
      sum += logarithm;
    } else {
      pivots->AddFailure(first_column + j);
    }
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(kWholeWarp, sum, distance);
  }
  if (Lane() == 0) pivots->AddLogarithms(sum);
}

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_ALGEBRA_CUH_
