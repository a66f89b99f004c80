#ifndef OCCATOR_INTERNAL_PRIMITIVES_REDUCE_CUH_
#define OCCATOR_INTERNAL_PRIMITIVES_REDUCE_CUH_

#include <algorithm>

#include "internal/device/launch.cuh"
#include "internal/primitives/lanes.cuh"
#include "internal/primitives/reduce.h"

namespace occator::internal {

template <typename Body>
__global__ void __launch_bounds__(kBlockThreads)
    ReduceKernel(int64_t count, Body body, PartialSums* partial) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  if (!body.Begin()) return;

  double sums[Body::kNumSums] = {};
  const int64_t stride = int64_t{gridDim.x} * kBlockThreads;
  for (int64_t i = blockIdx.x * kBlockThreads + threadIdx.x; i < count; i += stride) body(i, sums);
  for (double& sum : sums) sum = SumOverLanes(sum, kBlockThreads);

  // Whichever block is last adds up all the parts, in their own order.
  bool is_last = false;
  if (threadIdx.x == 0) {
    for (int s = 0; s < Body::kNumSums; ++s) partial->sums[s][blockIdx.x] = sums[s];
    __threadfence();
    is_last = atomicInc(&partial->finished_parts, gridDim.x - 1) == gridDim.x - 1;
    if (is_last) __threadfence();
  }
  if (__syncthreads_or(is_last) == 0) return;
  for (int s = 0; s < Body::kNumSums; ++s) {
    sums[s] = 0;
#pragma unroll
    for (int first = 0; first < PartialSums::kMaxParts; first += kBlockThreads) {
      const int part = first + threadIdx.x;
      if (part < gridDim.x) sums[s] += __ldcg(&partial->sums[s][part]);
    }
  }
  for (double& sum : sums) sum = SumOverLanes(sum, kBlockThreads);
  if (threadIdx.x == 0) body.Finish(sums);
}

template <typename Body>
void LaunchReduce(const CudaQueue& queue, int64_t count, const Body& body, PartialSums* partial) {
  const auto blocks = static_cast<unsigned>(
      std::clamp<int64_t>(DivideUp(count, kBlockThreads), 1, PartialSums::kMaxParts));
  Launch(queue, {blocks, kBlockThreads, 0, /*overlap=*/true}, ReduceKernel<Body>, count, body,
         partial);
}

#define OCCATOR_REDUCE_ON_CUDA(...) \
  template void LaunchReduce(const CudaQueue&, int64_t, const __VA_ARGS__&, PartialSums*)

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_REDUCE_CUH_
