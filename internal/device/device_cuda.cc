// CUDA's GPUs as devices.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/fork.h"
#include "internal/base/host_memory.h"
#include "internal/base/lazy.h"
#include "internal/device/block_cache.h"
#include "internal/device/cuda_check.h"
#include "internal/device/driver_cuda.h"
#include "internal/device/gpu_set.h"
#include "internal/device/graph_cuda.h"
#include "internal/device/pending_work_cuda.h"
#include "internal/device/vector_blas.h"

namespace occator::internal {
namespace {

constexpr int64_t kCachedBytesOnEachGpu = int64_t{256} << 20;
constexpr int64_t kCachedPinnedBytes = int64_t{128} << 20;

StatusCode CodeOf(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation:
      return StatusCode::kOutOfMemory;
    case cudaErrorDevicesUnavailable:
    case cudaErrorInsufficientDriver:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorJitCompilationDisabled:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorNoDevice:
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return StatusCode::kDeviceUnavailable;
    default:
      return StatusCode::kDeviceFailure;
  }
}

// By default, allocating, freeing or waiting ruins a capture that the user has begun on any thread.
// So a thread is in the relaxed mode for as long as it has entered a GPU.
thread_local int entered_depth = 0;
thread_local cudaStreamCaptureMode other_capture_mode = cudaStreamCaptureModeRelaxed;

// Whether the capture that this thread's work goes into is Occator's, and not the user's.
thread_local bool is_in_own_capture = false;

constexpr const char* kStartedBeforeFork = "CUDA was started before this process was forked";

void ExchangeCaptureMode() { Discard(cudaThreadExchangeStreamCaptureMode(&other_capture_mode)); }

DeviceProperties ReadProperties(int id) {
  cudaDeviceProp gpu = {};
  CheckCuda(cudaGetDeviceProperties(&gpu, id), "reading a GPU's properties");
  // A data-centre GPU reports 2, and others 32 or 64.
  constexpr int kSlowRatio = 8;
  int ratio = 0;
  CheckCuda(cudaDeviceGetAttribute(&ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio, id),
            "reading a GPU's properties");
  return {gpu.name,
          static_cast<int64_t>(gpu.totalGlobalMem),
          10 * gpu.major + gpu.minor,
          gpu.multiProcessorCount,
          ratio >= kSlowRatio,
          gpu.l2CacheSize,
          static_cast<int64_t>(gpu.sharedMemPerMultiprocessor)};
}

// Null is the default stream, which cannot be captured.
bool IsBeingCaptured(Stream stream) {
  if (stream == nullptr) return false;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  CheckCuda(cudaStreamIsCapturing(stream, &status), "asking about a stream");
  return status != cudaStreamCaptureStatusNone;
}

// Returns null if there is no room.
template <typename Call>
void* TryToAllocate(const Call& call) {
  void* memory = nullptr;
  const cudaError_t error = call(&memory);
  if (error != cudaErrorMemoryAllocation) CheckCuda(error, "allocating memory");
  Discard(error);
  return error == cudaSuccess ? memory : nullptr;
}

// Shared by all GPUs, and used with one of them current.
BlockCache& PinnedCache();

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int id)
      : Device(id),
        cache_(
            kCachedBytesOnEachGpu,
            {[](int64_t bytes) {
               return TryToAllocate([&](void** memory) { return cudaMalloc(memory, bytes); });
             },
             [](void* block) { Discard(cudaFree(block)); }, [this] { return pending_.Wait(); }}) {}

  bool is_cuda() const override { return true; }

  const DeviceProperties& properties() const override {
    if (!has_properties_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!has_properties_) properties_ = ReadProperties(id());
      has_properties_ = true;
    }
    return properties_;
  }

  int64_t FreeBytes() override {
    const ScopedDevice current(*this);
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    CheckCuda(cudaMemGetInfo(&free_bytes, &total_bytes), "asking for the free memory");
    auto bytes = static_cast<int64_t>(free_bytes);
    int is_integrated = 0;
    CheckCuda(cudaDeviceGetAttribute(&is_integrated, cudaDevAttrIntegrated, id()),
              "reading a GPU's properties");
    // Such a GPU has the host's memory, of which CUDA counts the file cache as used.
    if (is_integrated != 0)
      bytes = std::min(HostMemoryLeft().bytes, static_cast<int64_t>(total_bytes));
    return bytes + cache_.idle_bytes();
  }

  void Start() override {
    const ScopedDevice current(*this);
    if (!has_kernels_) LoadProbeKernel();
    has_kernels_ = true;
  }

  void Enter() override {
    if (forks_at_start_ != CountForks()) Fail(StatusCode::kDeviceUnavailable, kStartedBeforeFork);
    CUctx_st* context = context_.load(std::memory_order_acquire);
    // Threads that race here get the same context.
    if (context == nullptr) context_ = context = driver::RetainPrimaryContext(id());
    driver::PushContext(context);
    if (entered_depth++ == 0) ExchangeCaptureMode();
  }
  void Leave() noexcept override {
    if (--entered_depth == 0) ExchangeCaptureMode();
    driver::PopContext();
  }

  void* Allocate(int64_t bytes) override { return AllocateFrom(cache_, *this, bytes); }
  void Free(void* memory) noexcept override {
    CleanUp([&] { cache_.Free(memory); });
  }
  void FreeUncached(void* memory) noexcept override {
    CleanUp([&] {
      // While one byte stays allocated, CUDA does not unmap and map a page for each small buffer.
      if (const std::lock_guard lock(mutex_); page_holder_ == nullptr) {
        Discard(cudaMalloc(&page_holder_, 1));
      }
      cache_.Free(memory, /*may_keep=*/false);
    });
  }
  void* AllocatePinned(int64_t bytes) override {
    return AllocateFrom(PinnedCache(), HostDevice(), bytes);
  }
  void FreePinned(void* memory) noexcept override {
    CleanUp([&] { PinnedCache().Free(memory); });
  }

  Stream CreateStream() override {
    const ScopedDevice current(*this);
    cudaStream_t stream = nullptr;
    CheckCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    // Without room on the list, it is treated as a caller's stream.
    static_cast<void>(CatchAsStatus([&] { pending_.AddOwnStream(stream); }));
    return stream;
  }
  void DestroyStream(Stream stream) noexcept override {
    CleanUp([&] {
      pending_.RemoveOwnStream(stream);
      Discard(cudaStreamDestroy(stream));
    });
  }
  EventHandle CreateEvent() override {
    const ScopedDevice current(*this);
    cudaEvent_t event = nullptr;
    CheckCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    return event;
  }
  void DestroyEvent(EventHandle event) noexcept override {
    CleanUp([&] { Discard(cudaEventDestroy(static_cast<cudaEvent_t>(event))); });
  }

  void Copy(Stream stream, void* to, const void* from, int64_t bytes) override {
    const ScopedDevice current(*this);
    CheckCuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
    NoteWorkWhileCurrent(stream);
  }
  void Fill(Stream stream, void* to, int byte, int64_t bytes) override {
    const ScopedDevice current(*this);
    CheckCuda(cudaMemsetAsync(to, byte, bytes, stream), "filling memory");
    NoteWorkWhileCurrent(stream);
  }
  void Record(Stream stream, EventHandle event, bool across_graphs) override {
    const ScopedDevice current(*this);
    const bool external = across_graphs && IsBeingCaptured(stream);
    CheckCuda(cudaEventRecordWithFlags(static_cast<cudaEvent_t>(event), stream,
                                       external ? cudaEventRecordExternal : cudaEventRecordDefault),
              "recording an event");
  }
  void Wait(Stream stream, EventHandle event, bool across_graphs) override {
    const ScopedDevice current(*this);
    const bool external = across_graphs && IsBeingCaptured(stream);
    CheckCuda(cudaStreamWaitEvent(stream, static_cast<cudaEvent_t>(event),
                                  external ? cudaEventWaitExternal : cudaEventWaitDefault),
              "making a stream wait");
  }
  void Synchronize(Stream stream) override {
    const ScopedDevice current(*this);
    CheckCuda(pending_.Synchronize(stream), "running queued work");
  }
  void SynchronizeEvent(EventHandle event) override {
    const ScopedDevice current(*this);
    CheckCuda(cudaEventSynchronize(static_cast<cudaEvent_t>(event)), "running queued work");
  }
  bool IsCapturing(Stream stream) override {
    if (stream == nullptr) return false;
    const ScopedDevice current(*this);
    return IsBeingCaptured(stream);
  }
  void NoteWork(Stream stream) noexcept override {
    CleanUp([&] { NoteWorkWhileCurrent(stream); });
  }
  void Defer(Stream /*stream*/, std::function<void()> /*kernel*/) override {
    Fail(StatusCode::kDeviceFailure, DeviceName(id()), " cannot run a host kernel");
  }

  GraphHandle Capture(Stream stream, const std::function<void()>& enqueue) override {
    const ScopedDevice current(*this);
    struct Restore {
      bool before;
      ~Restore() { is_in_own_capture = before; }
    } restore = {std::exchange(is_in_own_capture, true)};
    return std::make_unique<CudaGraph>(stream, enqueue).release();
  }
  void Launch(Stream stream, GraphHandle graph) override {
    const ScopedDevice current(*this);
    static_cast<CudaGraph*>(graph)->Launch(stream);
    NoteWorkWhileCurrent(stream);
  }
  void DestroyGraph(GraphHandle graph) noexcept override {
    const std::unique_ptr<CudaGraph> owned(static_cast<CudaGraph*>(graph));
    CleanUp([&] { owned->Destroy(); });
  }

  bool EnablePeerAccess(Device& peer) override {
    if (!peer.is_cuda()) return false;
    const ScopedDevice current(*this);
    int possible = 0;
    CheckCuda(cudaDeviceCanAccessPeer(&possible, id(), peer.id()), "asking about peer access");
    if (possible == 0) return false;
    const cudaError_t error = cudaDeviceEnablePeerAccess(peer.id(), 0);
    Discard(error);
    return error == cudaSuccess || error == cudaErrorPeerAccessAlreadyEnabled;
  }

  bool is_started() const { return context_ != nullptr; }

  bool WaitForPendingWork() noexcept {
    bool is_done = false;
    CleanUp([&] { is_done = pending_.Wait(); });
    return is_done;
  }

  void ReleaseCachedMemory() noexcept {
    CleanUp([&] {
      // This also destroys its events.
      pending_.Wait();
      cache_.Clear();
      PinnedCache().Clear();
      vector_blas::ReleaseCublasHandles(id());
      const std::lock_guard lock(mutex_);
      Discard(cudaFree(std::exchange(page_holder_, nullptr)));
    });
  }

 private:
  void NoteWorkWhileCurrent(Stream stream) noexcept {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (stream != nullptr) Discard(cudaStreamIsCapturing(stream, &capture));
    if (capture == cudaStreamCaptureStatusNone) return pending_.Note(stream);
    if (is_in_own_capture) return;
    // The user can launch that graph at any time, unseen.
    cache_.KeepNoneNowInUse();
    static_cast<void>(CatchAsStatus([] { PinnedCache().KeepNoneNowInUse(); }));
  }

  void* AllocateFrom(BlockCache& cache, Device& holder, int64_t bytes) {
    const ScopedDevice current(*this);
    void* memory = cache.Allocate(bytes);
    if (memory == nullptr) FailToAllocate(holder.id(), bytes, holder.FreeBytes());
    return memory;
  }

  template <typename Body>
  void CleanUp(const Body& body) noexcept {
    // When the GPU has failed or CUDA has shut down, there is nothing left to release.
    static_cast<void>(CatchAsStatus([&] {
      const ScopedDevice current(*this);
      body();
    }));
  }

  const uint32_t forks_at_start_ = CountForks();
  PendingWork pending_;
  BlockCache cache_;
  std::atomic<bool> has_kernels_ = false;
  void* page_holder_ = nullptr;
  std::atomic<CUctx_st*> context_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> has_properties_ = false;
  mutable DeviceProperties properties_;
};

