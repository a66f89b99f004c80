#ifndef OCCATOR_INTERNAL_BASE_WAITING_ROOM_H_
#define OCCATOR_INTERNAL_BASE_WAITING_ROOM_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace occator::internal {

// Where threads wait for a change of atomic variables: first by yielding, and then asleep.
class WaitingRoom {
 public:
  template <typename Condition>
  void Await(const Condition& condition) {
    // Longer than most steps on a GPU, since waking a team takes as long as a short loop.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
    while (!condition()) {
      std::this_thread::yield();
      if (std::chrono::steady_clock::now() < deadline) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      changed_.wait(lock, condition);
      --sleepers_;
    }
  }

  void Announce() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

 private:
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_WAITING_ROOM_H_
