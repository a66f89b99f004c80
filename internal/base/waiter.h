#ifndef OCCATOR_INTERNAL_BASE_WAITER_H_
#define OCCATOR_INTERNAL_BASE_WAITER_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace occator::internal {

// Lets one thread wait for a condition on atomic variables: by polling at first, and then asleep.
// Whoever makes the condition true calls Wake.
class Waiter {
 public:
  using Clock = std::chrono::steady_clock;

  // Polls without a break for `spin`, and yields the core between polls until `poll` has passed.
  template <typename Condition>
  void Await(Clock::duration spin, Clock::duration poll, const Condition& condition) {
    while (!condition() && !Poll(spin, poll, condition)) {
      std::unique_lock lock(mutex_);
      asleep_ = true;
      if (condition()) asleep_ = false;
      woken_.wait(lock, [&] { return !asleep_; });
    }
  }

  // Returns whether the thread was asleep.
  bool Wake() {
    if (!asleep_ || !asleep_.exchange(false)) return false;
    // The sleeper either has yet to test asleep_, or is inside wait, once the lock has been free.
    { const std::lock_guard lock(mutex_); }
    woken_.notify_one();
    return true;
  }

 private:
  template <typename Condition>
  static bool Poll(Clock::duration spin, Clock::duration poll, const Condition& condition) {
    constexpr int kPollsPerClockReading = 16;
    const Clock::time_point start = Clock::now();
    for (Clock::duration waited = {}; waited < poll; waited = Clock::now() - start) {
      if (waited >= spin) std::this_thread::yield();
      for (int polls = 0; polls < kPollsPerClockReading; ++polls) {
        if (condition()) return true;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
      }
    }
    return false;
  }

  std::atomic<bool> asleep_ = false;
  std::mutex mutex_;
  std::condition_variable woken_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_WAITER_H_
