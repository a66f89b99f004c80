#include "internal/base/fork.h"

#include <pthread.h>

#include <locale>

#include "internal/base/error.h"

namespace occator::internal {
namespace {

uint32_t num_forks = 0;
[[maybe_unused]] const int kForkCounter = pthread_atfork(nullptr, nullptr, [] { ++num_forks; });

// libstdc++ sets up its locales at their first use, and a fork in the middle leaves them broken.
[[maybe_unused]] const std::locale& kLocaleBeforeAnyFork = std::locale::classic();

}  // namespace

uint32_t CountForks() { return num_forks; }

void ForkSafeMutex::lock() {
  const uint64_t forks = CountForks();
  uint64_t users = users_;
  uint32_t count = 0;
  do {
    count = static_cast<uint32_t>(users);
    Require(count == 0 || users >> 32 == forks,
            "another thread was using this object when the process forked; make a new one");
  } while (!users_.compare_exchange_weak(users, forks << 32 | (count + 1)));
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  --users_;
}

}  // namespace occator::internal
