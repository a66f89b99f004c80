#include "internal/device/context.h"

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/device/gpu_set.h"

namespace occator {
namespace internal {

Queue QueueOf(const Context& context) {
  return {GetDevice(context.device()), context.stream(), ResolveNumThreads(context.num_threads())};
}

void RequireOnDevice(const void* array, int device, const char* name) {
  Require(array != nullptr, name, " is null");
  const int holder = DeviceOf(array);
  if (holder == device) return;
  Fail(StatusCode::kInvalidInput, name, " is on ", DeviceName(holder), ", and must be on ",
       DeviceName(device));
}

}  // namespace internal

Status Context::Synchronize() const {
  return internal::CatchAsStatus([&] { internal::QueueOf(*this).Synchronize(); });
}

Status ListDevices(std::vector<DeviceInfo>* devices, std::string* why_no_gpu) {
  return internal::CatchAsStatus([&] {
    internal::Require(devices != nullptr, "the list of devices is null");
    const int num_gpus = internal::NumGpus();
    devices->clear();
    for (int id = kHost; id < num_gpus; ++id) {
      const internal::DeviceProperties& device = internal::GetDevice(id).properties();
      devices->push_back({id, device.name, device.total_bytes, device.compute_capability});
    }
    if (why_no_gpu != nullptr) *why_no_gpu = num_gpus == 0 ? internal::Gpus().WhyNone() : "";
  });
}

void ReleaseCachedMemory() { internal::Gpus().ReleaseCachedMemory(); }

}  // namespace occator
