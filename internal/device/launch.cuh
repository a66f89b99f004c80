// Every kernel is launched through this header.

#ifndef OCCATOR_INTERNAL_DEVICE_LAUNCH_CUH_
#define OCCATOR_INTERNAL_DEVICE_LAUNCH_CUH_

#include <cuda_runtime.h>

#include "internal/base/integers.h"
#include "internal/device/cuda_check.h"
#include "internal/device/for_each.h"
#include "internal/device/queue.h"

namespace occator::internal {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffff;

struct LaunchShape {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes = 0;
  // Lets the kernel start while the one before it still runs, where the GPU can. Every thread
  // must then call WaitForPreviousKernel() before it writes, or reads what may be new.
  bool overlap = false;
};

// Whether launches can overlap: the GPU, and the code that it runs, are for sm_90 or later.
bool CanOverlapLaunches(const Device& device);

__device__ inline void LetNextKernelStart() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void WaitForPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <typename... Parameters, typename... Arguments>
void Launch(const CudaQueue& queue, const LaunchShape& shape, void (*kernel)(Parameters...),
            const Arguments&... arguments) {
  cudaLaunchAttribute overlap = {};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const unsigned num_attributes = shape.overlap && CanOverlapLaunches(queue.device()) ? 1 : 0;
  const cudaLaunchConfig_t config = {shape.blocks,   shape.threads, shape.shared_bytes,
                                     queue.stream(), &overlap,      num_attributes};
  CheckCuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

template <typename Body>
__global__ void ForEachKernel(int64_t count, Body body) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) body(index);
}

template <typename Body>
void LaunchForEach(const CudaQueue& queue, int64_t count, const Body& body) {
  constexpr int kThreads = 256;
  const auto blocks = static_cast<unsigned>(DivideUp(count, kThreads));
  Launch(queue, {blocks, kThreads, 0, /*overlap=*/true}, ForEachKernel<Body>, count, body);
}

#define OCCATOR_FOR_EACH_ON_CUDA(...) \
  template void LaunchForEach(const CudaQueue&, int64_t, const __VA_ARGS__&)

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_LAUNCH_CUH_
