#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_STAGING_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_STAGING_H_

#include <array>
#include <cstdint>

#include "internal/device/array.h"
#include "internal/device/queue.h"

namespace occator::internal {

// A copy within the host's memory, on several threads.
void CopyOnHost(void* to, const void* from, int64_t bytes, int num_threads);

// Two pinned buffers from the host to a GPU: one is copied while threads fill the other. That is
// several times as fast as the driver's own staging, which uses one thread.
class Staging {
 public:
  // `num_threads` is for the copies on the host.
  Staging(const Queue& queue, int num_threads) : queue_(queue), num_threads_(num_threads) {}

  // The next buffer, with room for `bytes`, once its last copy is done. Call Release after queuing
  // the copies from it.
  char* Acquire(int64_t bytes);
  void Release();

  // Is done with the host's memory when it returns.
  void Upload(void* to, const void* from, int64_t bytes);

 private:
  struct Stage {
    Array<char> buffer;
    Event copied;
  };

  Queue queue_;
  int num_threads_;
  std::array<Stage, 2> stages_;
  int current_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_STAGING_H_
