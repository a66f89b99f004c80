// The child of a fork has a copy of all memory, but only the thread that forked.

#ifndef OCCATOR_INTERNAL_BASE_FORK_H_
#define OCCATOR_INTERNAL_BASE_FORK_H_

#include <atomic>
#include <cstdint>
#include <mutex>

namespace occator::internal {

// The forks between this process and the one that loaded Occator.
uint32_t CountForks();

// The lock of an object that threads may share. If a fork has copied the object in the middle of
// another thread's call, locking fails with kInvalidInput, where std::mutex would wait for ever.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  // CountForks in the high half, and the threads that hold or await the lock in the low half.
  std::atomic<uint64_t> users_ = 0;
  std::mutex mutex_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_FORK_H_
