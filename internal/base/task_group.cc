#include "internal/base/task_group.h"

#include <thread>
#include <utility>

namespace occator::internal {
namespace {

// The lock is held for a moment only, and to fall asleep on it would take far longer.
std::unique_lock<std::mutex> LockAwake(std::mutex& mutex) {
  constexpr int kTries = 1000;
  for (int tries = 0; tries < kTries; ++tries) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
  }
  return std::unique_lock(mutex);
}

}  // namespace

void TaskGroup::Run(int num_threads, const std::function<void(TaskGroup&)>& root) {
  TaskGroup group(num_threads);
  const auto start = [&] { root(group); };
  group.RunCatching(std::cref(start));
  group.Finish();
  if (group.failure_) std::rethrow_exception(group.failure_);
}

void TaskGroup::Spawn(std::function<void()> task) {
  const auto lock = LockAwake(mutex_);
  tasks_.push_back(std::move(task));
  Open(static_cast<int64_t>(tasks_.size()));
}

void TaskGroup::Work(int /*thread*/) noexcept {
  // To queue up for the lock would put threads to sleep, and hold up those that have work.
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::this_thread::yield();
  if (tasks_.empty()) return;
  const std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  if (tasks_.empty()) Close();
  lock.unlock();
  RunCatching(task);
}

void TaskGroup::RunCatching(const std::function<void()>& task) noexcept {
  try {
    task();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace occator::internal
