#include "internal/device/link.h"

#include <atomic>
#include <vector>

#include "internal/device/gpu_set.h"

namespace occator::internal {
namespace {

std::atomic<ScopedLinkRoute::Route> forced_route = ScopedLinkRoute::kTested;

// Some machines report peer access and then deliver zeros or garbage.
bool DeliversKnownPattern(Device& sender, Device& receiver) {
  constexpr int kWords = 1 << 14;
  std::vector<uint32_t> pattern(kWords);
  for (uint32_t i = 0; i < kWords; ++i) pattern[i] = (i + 1) * 2654435761U;

  const OwnedQueue sending(sender, 1);
  const OwnedQueue receiving(receiver, 1);
  const Array<uint32_t> from(sending, pattern);
  Array<uint32_t> to(receiver, kWords);
  // The memory may still hold the pattern from the test of another pair.
  receiving.Zero(to.data(), kWords);
  receiving.Synchronize();
  sending.Copy(to.data(), from.data(), kWords);
  sending.Synchronize();
  return to.Download(receiving) == pattern;
}

bool CopiesDirectly(Device& sender, Device& receiver) {
  const ScopedLinkRoute::Route route = forced_route;
  if (route == ScopedLinkRoute::kThroughHost) return false;
  if (&sender == &receiver) return true;
  if (route == ScopedLinkRoute::kDirect) {
    sender.EnablePeerAccess(receiver);
    return true;
  }
  return Gpus().PassesPeerTest(sender.id(), receiver.id(), [&] {
    return sender.EnablePeerAccess(receiver) && DeliversKnownPattern(sender, receiver);
  });
}

}  // namespace

Link::Link(Device& sender, Device& receiver, int64_t max_bytes) : sent_(sender) {
  if (!CopiesDirectly(sender, receiver)) staging_ = Array<char>::Pinned(sender, max_bytes);
}

void Link::Send(const Queue& sender, void* to, const void* from, int64_t bytes) {
  sender.Copy(is_direct() ? static_cast<char*>(to) : staging_.data(),
              static_cast<const char*>(from), bytes);
  sender.Record(sent_);
}

void Link::Receive(const Queue& receiver, void* to, int64_t bytes) {
  if (!is_direct()) receiver.Copy(static_cast<char*>(to), staging_.data(), bytes);
}

void TestLinks(const std::vector<int>& devices) {
  for (const int sender : devices) {
    for (const int receiver : devices) CopiesDirectly(GetDevice(sender), GetDevice(receiver));
  }
}

ScopedLinkRoute::ScopedLinkRoute(Route route) : earlier_(forced_route.exchange(route)) {}

ScopedLinkRoute::~ScopedLinkRoute() { forced_route = earlier_; }

}  // namespace occator::internal
