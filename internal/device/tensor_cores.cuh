#ifndef OCCATOR_INTERNAL_DEVICE_TENSOR_CORES_CUH_
#define OCCATOR_INTERNAL_DEVICE_TENSOR_CORES_CUH_

#include "internal/device/launch.cuh"

namespace occator::internal {

// C += A B by a whole warp, for A of 16 x 4 and B of 4 x 8. With g = lane / 4 and t = lane % 4, a
// lane has A(g, t), A(g + 8, t) and B(t, g), and of C the rows g and g + 8 in the columns
// 2t and 2t + 1.
__device__ __forceinline__ void MultiplyFragments(double (&c)[4], double top, double bottom,
                                                  double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(top), "d"(bottom), "d"(b));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(c[2 * half]), "+d"(c[2 * half + 1])
        : "d"(half == 0 ? top : bottom), "d"(b));
  }
#else
  // These cards multiply doubles so slowly that the shuffles hardly count.
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      c[i] += __shfl_sync(kWholeWarp, i < 2 ? top : bottom, lane / 4 * 4 + k) *
              __shfl_sync(kWholeWarp, b, (lane % 4 * 2 + i % 2) * 4 + k);
    }
  }
#endif
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_TENSOR_CORES_CUH_
