#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WARP_OF_PIVOTS_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WARP_OF_PIVOTS_CUH_

#include "internal/cholesky/multifrontal/tile_traffic.cuh"
#include "internal/cholesky/storage/growth.h"

namespace occator::internal::multifrontal {

// The PivotGroup of growth.h on a GPU. All lanes make each call, and those without a pivot keep the
// default norms.
template <typename Real>
struct WarpOfPivots {
  static_assert(kGrowthGroup == kWarpSize);

  template <typename Of>
  __device__ __forceinline__ Real Max(const Of& of) const {
    Real largest = of(own);
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      largest = fmax(largest, __shfl_xor_sync(kWholeWarp, largest, distance));
    }
    return largest;
  }
  template <typename Of>
  __device__ __forceinline__ Real Sum(const Of& of) const {
    Real sum = of(own);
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
