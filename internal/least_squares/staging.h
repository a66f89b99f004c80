#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_STAGING_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_STAGING_H_

#include <array>
#include <cstdint>

#include "internal/device/array.h"
#include "internal/device/queue.h"

namespace occator::internal {

// Two pinned buffers between the host and a GPU: one is copied while threads work on the other.
// That is several times as fast as the driver's own staging, which uses one thread.
class Staging {
 public:
  explicit Staging(const Queue& queue) : queue_(queue) {}

  // Gives each buffer room for `count` doubles. The host as a device needs none.
  void Resize(int64_t count);

  // The next buffer, once its last copy is done. Call Release after queuing the copies from it.
  double* Acquire();
  void Release();

  // These are done with the host's memory when they return. Download also waits for the queue.
  void Upload(void* to, const void* from, int64_t bytes);
  void Download(void* to, const void* from, int64_t bytes);

 private:
  struct Stage {
    Array<double> buffer;
    Event copied;
  };

  void CopyOnHost(void* to, const void* from, int64_t bytes) const;

  Queue queue_;
  std::array<Stage, 2> stages_;
  int current_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_STAGING_H_