struct Inventory {
  Inventory() {
    int count = 0;
    error = cudaGetDeviceCount(&count);
    Discard(error);
    if (error != cudaSuccess) return;
    for (int id = 0; id < count; ++id) gpus.push_back(std::make_unique<CudaDevice>(id));
  }

  cudaError_t error = cudaSuccess;
  std::vector<std::unique_ptr<CudaDevice>> gpus;
};

// CountForks when the driver began to start, or -1.
std::atomic<int64_t> forks_at_driver_start = -1;

// CUDA does not work in such a process, and GetInventory would wait for ever if the fork came in
// the middle of it.
bool IsForkedSinceDriverStart() {
  const int64_t forks = forks_at_driver_start;
  return forks >= 0 && forks != CountForks();
}

// Starts the driver. Never destroyed, since a user's static solver may outlive our statics.
const Inventory& GetInventory() {
  if (forks_at_driver_start < 0) forks_at_driver_start = CountForks();
  static const auto& inventory = *new Inventory;
  return inventory;
}

BlockCache& PinnedCache() {
  const auto allocate = [](int64_t bytes) {
    return TryToAllocate(
        [&](void** memory) { return cudaHostAlloc(memory, bytes, cudaHostAllocPortable); });
  };
  const auto wait = [] {
    bool is_done = true;
    for (const auto& gpu : GetInventory().gpus) {
      if (gpu->is_started() && !gpu->WaitForPendingWork()) is_done = false;
    }
    return is_done;
  };
  static auto& cache = *new BlockCache(
      kCachedPinnedBytes, {allocate, [](void* block) { Discard(cudaFreeHost(block)); }, wait});
  return cache;
}

