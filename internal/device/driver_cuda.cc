#include "internal/device/driver_cuda.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>

#include "internal/base/error.h"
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
  static const auto& functions = *new Functions;
  return functions;
}

[[noreturn]] void FailInDriver(CUresult result, StatusCode code, const std::string& action) {
  const char* reason = nullptr;
  Driver().error_string(result, &reason);
  Fail(result == CUDA_ERROR_OUT_OF_MEMORY ? StatusCode::kOutOfMemory : code, "CUDA failed while ",
       action, ": ", reason != nullptr ? reason : "unknown error");
}

uint64_t CountOfLibraryLoads() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, size_t /*size*/, void* result) {
        *static_cast<uint64_t*>(result) = first->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace

bool IsLoaded() {
  static std::atomic<bool> loaded = false;
  static std::atomic<uint64_t> loads_when_absent = 0;
  if (loaded) return true;
  // A dlopen that finds nothing searches the disk, which takes longer than a small solve.
  const uint64_t loads = CountOfLibraryLoads();
  if (loads == loads_when_absent) return false;
  if (dlopen(kDriverFile, RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
    loads_when_absent = loads;
    return false;
  }
  loaded = true;
  return true;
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
