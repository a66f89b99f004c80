#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_CACHE_POLICY_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_CACHE_POLICY_CUH_

#include <cstdint>

namespace occator::internal {

// For loads of M, from sm_80 on. That fraction of it, chosen by address, stays in the L2 cache as
// other data does, and the rest is the first to go.
__device__ __forceinline__ uint64_t CachePolicy([[maybe_unused]] float kept) {
  uint64_t policy = 0;
#if __CUDA_ARCH__ >= 800
  if (kept > 0) {
    asm("createpolicy.fractional.L2::evict_normal.L2::evict_first.b64 %0, %1;"
        : "=l"(policy)
        : "f"(kept));
  } else {
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  }
#endif
  return policy;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_CACHE_POLICY_CUH_
