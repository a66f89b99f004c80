#ifndef OCCATOR_INTERNAL_DEVICE_RANK_CHANNEL_H_
#define OCCATOR_INTERNAL_DEVICE_RANK_CHANNEL_H_

#include <cstdint>
#include <exception>
#include <utility>

#include "internal/base/communicator.h"

namespace occator::internal {

// One rank's part in a schedule of work and messages that all ranks go through. Share k is on rank
// k. A rank whose device fails does no more work, but still sends and receives, so that no other
// waits for it forever. It reports the failure at the end.
class RankChannel {
 public:
  explicit RankChannel(Communicator& ranks) : ranks_(ranks) {}

  Communicator& ranks() const { return ranks_; }

  // Collective. After it, nothing but Attempt may fail.
  void Begin(int64_t most_sends) {
    failure_ = nullptr;
    ranks_.ReserveSends(most_sends);
    ranks_.Barrier();
  }
  template <typename Work>
  void Attempt(const Work& work) {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  void End() {
    ranks_.WaitForSends();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  Communicator& ranks_;
  std::exception_ptr failure_;
};

// With no channel, every share is in this process, and a failure ends a schedule at once.
inline bool IsHere(const RankChannel* channel, int share) {
  return channel == nullptr || channel->ranks().rank() == share;
}

template <typename Work>
void Attempt(RankChannel* channel, const Work& work) {
  channel != nullptr ? channel->Attempt(work) : work();
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_RANK_CHANNEL_H_
