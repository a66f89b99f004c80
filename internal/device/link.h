#ifndef OCCATOR_INTERNAL_DEVICE_LINK_H_
#define OCCATOR_INTERNAL_DEVICE_LINK_H_

#include <cstdint>

#include "internal/device/array.h"
#include "internal/device/queue.h"

namespace occator::internal {

// Carries one message at a time from a queue of one GPU to a queue of another, or of the same.
// Everything that GPUs exchange goes through here. It copies peer to peer where the pair has passed
// a test with a known pattern, and through pinned host memory otherwise. The host never waits.
//
// A message is a Send and then a Receive with the same arguments. The sender is done with `from`
// once its queue is past Send. `to` may be written from then on, and is complete once the
// receiver's queue is past Receive. The caller orders the next Send after that Receive.
class Link {
 public:
  Link(Device& sender, Device& receiver, int64_t max_bytes);

  void Send(const Queue& sender, void* to, const void* from, int64_t bytes);
  void Receive(const Queue& receiver, void* to, int64_t bytes);

  bool is_direct() const { return staging_.size() == 0; }

 private:
  Array<char> staging_;
  Event sent_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_LINK_H_
