// The host and the GPUs behind one interface. Algorithms use it through Queue and Array.

#ifndef OCCATOR_INTERNAL_DEVICE_DEVICE_H_
#define OCCATOR_INTERNAL_DEVICE_DEVICE_H_

#include <cstdint>
#include <functional>
#include <string>

#include "occator/device.h"

namespace occator::internal {

struct DeviceProperties {
  std::string name;
  int64_t total_bytes = 0;
  // 90 for sm_90. Both are 0 on the host.
  int compute_capability = 0;
  int num_multiprocessors = 0;
  // Whether it reports double precision to be many times slower than single.
  bool has_slow_double = false;
  // Of a GPU: its L2 cache, and the shared memory of one multiprocessor.
  int64_t cache_bytes = 0;
  int64_t shared_bytes = 0;
};

// Lives as long as the process. Every method makes the device current while it runs, is safe to
// call from any thread, and throws Error on failure unless it is noexcept.
class Device {
 public:
  using EventHandle = void*;
  using GraphHandle = void*;

  explicit Device(int id) : id_(id) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  int id() const { return id_; }
  bool is_host() const { return id_ == kHost; }
  // Whether its kernels are the CUDA ones. Otherwise they are the host twins.
  virtual bool is_cuda() const = 0;
  virtual const DeviceProperties& properties() const = 0;
  virtual int64_t FreeBytes() = 0;
  // Starts the device. Fails if another process has it for itself, it has no room for a context, or
  // this build has no code for it.
  virtual void Start() {}

  // Makes the device current on this thread, and puts back what was current. See ScopedDevice.
  virtual void Enter() = 0;
  virtual void Leave() noexcept = 0;

  // Aligned to 256 bytes. Freeing waits for the work that Occator has queued on the device, and so
  // costs next to nothing when there is none.
  virtual void* Allocate(int64_t bytes) = 0;
  virtual void Free(void* memory) noexcept = 0;
  // For memory that the user's own kernels may still be using. It is not kept for reuse.
  virtual void FreeUncached(void* memory) noexcept { Free(memory); }
  // Host memory that every GPU can copy to and from asynchronously.
  virtual void* AllocatePinned(int64_t bytes) = 0;
  virtual void FreePinned(void* memory) noexcept = 0;

  // The stream does not synchronize with the default stream.
  virtual Stream CreateStream() = 0;
  virtual void DestroyStream(Stream stream) noexcept = 0;
  virtual EventHandle CreateEvent() = 0;
  virtual void DestroyEvent(EventHandle event) noexcept = 0;

  // See Queue for these.
  virtual void Copy(Stream stream, void* to, const void* from, int64_t bytes) = 0;
  virtual void Fill(Stream stream, void* to, int byte, int64_t bytes) = 0;
  virtual void Record(Stream stream, EventHandle event, bool across_graphs) = 0;
  virtual void Wait(Stream stream, EventHandle event, bool across_graphs) = 0;
  virtual void Synchronize(Stream stream) = 0;
  virtual void SynchronizeEvent(EventHandle event) = 0;
  virtual bool IsCapturing(Stream stream) = 0;
  // Says that work was queued by other means than these methods. See ScopedWork.
  virtual void NoteWork(Stream /*stream*/) noexcept {}
  // Queues a host twin on a device that is neither the host nor CUDA.
  virtual void Defer(Stream stream, std::function<void()> kernel) = 0;

  // What `enqueue` puts on the stream, as a graph. For CUDA devices alone.
  virtual GraphHandle Capture(Stream stream, const std::function<void()>& enqueue) = 0;
  virtual void Launch(Stream stream, GraphHandle graph) = 0;
  virtual void DestroyGraph(GraphHandle graph) noexcept = 0;

  // Lets this device copy directly to and from `peer`. False if the hardware cannot.
  virtual bool EnablePeerAccess(Device& peer) = 0;

 private:
  int id_;
};

class ScopedDevice {
 public:
  explicit ScopedDevice(Device& device) : device_(device) { device_.Enter(); }
  ScopedDevice(const ScopedDevice&) = delete;
  ScopedDevice& operator=(const ScopedDevice&) = delete;
  ~ScopedDevice() { device_.Leave(); }

 private:
  Device& device_;
};

// Starts CUDA's driver, but no GPU. 0 without a driver, or in a build without CUDA.
int NumGpus();
// The calling thread's current GPU: 0 unless it chose another. Starts no GPU.
int CurrentGpu();
// Fails with kDeviceUnavailable, and the reason, for an id that this machine does not have.
Device& GetDevice(int id);
// The device whose memory holds the address: kHost for ordinary and pinned memory, and for null.
// Never starts CUDA.
int DeviceOf(const void* address);
// "the host" or "GPU 2", for messages.
std::string DeviceName(int id);
// Such as "1.2 GiB free under ulimit -v of 2.0 GiB", where a limit is what leaves so little.
std::string DescribeFreeBytes(int id, int64_t free_bytes);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_DEVICE_H_
