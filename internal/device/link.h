#ifndef OCCATOR_INTERNAL_DEVICE_LINK_H_
#define OCCATOR_INTERNAL_DEVICE_LINK_H_

#include <cstdint>
#include <vector>

#include "internal/device/array.h"
#include "internal/device/queue.h"

namespace occator::internal {

class RankChannel;

// The ranks at the ends of a Link. Without a channel, both ends are in this process.
struct RankPath {
  RankChannel* channel = nullptr;
  int from = 0;
  int to = 0;
  // Links of one pair that are received in another order than they are sent need different tags.
  int tag = 0;
  // Whether `from` may change once Send has returned. Otherwise it stays as it is until the
  // communicator's WaitForSends, and is not copied if the communicator can read it.
  bool copies = false;
};

// Carries one message at a time from a queue of one device to a queue of another, or of the same.
// Everything that shares exchange goes through here. Between GPUs it copies peer to peer where the
// pair has passed a test with a known pattern, and through pinned host memory otherwise. The host
// waits only if it is an end, or if the ends are on two ranks.
//
// A message is a Send, a Wait, and a Receive with the same arguments. The Wait may be left out if
// the receiver's queue follows the Send already. The sender is done with `from` once its queue is
// past Send. `to` may be written from the Send on, and is complete once the receiver's queue is
// past Receive. The caller orders the next Send after that Receive.
//
// Across ranks, every rank may make all three calls. Those for an end on another rank do nothing.
class Link {
 public:
  Link(Device& sender, Device& receiver, int64_t max_bytes, const RankPath& path = {});

  void Send(const Queue& sender, void* to, const void* from, int64_t bytes);
  void Wait(const Queue& receiver) const;
  void Receive(const Queue& receiver, void* to, int64_t bytes);
  // Across ranks, this comes between two Sends. It may wait for all that this rank has sent.
  void AwaitReuse();

  bool is_direct() const { return staging_.size() == 0; }

 private:
  bool CrossesRanks() const { return path_.channel != nullptr && path_.from != path_.to; }
  void SendToRank(const Queue& sender, const void* from, int64_t bytes);
  void ReceiveFromRank(const Queue& receiver, void* to, int64_t bytes);

  RankPath path_;
  bool from_host_;
  Array<char> staging_;
  Event sent_;
  // Only where the host writes what a GPU then reads: the end of that read.
  Event drained_;
};

// Makes the work that is queued next on `later` follow all that is now on `earlier`, whose device
// has the event. If `later` is the host's, the call waits.
void OrderQueues(const Queue& earlier, const Event& event, const Queue& later);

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
