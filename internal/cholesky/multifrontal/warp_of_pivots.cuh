#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WARP_OF_PIVOTS_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WARP_OF_PIVOTS_CUH_

#include "internal/cholesky/multifrontal/tile_traffic.cuh"
#include "internal/cholesky/storage/growth.h"

namespace occator::internal::multifrontal {

// The product of factor(k) for k in [0, count), at most two for each lane. All lanes get it.
template <typename Factor>
__device__ __forceinline__ float ProductOverWarp(int count, const Factor& factor) {
  float product = Lane() < count ? factor(Lane()) : 1;
  if (Lane() + kWarpSize < count) product *= factor(Lane() + kWarpSize);
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    product *= __shfl_xor_sync(kWholeWarp, product, distance);
  }
  return product;
}

// The PivotGroup of growth.h on a GPU. All lanes make each call, and those without a pivot keep the
// default norms.
template <typename Real>
struct WarpOfPivots {
  static_assert(kGrowthGroup == kWarpSize);

  template <typename Of>
  __device__ __forceinline__ auto Max(const Of& of) const {
    auto largest = of(own);
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      largest = fmax(largest, __shfl_xor_sync(kWholeWarp, largest, distance));
    }
    return largest;
  }
  template <typename Of>
  __device__ __forceinline__ float Sum(const Of& of) const {
    float sum = of(own);
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      sum += __shfl_xor_sync(kWholeWarp, sum, distance);
    }
    return sum;
  }
  template <typename Of>
  __device__ __forceinline__ bool Any(const Of& of) const {
    return __any_sync(kWholeWarp, of(own)) != 0;
  }
  __device__ __forceinline__ bool leads() const { return Lane() == 0; }

  PivotNorms<Real> own;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WARP_OF_PIVOTS_CUH_
