#include "internal/device/device.h"

#include <atomic>

#include "internal/base/error.h"
#include "internal/base/host_memory.h"
#include "internal/base/lazy.h"
#include "internal/device/gpu_set.h"
#include "internal/device/queue.h"

namespace occator::internal {
namespace {

class NoGpus final : public GpuSet {
 public:
  int Count() override { return 0; }
  std::string WhyNone() override { return "Occator was built without CUDA"; }
  int Current() override { return 0; }
  Device& Get(int /*id*/) override { Fail(StatusCode::kDeviceUnavailable, WhyNone()); }
  int DeviceOf(const void* /*address*/) override { return kHost; }
};

std::atomic<GpuSet*> replaced_gpus = nullptr;

}  // namespace

bool GpuSet::PassesPeerTest(int sender, int receiver, const std::function<bool()>& test) {
  const std::lock_guard lock(peer_mutex_);
  const auto known = peer_results_.find({sender, receiver});
  if (known != peer_results_.end()) return known->second;
  const bool passes = test();
  peer_results_.emplace(std::pair(sender, receiver), passes);
  return passes;
}

GpuSet& Gpus() {
  if (GpuSet* replacement = replaced_gpus.load(std::memory_order_acquire)) return *replacement;
  if constexpr (kBuiltWithCuda) {
    return CudaGpus();
  } else {
    static Lazy<NoGpus> none;
    return none.Get();
  }
}

GpuSet* ReplaceGpus(GpuSet* replacement) { return replaced_gpus.exchange(replacement); }

void FailToAllocate(int device, int64_t bytes, int64_t free_bytes) {
  Fail(StatusCode::kOutOfMemory, "an allocation needs ", FormatBytes(bytes), " and ",
       DeviceName(device), " has ", DescribeFreeBytes(device, free_bytes));
}

int NumGpus() { return Gpus().Count(); }

int CurrentGpu() { return Gpus().Current(); }

Device& GetDevice(int id) {
  if (id == kHost) return HostDevice();
  if (id < 0) {
    Fail(StatusCode::kDeviceUnavailable, "there is no device ", id,
         "; GPUs count from 0, and the host is ", kHost);
  }
  GpuSet& gpus = Gpus();
  const int count = gpus.Count();
  if (id < count) return gpus.Get(id);
  Fail(StatusCode::kDeviceUnavailable, DeviceName(id), " is not available: ",
       count == 0 ? gpus.WhyNone() : Concat("the last GPU of this machine is ", count - 1));
}

int DeviceOf(const void* address) { return address == nullptr ? kHost : Gpus().DeviceOf(address); }

std::string DeviceName(int id) { return id == kHost ? "the host" : "GPU " + std::to_string(id); }

std::string DescribeFreeBytes(int id, int64_t free_bytes) {
  return FormatBytes(free_bytes) + " free" + (id == kHost ? HostMemoryLeft().under_limit : "");
}

}  // namespace occator::internal
