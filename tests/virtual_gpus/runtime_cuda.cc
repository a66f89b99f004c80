// The runtime's functions, as the layer presents them. CMakeLists.txt reads their names from here.

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "internal/base/error.h"
#include "tests/virtual_gpus/ledger.h"

// Two levels, since CUDA's header may rename the function.
#define WRAP(function, ...) WRAP_RENAMED(function, __VA_ARGS__)
#define WRAP_RENAMED(function, ...)                      \
  extern "C" cudaError_t __real_##function(__VA_ARGS__); \
  extern "C" cudaError_t __wrap_##function(__VA_ARGS__)
#define REAL(function) REAL_RENAMED(function)
#define REAL_RENAMED(function) __real_##function

namespace occator::test::virtual_gpus {
namespace {

// A pointer just past an allocation must not look like one into the next.
constexpr size_t kMarginBytes = 16;
constexpr size_t kSharedBytesWithoutAsking = 48 << 10;

std::array<std::array<std::atomic<bool>, kCount>, kCount> peer_access = {};
std::mutex shared_bytes_mutex;
std::map<std::pair<const void*, int>, size_t> allowed_shared_bytes;

cudaError_t OwnIfMade(cudaError_t error, const void* object) {
  if (error == cudaSuccess) Own(object);
  return error;
}

void CheckAndDisown(const void* object, const char* what) {
  CheckNotForeign(object, what);
  Disown(object);
}

void CheckCopied(const void* address) {
  const int owner = OwnerOf(address);
  if (owner != kHost && peer_access[CurrentGpu()][owner]) {
    Use(owner);
  } else {
    CheckNotForeign(address, "copied memory");
  }
}

// Any aligned word of an argument may be a pointer. Those in tables on the GPU are not seen.
// A bool with stale padding after it could spell an address too, so kernels take a KernelFlag.
void CheckArguments(const void* kernel, void** arguments) {
  size_t offset = 0;
  size_t bytes = 0;
  for (size_t i = 0; cudaFuncGetParamInfo(kernel, i, &offset, &bytes) == cudaSuccess; ++i) {
    for (size_t at = 0; at + sizeof(void*) <= bytes; at += sizeof(void*)) {
      const void* word = nullptr;
      std::memcpy(&word, static_cast<const char*>(arguments[i]) + at, sizeof(word));
      if (OwnerOf(word) == kHost || OwnerOf(word) == CurrentGpu()) continue;
      const char* name = "a kernel";
      cudaFuncGetName(&name, kernel);
      CheckNotForeign(word,
                      internal::Concat("byte ", at, " of argument ", i, " of ", name).c_str());
    }
  }
  // The end of the parameters is reported as an error.
  cudaGetLastError();
}

void CheckSharedBytes(const void* kernel, size_t bytes) {
  if (bytes <= kSharedBytesWithoutAsking) return;
  const std::lock_guard lock(shared_bytes_mutex);
  if (bytes <= allowed_shared_bytes[{kernel, CurrentGpu()}]) return;
  ADD_FAILURE() << "a kernel's shared memory was not raised on GPU " << CurrentGpu();
}

}  // namespace

WRAP(cudaGetDeviceCount, int* count) {
  const cudaError_t error = REAL(cudaGetDeviceCount)(count);
  if (error == cudaSuccess && *count > 0) *count = kCount;
  return error;
}

WRAP(cudaGetDeviceProperties, cudaDeviceProp* properties, int /*gpu*/) {
  return REAL(cudaGetDeviceProperties)(properties, 0);
}

WRAP(cudaDeviceGetAttribute, int* value, cudaDeviceAttr attribute, int /*gpu*/) {
  return REAL(cudaDeviceGetAttribute)(value, attribute, 0);
}

WRAP(cudaGetDevice, int* gpu) {
  *gpu = CurrentGpu();
  return cudaSuccess;
}

WRAP(cudaSetDevice, int gpu) {
  if (!ChosenGpus().empty()) ChosenGpus().pop_back();
  ChosenGpus().push_back(Use(gpu));
  return REAL(cudaSetDevice)(0);
}

WRAP(cudaDeviceCanAccessPeer, int* possible, int gpu, int peer) {
  *possible = gpu != peer ? 1 : 0;
  return cudaSuccess;
}

WRAP(cudaDeviceEnablePeerAccess, int peer, unsigned /*flags*/) {
  peer_access[UseCurrentGpu()][Use(peer)] = true;
  return cudaSuccess;
}

WRAP(cudaDeviceSynchronize) {
  UseCurrentGpu();
  return REAL(cudaDeviceSynchronize)();
}

WRAP(cudaMemGetInfo, size_t* free_bytes, size_t* total_bytes) {
  if (CallFails()) return cudaErrorUnknown;
  UseCurrentGpu();
  return REAL(cudaMemGetInfo)(free_bytes, total_bytes);
}

WRAP(cudaMalloc, void** memory, size_t bytes) {
  if (CallFails()) return cudaErrorUnknown;
  const cudaError_t error = REAL(cudaMalloc)(memory, bytes + kMarginBytes);
  if (error == cudaSuccess) Own(*memory, static_cast<int64_t>(bytes + kMarginBytes));
  return error;
}

WRAP(cudaFree, void* memory) {
  CheckAndDisown(memory, "freed memory");
  return REAL(cudaFree)(memory);
}

WRAP(cudaHostAlloc, void** memory, size_t bytes, unsigned flags) {
  if (CallFails()) return cudaErrorUnknown;
  UseCurrentGpu();
  EXPECT_NE(flags & cudaHostAllocPortable, 0) << "memory is pinned for only one GPU";
  return REAL(cudaHostAlloc)(memory, bytes, flags);
}

WRAP(cudaFreeHost, void* memory) {
  UseCurrentGpu();
  return REAL(cudaFreeHost)(memory);
}

WRAP(cudaMemcpyAsync, void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
     cudaStream_t stream) {
  if (CallFails()) return cudaErrorUnknown;
  CheckCopied(to);
  CheckCopied(from);
  return REAL(cudaMemcpyAsync)(to, from, bytes, kind, Resolve(stream));
}

WRAP(cudaMemsetAsync, void* to, int byte, size_t bytes, cudaStream_t stream) {
  if (CallFails()) return cudaErrorUnknown;
  CheckNotForeign(to, "filled memory");
  return REAL(cudaMemsetAsync)(to, byte, bytes, Resolve(stream));
}

WRAP(cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned flags) {
  if (CallFails()) return cudaErrorUnknown;
  const cudaError_t error = REAL(cudaStreamCreateWithFlags)(stream, flags);
  return OwnIfMade(error, *stream);
}

WRAP(cudaStreamDestroy, cudaStream_t stream) {
  CheckAndDisown(stream, "a stream");
  return REAL(cudaStreamDestroy)(stream);
}

WRAP(cudaStreamSynchronize, cudaStream_t stream) {
  if (CallFails()) return cudaErrorUnknown;
  return REAL(cudaStreamSynchronize)(Resolve(stream));
}

// The event may be of any GPU.
WRAP(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  if (CallFails()) return cudaErrorUnknown;
  return REAL(cudaStreamWaitEvent)(Resolve(stream), event, flags);
}

WRAP(cudaStreamIsCapturing, cudaStream_t stream, cudaStreamCaptureStatus* status) {
  if (CallFails()) return cudaErrorUnknown;
  return REAL(cudaStreamIsCapturing)(Resolve(stream), status);
}

WRAP(cudaStreamGetId, cudaStream_t stream, unsigned long long* id) {
  if (CallFails()) return cudaErrorUnknown;
  return REAL(cudaStreamGetId)(Resolve(stream), id);
}

WRAP(cudaStreamBeginCapture, cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (CallFails()) return cudaErrorUnknown;
  return REAL(cudaStreamBeginCapture)(Resolve(stream), mode);
}

WRAP(cudaStreamEndCapture, cudaStream_t stream, cudaGraph_t* graph) {
  return REAL(cudaStreamEndCapture)(Resolve(stream), graph);
}

WRAP(cudaEventCreateWithFlags, cudaEvent_t* event, unsigned flags) {
  if (CallFails()) return cudaErrorUnknown;
  const cudaError_t error = REAL(cudaEventCreateWithFlags)(event, flags);
  return OwnIfMade(error, *event);
}

WRAP(cudaEventDestroy, cudaEvent_t event) {
  CheckAndDisown(event, "an event");
  return REAL(cudaEventDestroy)(event);
}

WRAP(cudaEventRecordWithFlags, cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  if (CallFails()) return cudaErrorUnknown;
  CheckNotForeign(event, "an event");
  return REAL(cudaEventRecordWithFlags)(event, Resolve(stream), flags);
}

WRAP(cudaEventSynchronize, cudaEvent_t event) {
  if (CallFails()) return cudaErrorUnknown;
  CheckNotForeign(event, "an event");
  return REAL(cudaEventSynchronize)(event);
}

WRAP(cudaEventQuery, cudaEvent_t event) {
  CheckNotForeign(event, "an event");
  return REAL(cudaEventQuery)(event);
}

WRAP(cudaGraphInstantiateWithFlags, cudaGraphExec_t* executable, cudaGraph_t graph,
     uint64_t flags) {
  if (CallFails()) return cudaErrorUnknown;
  const cudaError_t error = REAL(cudaGraphInstantiateWithFlags)(executable, graph, flags);
  return OwnIfMade(error, *executable);
}

WRAP(cudaGraphLaunch, cudaGraphExec_t executable, cudaStream_t stream) {
  if (CallFails()) return cudaErrorUnknown;
  CheckNotForeign(executable, "a graph");
  return REAL(cudaGraphLaunch)(executable, Resolve(stream));
}

WRAP(cudaGraphExecKernelNodeSetParams, cudaGraphExec_t executable, cudaGraphNode_t node,
     const cudaKernelNodeParams* parameters) {
  if (CallFails()) return cudaErrorUnknown;
  CheckNotForeign(executable, "a graph");
  return REAL(cudaGraphExecKernelNodeSetParams)(executable, node, parameters);
}

WRAP(cudaGraphExecDestroy, cudaGraphExec_t executable) {
  CheckAndDisown(executable, "a graph");
  return REAL(cudaGraphExecDestroy)(executable);
}

WRAP(cudaFuncGetAttributes, cudaFuncAttributes* attributes, const void* kernel) {
  UseCurrentGpu();
  return REAL(cudaFuncGetAttributes)(attributes, kernel);
}

WRAP(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* kernel,
     int threads, size_t shared_bytes, unsigned flags) {
  UseCurrentGpu();
  return REAL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)(blocks, kernel, threads,
                                                                      shared_bytes, flags);
}