class CudaGpuSet final : public GpuSet {
 public:
  int Count() override {
    return IsForkedSinceDriverStart() ? 0 : static_cast<int>(GetInventory().gpus.size());
  }
  std::string WhyNone() override {
    const char* reason =
        IsForkedSinceDriverStart() ? kStartedBeforeFork : cudaGetErrorString(GetInventory().error);
    return driver::IsLoaded() ? reason : "no NVIDIA driver is installed";
  }
  int Current() override { return IsForkedSinceDriverStart() ? 0 : driver::CurrentGpu(); }
  Device& Get(int id) override { return *GetInventory().gpus[id]; }
  int DeviceOf(const void* address) override {
    return IsForkedSinceDriverStart() ? kHost : driver::DeviceOf(address);
  }
  void ReleaseCachedMemory() noexcept override {
    if (IsForkedSinceDriverStart() || !driver::IsLoaded()) return;
    for (const auto& gpu : GetInventory().gpus) {
      if (gpu->is_started()) gpu->ReleaseCachedMemory();
    }
  }
};

}  // namespace

void CheckCuda(int error, const char* action) {
  if (error == cudaSuccess) return;
  const auto cuda_error = static_cast<cudaError_t>(error);
  Discard(cuda_error);
  Fail(CodeOf(cuda_error), "CUDA failed while ", action, ": ", cudaGetErrorString(cuda_error));
}

GpuSet& CudaGpus() {
  static Lazy<CudaGpuSet> gpus;
  return gpus.Get();
}

}  // namespace occator::internal
