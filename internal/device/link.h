#ifndef OCCATOR_INTERNAL_DEVICE_LINK_H_
#define OCCATOR_INTERNAL_DEVICE_LINK_H_

#include <cstdint>
#include <vector>

#include "internal/device/array.h"
#include "internal/device/queue.h"

namespace occator::internal {

// Carries one message at a time from a queue of one GPU to a queue of another, or of the same.
// Everything that GPUs exchange goes through here. It copies peer to peer where the pair has passed
// a test with a known pattern, and through pinned host memory otherwise. The host never waits.
//
// A message is a Send, a Wait, and a Receive with the same arguments. The Wait may be left out if
// the receiver's queue follows the Send already. The sender is done with `from` once its queue is
// past Send. `to` may be written from the Send on, and is complete once the receiver's queue is
// past Receive. The caller orders the next Send after that Receive.
class Link {
 public:
  Link(Device& sender, Device& receiver, int64_t max_bytes);

  void Send(const Queue& sender, void* to, const void* from, int64_t bytes);
  void Wait(const Queue& receiver) const { receiver.Wait(sent_); }
  void Receive(const Queue& receiver, void* to, int64_t bytes);

  bool is_direct() const { return staging_.size() == 0; }

 private:
  Array<char> staging_;
  Event sent_;
};

// Tests the pairs of these GPUs now, so that a later Link neither waits nor takes their memory.
void TestLinks(const std::vector<int>& devices);

// For tests: the links made while this lives take the given route, even from a GPU to itself.
class ScopedLinkRoute {
 public:
  enum Route { kTested, kDirect, kThroughHost };

  explicit ScopedLinkRoute(Route route);
  ScopedLinkRoute(const ScopedLinkRoute&) = delete;
  ScopedLinkRoute& operator=(const ScopedLinkRoute&) = delete;
  ~ScopedLinkRoute();

 private:
  Route earlier_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_LINK_H_
