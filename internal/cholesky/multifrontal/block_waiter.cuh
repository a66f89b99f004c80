#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_BLOCK_WAITER_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_BLOCK_WAITER_CUH_

#include "internal/cholesky/multifrontal/tile_traffic.cuh"

namespace occator::internal::multifrontal {

// How a thread block waits for other tasks: see tile_worker.h.
//
// Blocks draw their tasks in order from a counter, and a task waits only for earlier ones. So what
// it waits for is running or done.
struct BlockWaiter {
  __device__ __forceinline__ static void AwaitEarlierLaunches() { WaitForPreviousKernel(); }

  __device__ __forceinline__ static void Await(const int* counter, int count) {
    while (LoadAcquire(counter) < count) {
    }
    __syncwarp();
  }

  // Polling by all of them would delay the tasks that advance the counters next to it.
  __device__ __forceinline__ static void AwaitLong(const int* counter, int count) {
    while (Thread() == 0 && LoadAcquire(counter) < count) __nanosleep(400);
    __syncthreads();
  }

  __device__ __forceinline__ static int AwaitAll(const int* a, const int* b, const int* c,
                                                 int done) {
    int ready = 0;
    while (Warp() == 0 && ready <= done) {
      const int count = LoadAcquire(Lane() == 0 ? a : Lane() == 1 ? b : c);
      ready = min(__shfl_sync(kWholeWarp, count, 0),
                  min(__shfl_sync(kWholeWarp, count, 1), __shfl_sync(kWholeWarp, count, 2)));
    }
    return done + __syncthreads_count(done + Lane() < ready);
  }
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_BLOCK_WAITER_CUH_
