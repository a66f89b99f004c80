#include "internal/device/link.h"

#include <atomic>
#include <cstring>
#include <vector>

#include "internal/base/parallel.h"
#include "internal/device/gpu_set.h"
#include "internal/device/rank_channel.h"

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
  if (sender.is_host() || receiver.is_host()) return false;
  if (route == ScopedLinkRoute::kDirect) {
    sender.EnablePeerAccess(receiver);
    return true;
  }
  return Gpus().PassesPeerTest(sender.id(), receiver.id(), [&] {
    return sender.EnablePeerAccess(receiver) && DeliversKnownPattern(sender, receiver);
  });
}

// One thread copies more slowly than a GPU's bus does.
void CopyFor(const Queue& queue, void* to, const void* from, int64_t bytes) {
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  if (!queue.device().is_host()) return queue.Copy(target, source, bytes);
  constexpr int64_t kGrain = 1 << 18;
  ParallelRanges(queue.num_threads(), bytes, kGrain, [&](int64_t begin, int64_t end, int) {
    std::memcpy(target + begin, source + begin, end - begin);
  });
}

}  // namespace

Link::Link(Device& sender, Device& receiver, int64_t max_bytes, const RankPath& path)
    : path_(path), from_host_(sender.is_host()) {
  const bool sends = IsHere(path.channel, path.from);
  if (!sends && !IsHere(path.channel, path.to)) return;
  if (CrossesRanks()) {
    Device& own = sends ? sender : receiver;
    const bool is_reached = own.is_host() || path.channel->ranks().ReachesGpuMemory();
    if (!is_reached || (sends && path.copies)) staging_ = Array<char>::Pinned(own, max_bytes);
    if (!sends) drained_ = Event(receiver);
    return;
  }
  from_host_ ? drained_ = Event(receiver) : sent_ = Event(sender);
  if (!CopiesDirectly(sender, receiver)) {
    staging_ = Array<char>::Pinned(from_host_ ? receiver : sender, max_bytes);
  }
}

void Link::Send(const Queue& sender, void* to, const void* from, int64_t bytes) {
  if (!IsHere(path_.channel, path_.from)) return;
  if (CrossesRanks()) return SendToRank(sender, from, bytes);
  Attempt(path_.channel, [&] {
    if (from_host_ && !is_direct()) drained_.Synchronize();
    CopyFor(sender, is_direct() ? to : staging_.data(), from, bytes);
    if (!from_host_) sender.Record(sent_);
  });
}

void Link::Wait(const Queue& receiver) const {
  if (from_host_ || CrossesRanks() || !IsHere(path_.channel, path_.to)) return;
  Attempt(path_.channel,
          [&] { receiver.device().is_host() ? sent_.Synchronize() : receiver.Wait(sent_); });
}

void Link::Receive(const Queue& receiver, void* to, int64_t bytes) {
  if (!IsHere(path_.channel, path_.to)) return;
  if (CrossesRanks()) return ReceiveFromRank(receiver, to, bytes);
  if (is_direct()) return;
  Attempt(path_.channel, [&] {
    CopyFor(receiver, to, staging_.data(), bytes);
    if (from_host_) receiver.Record(drained_);
  });
}

void Link::AwaitReuse() {
  if (CrossesRanks() && IsHere(path_.channel, path_.from) && !is_direct()) {
    path_.channel->ranks().WaitForSends();
  }
}

// Ranks share no memory, so a message without bytes has nothing to order.
void Link::SendToRank(const Queue& sender, const void* from, int64_t bytes) {
  if (bytes == 0) return;
  path_.channel->Attempt([&] {
    if (!is_direct()) CopyFor(sender, staging_.data(), from, bytes);
    sender.Synchronize();
  });
  path_.channel->ranks().Send(path_.to, path_.tag, is_direct() ? from : staging_.data(), bytes);
}

void Link::ReceiveFromRank(const Queue& receiver, void* to, int64_t bytes) {
  if (bytes == 0) return;
  path_.channel->Attempt([&] { is_direct() ? receiver.Synchronize() : drained_.Synchronize(); });
  path_.channel->ranks().Receive(path_.from, path_.tag, is_direct() ? to : staging_.data(), bytes);
  if (is_direct()) return;
  path_.channel->Attempt([&] {
    CopyFor(receiver, to, staging_.data(), bytes);
    receiver.Record(drained_);
  });
}

void OrderQueues(const Queue& earlier, const Event& event, const Queue& later) {
  if (earlier.device().is_host()) return;
  earlier.Record(event);
  later.device().is_host() ? event.Synchronize() : later.Wait(event);
}

void TestLinks(const std::vector<int>& devices) {
  for (const int sender : devices) {
    for (const int receiver : devices) CopiesDirectly(GetDevice(sender), GetDevice(receiver));
  }
}

ScopedLinkRoute::ScopedLinkRoute(Route route) : earlier_(forced_route.exchange(route)) {}

ScopedLinkRoute::~ScopedLinkRoute() { forced_route = earlier_; }

}  // namespace occator::internal
