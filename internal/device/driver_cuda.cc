#include "internal/device/driver_cuda.h"

#include <cuda.h>
#include <link.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <string_view>

#include "internal/base/error.h"
#include "internal/base/lazy.h"
#include "internal/device/device.h"
#include "internal/device/shared_library.h"

namespace occator::internal::driver {
namespace {

constexpr const char* kDriverFile = "libcuda.so.1";

struct Functions {
  SharedLibrary library{kDriverFile};
  decltype(&cuGetErrorString) error_string = OCCATOR_FIND_FUNCTION(library, cuGetErrorString);
  decltype(&cuDeviceGet) get_device = OCCATOR_FIND_FUNCTION(library, cuDeviceGet);
  decltype(&cuDevicePrimaryCtxRetain) retain =
      OCCATOR_FIND_FUNCTION(library, cuDevicePrimaryCtxRetain);
  decltype(&cuCtxPushCurrent) push = OCCATOR_FIND_FUNCTION(library, cuCtxPushCurrent);
  decltype(&cuCtxPopCurrent) pop = OCCATOR_FIND_FUNCTION(library, cuCtxPopCurrent);
  decltype(&cuCtxGetDevice) current_device = OCCATOR_FIND_FUNCTION(library, cuCtxGetDevice);
  decltype(&cuPointerGetAttributes) pointer_attributes =
      OCCATOR_FIND_FUNCTION(library, cuPointerGetAttributes);
};

const Functions& Driver() {
  static Lazy<Functions> functions;
  return functions.Get();
}

[[noreturn]] void FailInDriver(CUresult result, StatusCode code, const std::string& action) {
  const char* reason = nullptr;
  Driver().error_string(result, &reason);
  Fail(result == CUDA_ERROR_OUT_OF_MEMORY ? StatusCode::kOutOfMemory : code, "CUDA failed while ",
       action, ": ", reason != nullptr ? reason : "unknown error");
}

// dl_iterate_phdr takes a lock that glibc does not free in the child of a fork, so forks wait.
std::mutex loader_mutex;

// Registered first and so run last, after the handlers that wait for other threads' calls to end.
[[gnu::constructor(101)]] void LockLoaderAroundForks() {
  const auto unlock = [] { loader_mutex.unlock(); };
  pthread_atfork([] { loader_mutex.lock(); }, unlock, unlock);
}

}  // namespace

// dlopen could tell too, but it searches the disk, and a fork in the middle of it leaves the child
// with a loader that crashes.
bool IsLoaded() {
  static std::atomic<bool> loaded = false;
  static uint64_t loads_at_last_search = 0;
  if (loaded) return true;
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* loads) {
    *static_cast<uint64_t*>(loads) = library->dlpi_adds;
    if (library->dlpi_adds == loads_at_last_search) return 1;
    const char* slash = std::strrchr(library->dlpi_name, '/');
    const std::string_view file = slash != nullptr ? slash + 1 : library->dlpi_name;
    if (file.rfind("libcuda.so", 0) == 0) loaded = true;
    return 0;
  };
  const std::lock_guard lock(loader_mutex);
  uint64_t loads = 0;
  dl_iterate_phdr(visit, &loads);
  loads_at_last_search = loads;
  return loaded;
}

CUctx_st* RetainPrimaryContext(int gpu) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUresult result = Driver().get_device(&device, gpu);
  if (result == CUDA_SUCCESS) result = Driver().retain(&context, device);
  if (result != CUDA_SUCCESS) {
    FailInDriver(result, StatusCode::kDeviceUnavailable, "starting " + DeviceName(gpu));
  }
  return context;
}

void PushContext(CUctx_st* context) {
  const CUresult result = Driver().push(context);
  if (result != CUDA_SUCCESS) FailInDriver(result, StatusCode::kDeviceFailure, "selecting a GPU");
}

void PopContext() noexcept {
  CUcontext popped = nullptr;
  Driver().pop(&popped);
}

int CurrentGpu() {
  CUdevice device = 0;
  return IsLoaded() && Driver().current_device(&device) == CUDA_SUCCESS ? device : 0;
}

int DeviceOf(const void* address) {
  if (!IsLoaded()) return kHost;
  unsigned type = 0;
  unsigned is_managed = 0;
  int gpu = kHost;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values = {&type, &is_managed, &gpu};
  // This fails if the driver has not been started, and then no GPU has any memory.
  const CUresult result = Driver().pointer_attributes(
      attributes.size(), attributes.data(), values.data(), reinterpret_cast<CUdeviceptr>(address));
  return result == CUDA_SUCCESS && (type == CU_MEMORYTYPE_DEVICE || is_managed != 0) ? gpu : kHost;
}

}  // namespace occator::internal::driver
