#ifndef OCCATOR_INTERNAL_DEVICE_CACHED_LAUNCHES_H_
#define OCCATOR_INTERNAL_DEVICE_CACHED_LAUNCHES_H_

#include <memory>

#include "internal/device/queue.h"

namespace occator::internal {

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

 private:
  struct Destroy {
    Device* device;
    void operator()(void* graph) const { device->DestroyGraph(graph); }
  };
  std::unique_ptr<void, Destroy> graph_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_CACHED_LAUNCHES_H_
