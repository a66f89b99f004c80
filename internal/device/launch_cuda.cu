#include <atomic>
#include <vector>

#include "internal/device/gpu_set.h"
#include "internal/device/launch.cuh"

namespace occator::internal {
namespace {

// Compiled for the same architectures as every other kernel.
__global__ void ProbeKernel() {}

bool SupportsOverlap(Device& device) {
  // Graphs keep the overlap between their kernels since CUDA 12.3.
  constexpr int kFirstVersion = 12030;
  const ScopedDevice current(device);
  int driver_version = 0;
  CheckCuda(cudaDriverGetVersion(&driver_version), "asking for the driver's version");
  if (CUDART_VERSION < kFirstVersion || driver_version < kFirstVersion) return false;
  // Code that the driver compiled from older PTX has no WaitForPreviousKernel in it.
  return LoadProbeKernel() >= 90;
}

}  // namespace

int LoadProbeKernel() {
  cudaFuncAttributes attributes = {};
  CheckCuda(cudaFuncGetAttributes(&attributes, ProbeKernel), "loading the kernels");
  return attributes.ptxVersion;
}

bool CanOverlapLaunches(const Device& device) {
  enum Answer : char { kUnknown, kNo, kYes };
  static auto& answers = *new std::vector<std::atomic<Answer>>(CudaGpus().Count());
  std::atomic<Answer>& answer = answers[device.id()];
  if (answer == kUnknown) answer = SupportsOverlap(CudaGpus().Get(device.id())) ? kYes : kNo;
  return answer == kYes;
}

}  // namespace occator::internal