// Each GPU keeps a kernel's attributes for itself.
WRAP(cudaFuncSetAttribute, const void* kernel, cudaFuncAttribute attribute, int value) {
  if (CallFails()) return cudaErrorUnknown;
  const int gpu = UseCurrentGpu();
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    const std::lock_guard lock(shared_bytes_mutex);
    allowed_shared_bytes[{kernel, gpu}] = value;
  }
  return REAL(cudaFuncSetAttribute)(kernel, attribute, value);
}

WRAP(cudaLaunchKernelExC, const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  if (CallFails()) return cudaErrorUnknown;
  CheckArguments(kernel, arguments);
  CheckSharedBytes(kernel, config->dynamicSmemBytes);
  cudaLaunchConfig_t resolved = *config;
  resolved.stream = Resolve(config->stream);
  return REAL(cudaLaunchKernelExC)(&resolved, kernel, arguments);
}

// What <<<...>>> calls, as in CUB: the first with CUDA 12, and the second with 13.
WRAP(cudaLaunchKernel, const void* kernel, dim3 blocks, dim3 threads, void** arguments,
     size_t shared_bytes, cudaStream_t stream) {
  CheckArguments(kernel, arguments);
  return REAL(cudaLaunchKernel)(kernel, blocks, threads, arguments, shared_bytes, Resolve(stream));
}

#if CUDART_VERSION >= 13000
WRAP(__cudaLaunchKernel, cudaKernel_t kernel, dim3 blocks, dim3 threads, void** arguments,
     size_t shared_bytes, cudaStream_t stream) {
  CheckArguments(kernel, arguments);
  return REAL(__cudaLaunchKernel)(kernel, blocks, threads, arguments, shared_bytes,
                                  Resolve(stream));
}
#endif

Stream Resolve(Stream stream) {
  CheckNotForeign(stream, "a stream");
  if (stream != nullptr) return stream;
  static const auto default_streams = [] {
    std::array<cudaStream_t, kCount> streams = {};
    for (cudaStream_t& made : streams) {
      EXPECT_EQ(REAL(cudaStreamCreateWithFlags)(&made, cudaStreamNonBlocking), cudaSuccess);
    }
    return streams;
  }();
  return default_streams[CurrentGpu()];
}

}  // namespace occator::test::virtual_gpus
