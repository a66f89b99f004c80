#ifndef OCCATOR_INTERNAL_DEVICE_CACHED_LAUNCHES_H_
#define OCCATOR_INTERNAL_DEVICE_CACHED_LAUNCHES_H_

#include <array>
#include <cstdint>
#include <memory>

#include "internal/device/queue.h"

namespace occator::internal {

// The kernel of a ForEach. The .cu file of the bodies that are replaced in graphs defines it.
template <typename Body>
const void* ForEachKernelOf();
void SetGraphArguments(const CudaQueue& queue, void* graph, const void* kernel, void** arguments);

// A fixed list of launches, copies and waits, replayed as a CUDA graph where that is possible.
class CachedLaunches {
 public:
  // Puts on `queue` what enqueue(const Queue&) would, which must be the same work every time.
  // A queue that is itself being captured gets the list, since it cannot take a graph.
  template <typename Enqueue>
  void Run(const Queue& queue, const Enqueue& enqueue) {
    Device& device = queue.device();
    if (!device.is_cuda() || queue.IsCapturing()) return enqueue(queue);
    if (!graph_) {
      // The caller's stream may be the default one, which cannot be captured.
      const OwnedQueue recorder(device, queue.num_threads());
      graph_ = {device.Capture(recorder.stream(), [&] { enqueue(recorder); }), Destroy{&device}};
    }
    device.Launch(queue.stream(), graph_.get());
  }

  // Whether Run would launch a graph that it has already captured.
  bool WouldReplay(const Queue& queue) const { return graph_ && !queue.IsCapturing(); }

  // Gives that graph's one ForEach of this kind another body, for the same count.
  template <typename Body>
  void Replace(const Queue& queue, int64_t count, Body body) {
    if constexpr (kBuiltWithCuda) {
      std::array<void*, 2> arguments = {&count, &body};
      const ScopedDevice current(queue.device());
      SetGraphArguments(CudaQueue(queue), graph_.get(), ForEachKernelOf<Body>(), arguments.data());
    }
  }

 private:
  struct Destroy {
    Device* device;
    void operator()(void* graph) const { device->DestroyGraph(graph); }
  };
  std::unique_ptr<void, Destroy> graph_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_CACHED_LAUNCHES_H_
