// How the warps of the dataflow kernel copy M, and pass values to each other.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_TRAFFIC_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_TRAFFIC_CUH_

#include <cuda_pipeline.h>

#include <type_traits>

#include "internal/cholesky/sweeps/cache_policy.cuh"
#include "internal/cholesky/sweeps/dataflow.h"
#include "internal/cholesky/sweeps/sweep.h"
#include "internal/device/launch.cuh"

namespace occator::internal::dataflow {

template <typename T>
using Pair = std::conditional_t<std::is_same_v<T, float>, float2, double2>;

template <typename T>
__device__ __forceinline__ Pair<T> PairAt(const T* first) {
  return *reinterpret_cast<const Pair<T>*>(first);
}

__device__ __forceinline__ unsigned SharedAddress(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// The functions that end in If are single predicated instructions. Written in C++, each would get a
// branch of its own.
//
// Of two entries, to shared memory.
template <typename T>
__device__ __forceinline__ void StartCopyIf(unsigned wanted, unsigned to, const T* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == sizeof(double)) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p cp.async.cg.shared.global.L2::cache_hint [%1], "
        "[%2], 16, %3; }"
        :
        : "r"(wanted), "r"(to), "l"(from), "l"(CachePolicy(0))
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p cp.async.ca.shared.global.L2::cache_hint [%1], "
        "[%2], 8, %3; }"
        :
        : "r"(wanted), "r"(to), "l"(from), "l"(CachePolicy(0))
        : "memory");
  }
#else
  if (wanted != 0) *static_cast<Pair<T>*>(__cvta_shared_to_generic(to)) = PairAt(from);
#endif
}

// table[index], or `otherwise` unless it is `wanted`.
__device__ __forceinline__ int LookUpIf(unsigned wanted, const int* table, int index,
                                        int otherwise) {
  asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.s32 %0, [%2]; }"
      : "+r"(otherwise)
      : "r"(wanted), "l"(table + index));
  return otherwise;
}

// Also makes the lanes' other stores to shared memory visible to the warp.
__device__ __forceinline__ void FinishCopies() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncwarp();
}

// A barrier for `count` warps. Number 0 is that of the whole block.
__device__ __forceinline__ void SynchronizeWarps(int number, int count) {
  asm volatile("bar.sync %0, %1;" : : "r"(number), "r"(count * kWarpSize) : "memory");
}

// The sign, the exponent and the leading bits of the mantissa decide.
__device__ __forceinline__ bool IsPending(double value) { return __double2hiint(value) == -1; }
__device__ __forceinline__ bool IsPending(float value) { return __float_as_int(value) == -1; }

// Reads work[row] past the L1 cache.
__device__ __forceinline__ void ReadIf(unsigned wanted, const double* work, int row,
                                       double* value) {
  asm volatile(
      "{ .reg .pred p; .reg .u64 a; setp.ne.u32 p, %1, 0; mad.wide.s32 a, %3, 8, %2;"
      "@p ld.relaxed.gpu.global.f64 %0, [a]; }"
      : "+d"(*value)
      : "r"(wanted), "l"(work), "r"(row)
      : "memory");
}
__device__ __forceinline__ void ReadIf(unsigned wanted, const float* work, int row, float* value) {
  asm volatile(
      "{ .reg .pred p; .reg .u64 a; setp.ne.u32 p, %1, 0; mad.wide.s32 a, %3, 4, %2;"
      "@p ld.relaxed.gpu.global.f32 %0, [a]; }"
      : "+f"(*value)
      : "r"(wanted), "l"(work), "r"(row)
      : "memory");
}

// A NaN in b can have any bits, and arithmetic hands them on. So one that would read as pending is
// replaced by another.
__device__ __forceinline__ void Publish(double value, double* to) {
  if (IsPending(value)) value = NAN;
  asm volatile("st.relaxed.gpu.global.f64 [%0], %1;" : : "l"(to), "d"(value) : "memory");
}
__device__ __forceinline__ void Publish(float value, float* to) {
  if (IsPending(value)) value = NAN;
  asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" : : "l"(to), "f"(value) : "memory");
}

// Reads those work rows once they are there, and 0 for kNoRow. The whole warp calls it.
template <typename T, int kCount>
__device__ __forceinline__ void Await(const Rounds<T>& rounds, const int (&rows)[kCount],
                                      T (&values)[kCount]) {
#pragma unroll
  for (int n = 0; n < kCount; ++n) {
    values[n] = 0;
    ReadIf(rows[n] != kNoRow, rounds.work, rows[n], &values[n]);
  }
  while (true) {
    bool any = false;
#pragma unroll
    for (int n = 0; n < kCount; ++n) any = any || IsPending(values[n]);
    if (!__any_sync(kWholeWarp, any)) return;
    int missing = kNoRow;
#pragma unroll
    for (int n = 0; n < kCount; ++n) {
      if (IsPending(values[n]) && rows[n] < rounds.end_of_awaited) missing = rows[n];
    }
    const unsigned lanes = __ballot_sync(kWholeWarp, missing != kNoRow);
    if (lanes == 0) return;
    // Thousands of warps wait at a time, so each watches only one row, and not all the same.
    const int turn = blockIdx.x % kWarpSize;
    const int lane = __ffs(__funnelshift_r(lanes, lanes, turn)) - 1 + turn;
    const int watched = __shfl_sync(kWholeWarp, missing, lane);
    for (T value = Pending<T>(); IsPending(value);) ReadIf(1, rounds.work, watched, &value);
    __syncwarp();
#pragma unroll
    for (int n = 0; n < kCount; ++n) ReadIf(IsPending(values[n]), rounds.work, rows[n], &values[n]);
  }
}

}  // namespace occator::internal::dataflow

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_TRAFFIC_CUH_
