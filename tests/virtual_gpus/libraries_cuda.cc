// The functions of the driver and of cuBLAS, as the layer presents them. Occator looks them up at
// run time, so the layer wraps that lookup.

#include <cublas_v2.h>
#include <cuda.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <map>
#include <string>
#include <type_traits>

#include "tests/virtual_gpus/ledger.h"

namespace occator::test::virtual_gpus {
namespace {

// The real function that `Wrapper` stands in for.
template <auto Wrapper>
std::atomic<decltype(Wrapper)> real = nullptr;

// The address of an element is that GPU's context.
std::array<char, kCount> contexts;
std::atomic<CUcontext> real_context = nullptr;

CUresult GetDevice(CUdevice* device, int gpu) {
  *device = gpu;
  return CUDA_SUCCESS;
}

CUresult RetainContext(CUcontext* context, CUdevice gpu) {
  const CUresult result = real<RetainContext>.load()(context, 0);
  real_context = *context;
  *context = reinterpret_cast<CUcontext>(&contexts.at(Use(gpu)));
  return result;
}

CUresult PushContext(CUcontext context) {
  ChosenGpus().push_back(Use(static_cast<int>(reinterpret_cast<char*>(context) - contexts.data())));
  return real<PushContext>.load()(real_context);
}

CUresult PopContext(CUcontext* context) {
  ChosenGpus().pop_back();
  return real<PopContext>.load()(context);
}

CUresult GetCurrentDevice(CUdevice* gpu) {
  *gpu = CurrentGpu();
  return ChosenGpus().empty() ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

CUresult GetPointerAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                              CUdeviceptr address) {
  const CUresult result = real<GetPointerAttributes>.load()(count, attributes, values, address);
  const int owner = OwnerOf(reinterpret_cast<const void*>(address));
  for (unsigned i = 0; i < count && owner != kHost; ++i) {
    if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *static_cast<int*>(values[i]) = owner;
  }
  return result;
}

cublasStatus_t CreateHandle(cublasHandle_t* handle) {
  const cublasStatus_t status = real<CreateHandle>.load()(handle);
  if (status == CUBLAS_STATUS_SUCCESS) Own(*handle);
  return status;
}

cublasStatus_t DestroyHandle(cublasHandle_t handle) {
  CheckNotForeign(handle, "a cuBLAS handle");
  Disown(handle);
  return real<DestroyHandle>.load()(handle);
}

cublasStatus_t SetStream(cublasHandle_t handle, cudaStream_t stream) {
  CheckNotForeign(handle, "a cuBLAS handle");
  return real<SetStream>.load()(handle, Resolve(stream));
}

template <typename Argument>
void CheckOperand([[maybe_unused]] Argument argument) {
  if constexpr (std::is_pointer_v<Argument>) CheckNotForeign(argument, "a cuBLAS operand");
}

// No two of the routines have the same parameters.
template <typename... Arguments>
cublasStatus_t Routine(cublasHandle_t handle, Arguments... arguments) {
  CheckNotForeign(handle, "a cuBLAS handle");
  (CheckOperand(arguments), ...);
  return real<Routine<Arguments...>>.load()(handle, arguments...);
}

template <auto Wrapper>
void* StandIn(void* function) {
  real<Wrapper> = reinterpret_cast<decltype(Wrapper)>(function);
  return reinterpret_cast<void*>(Wrapper);
}

template <typename Signature>
struct RoutineOf;
template <typename... Arguments>
struct RoutineOf<cublasStatus_t(cublasHandle_t, Arguments...)> {
  static constexpr auto kStandIn = StandIn<Routine<Arguments...>>;
};

void* Unchanged(void* function) { return function; }

#define ROUTINE(name) \
  { #name, RoutineOf < decltype(name)> ::kStandIn }

void* Present(const std::string& name, void* function) {
  static const std::map<std::string, void* (*)(void*)> kStandIns = {
      {"cuGetErrorString", Unchanged},
      {"cuDeviceGet", StandIn<GetDevice>},
      {"cuDevicePrimaryCtxRetain", StandIn<RetainContext>},
      {"cuCtxPushCurrent_v2", StandIn<PushContext>},
      {"cuCtxPopCurrent_v2", StandIn<PopContext>},
      {"cuCtxGetDevice", StandIn<GetCurrentDevice>},
      {"cuPointerGetAttributes", StandIn<GetPointerAttributes>},
      {"cublasGetStatusString", Unchanged},
      {"cublasCreate_v2", StandIn<CreateHandle>},
      {"cublasDestroy_v2", StandIn<DestroyHandle>},
      {"cublasSetStream_v2", StandIn<SetStream>},
      ROUTINE(cublasSaxpy_v2_64),
      ROUTINE(cublasDaxpy_v2_64),
      ROUTINE(cublasSscal_v2_64),
      ROUTINE(cublasDscal_v2_64),
      ROUTINE(cublasSdot_v2_64),
      ROUTINE(cublasDdot_v2_64),
      ROUTINE(cublasSnrm2_v2_64),
      ROUTINE(cublasDnrm2_v2_64)};
  const auto found = kStandIns.find(name);
  if (found != kStandIns.end()) return found->second(function);
  ADD_FAILURE() << "the layer does not know " << name;
  return function;
}

}  // namespace

// The symbol is that of SharedLibrary::FindSymbol.
void* RealFindSymbol(const void* library, const char* name) asm("__real_" OCCATOR_FIND_SYMBOL);
void* WrapFindSymbol(const void* library, const char* name) asm("__wrap_" OCCATOR_FIND_SYMBOL);

void* WrapFindSymbol(const void* library, const char* name) {
  return Present(name, RealFindSymbol(library, name));
}

}  // namespace occator::test::virtual_gpus
