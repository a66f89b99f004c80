#ifndef OCCATOR_INTERNAL_DEVICE_QUEUE_H_
#define OCCATOR_INTERNAL_DEVICE_QUEUE_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "internal/device/device.h"

namespace occator::internal {

// A point in one device's work that queues of any device can wait for. Waiting for an event that
// was never recorded does nothing.
class Event {
 public:
  // kAcrossGraphs, in a stream that is being captured, orders the graph with the work around each
  // of its launches. kWithinGraph makes an edge of the graph.
  enum Scope { kWithinGraph, kAcrossGraphs };

  Event() = default;
  explicit Event(Device& device, Scope scope = kWithinGraph)
      : handle_(device.CreateEvent(), Destroy{&device}), scope_(scope) {}

  // Blocks the calling thread until the work before the last Record is done.
  void Synchronize() const { handle_.get_deleter().device->SynchronizeEvent(handle_.get()); }

 private:
  friend class Queue;
  struct Destroy {
    Device* device;
    void operator()(void* event) const { device->DestroyEvent(event); }
  };
  std::unique_ptr<void, Destroy> handle_;
  Scope scope_ = kWithinGraph;
};

// Work for one device, done in order: at once on the host, and some time later on a GPU.
// A cheap value that does not own its stream.
class Queue {
 public:
  Queue(Device& device, Stream stream, int num_threads)
      : device_(&device), stream_(stream), num_threads_(num_threads) {}

  Device& device() const { return *device_; }
  Stream stream() const { return stream_; }
  // The bound on the threads of host kernels.
  int num_threads() const { return num_threads_; }

  // Each side is on this device or the host. Ordinary host memory has been read or written when
  // the call returns; pinned memory is in use until the queue gets there. Between two GPUs, use
  // Link.
  template <typename T>
  void Copy(T* to, const T* from, int64_t count) const {
    if (count > 0) device_->Copy(stream_, to, from, count * int64_t{sizeof(T)});
  }
  template <typename T>
  void FillBytes(T* to, int byte, int64_t count) const {
    if (count > 0) device_->Fill(stream_, to, byte, count * int64_t{sizeof(T)});
  }
  template <typename T>
  void Zero(T* to, int64_t count) const {
    FillBytes(to, 0, count);
  }

  // The event must be of this device.
  void Record(const Event& event) const {
    device_->Record(stream_, event.handle_.get(), event.scope_ == Event::kAcrossGraphs);
  }
  void Wait(const Event& event) const {
    device_->Wait(stream_, event.handle_.get(), event.scope_ == Event::kAcrossGraphs);
  }
  void Synchronize() const { device_->Synchronize(stream_); }
  bool IsCapturing() const { return device_->IsCapturing(stream_); }

 private:
  Device* device_;
  Stream stream_;
  int num_threads_;
};

// A queue with a stream of its own.
class OwnedQueue : public Queue {
 public:
  OwnedQueue(Device& device, int num_threads)
      : Queue(device, device.CreateStream(), num_threads), owned_(stream(), Destroy{&device}) {}

 private:
  struct Destroy {
    Device* device;
    void operator()(Stream stream) const { device->DestroyStream(stream); }
  };
  std::unique_ptr<CUstream_st, Destroy> owned_;
};

// A kernel is a pair of overloads, on HostQueue in NAME_host.cc and on CudaQueue in NAME_cuda.cu.
class HostQueue : public Queue {
 public:
  explicit HostQueue(const Queue& queue) : Queue(queue) {}

  // A host twin does all its work in `kernel`, which must capture by value: the devices that
  // tests pretend to have run it later.
  template <typename Kernel>
  void Run(Kernel&& kernel) const {
    if (device().is_host()) {
      kernel();
    } else {
      device().Defer(stream(), std::forward<Kernel>(kernel));
    }
  }
};

class CudaQueue : public Queue {
 public:
  explicit CudaQueue(const Queue& queue) : Queue(queue) {}
};

// Surrounds calls that put work on the queue's stream directly, so that freeing waits for it too.
class ScopedWork {
 public:
  explicit ScopedWork(const Queue& queue) : queue_(queue) {}
  ScopedWork(const ScopedWork&) = delete;
  ScopedWork& operator=(const ScopedWork&) = delete;
  ~ScopedWork() { queue_.device().NoteWork(queue_.stream()); }

 private:
  const Queue& queue_;
};

inline constexpr bool kBuiltWithCuda = OCCATOR_WITH_CUDA;

// Calls `launch` with the queue as a HostQueue or a CudaQueue, and its device current:
//   Dispatch(queue, [&](const auto& q) { Multiply(q, matrix, x, y); });
template <typename Launch>
void Dispatch(const Queue& queue, Launch&& launch) {
  if constexpr (kBuiltWithCuda) {
    if (queue.device().is_cuda()) {
      const ScopedDevice current(queue.device());
      const ScopedWork work(queue);
      launch(CudaQueue(queue));
      return;
    }
  }
  launch(HostQueue(queue));
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_QUEUE_H_
