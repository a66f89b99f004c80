#ifndef OCCATOR_INTERNAL_PRIMITIVES_LANES_CUH_
#define OCCATOR_INTERNAL_PRIMITIVES_LANES_CUH_

#include "internal/device/launch.cuh"
#include "internal/primitives/lanes.h"

namespace occator::internal {

// The sum over each aligned group of `lanes` threads, for the first of them. All the kBlockThreads
// threads of a block must call it, with the same power of two.
template <typename T>
__device__ T SumOverLanes(T value, int lanes) {
  for (int offset = min(lanes, kWarpSize) / 2; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, offset);
  }
  if (lanes <= kWarpSize) return value;

  __shared__ T warp_sums[kBlockThreads / kWarpSize];
  const int warp = threadIdx.x / kWarpSize;
  if (threadIdx.x % kWarpSize == 0) warp_sums[warp] = value;
  __syncthreads();
  if ((threadIdx.x & (lanes - 1)) == 0) {
    for (int other = 1; other < lanes / kWarpSize; ++other) value += warp_sums[warp + other];
  }
  __syncthreads();
  return value;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_LANES_CUH_
