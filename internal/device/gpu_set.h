// What stands behind NumGpus, GetDevice and DeviceOf: CUDA's GPUs, or those of a test.

#ifndef OCCATOR_INTERNAL_DEVICE_GPU_SET_H_
#define OCCATOR_INTERNAL_DEVICE_GPU_SET_H_

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "internal/device/device.h"

namespace occator::internal {

class GpuSet {
 public:
  virtual ~GpuSet() = default;

  virtual int Count() = 0;
  // The reason for a count of 0.
  virtual std::string WhyNone() = 0;
  virtual int Current() = 0;
  // The id is below Count().
  virtual Device& Get(int id) = 0;
  virtual int DeviceOf(const void* address) = 0;
  virtual void ReleaseCachedMemory() noexcept {}

  // What `test` returned the first time that it was called for this ordered pair.
  bool PassesPeerTest(int sender, int receiver, const std::function<bool()>& test);

 private:
  std::mutex peer_mutex_;
  std::map<std::pair<int, int>, bool> peer_results_;
};

GpuSet& Gpus();

// Puts a test's GPUs in the place of CUDA's, or with null puts CUDA's back. Returns the earlier
// replacement.
GpuSet* ReplaceGpus(GpuSet* replacement);

// Defined only in a build with CUDA.
GpuSet& CudaGpus();

Device& HostDevice();

[[noreturn]] void FailToAllocate(int device, int64_t bytes, int64_t free_bytes);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_GPU_SET_H_
