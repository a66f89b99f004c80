#include "internal/analysis/task_team.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "internal/base/integers.h"
#include "internal/base/standing_team.h"

namespace occator::internal {
namespace {

// In the team that this thread serves.
thread_local int member_index = 0;

// The lock is held for a moment only, and to fall asleep on it would take far longer.
std::unique_lock<std::mutex> LockAwake(std::mutex& mutex) {
  constexpr int kTries = 1000;
  for (int tries = 0; tries < kTries; ++tries) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
  }
  return std::unique_lock(mutex);
}

}  // namespace

void TaskTeam::Run(int num_threads, const std::function<void(TaskTeam&)>& root) {
  TaskTeam team(num_threads);
  const std::function<void()> start = [&] { root(team); };
  // The root is the caller's, which has its data in the cache.
  team.num_unfinished_tasks_ = 1;
  ShareWork(num_threads, [&](int thread) {
    member_index = thread;
    if (thread == 0) team.RunToEnd(start);
    team.Serve();
  });
  team.ThrowIfAnyFailed();
}

void TaskTeam::Spawn(std::function<void()> task) {
  {
    const auto lock = LockAwake(mutex_);
    tasks_.push_back(std::move(task));
    ++num_unfinished_tasks_;
    ++num_offers_;
  }
  waiting_.Announce();
}

int* TaskTeam::Slots(int size) {
  std::vector<int>& slots = slots_[member_index];
  if (SizeOf(slots) < size) slots.resize(size, -1);
  return slots.data();
}

void TaskTeam::Share(int64_t count, int64_t grain, const std::function<void(int, int)>& body) {
  std::atomic<int64_t> next = 0;
  const std::function<void()> work = [&] {
    for (int64_t begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
      body(static_cast<int>(begin), static_cast<int>(std::min(begin + grain, count)));
    }
  };
  Loop loop = {work, std::min(DivideUp(count, grain), SizeOf(slots_)) - 1};
  if (loop.places == 0) return work();
  auto lock = LockAwake(mutex_);
  loops_.push_back(&loop);
  num_offers_ += loop.places;
  lock.unlock();
  waiting_.Announce();

  RunCatching(work);

  lock = LockAwake(mutex_);
  loops_.erase(std::remove(loops_.begin(), loops_.end(), &loop), loops_.end());
  num_offers_ -= loop.places;
  lock.unlock();
  waiting_.Await([&] { return loop.helpers == 0; });
  ThrowIfAnyFailed();
}

// Loops come first, since their callers are nearer the root than the tasks in the queue.
void TaskTeam::Serve() noexcept {
  while (true) {
    waiting_.Await([&] { return num_offers_ > 0 || num_unfinished_tasks_ == 0; });
    if (num_unfinished_tasks_ == 0) return;
    // To queue up for the lock would put threads to sleep, and hold up those that have work.
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      std::this_thread::yield();
    } else if (!loops_.empty()) {
      Loop& loop = *loops_.front();
      if (--loop.places == 0) loops_.erase(loops_.begin());
      ++loop.helpers;
      --num_offers_;
      lock.unlock();
      RunCatching(loop.work);
      if (--loop.helpers == 0) waiting_.Announce();
    } else if (!tasks_.empty()) {
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      --num_offers_;
      lock.unlock();
      RunToEnd(task);
    }
  }
}

void TaskTeam::RunToEnd(const std::function<void()>& task) noexcept {
  RunCatching(task);
  if (--num_unfinished_tasks_ == 0) waiting_.Announce();
}

void TaskTeam::RunCatching(const std::function<void()>& task) noexcept {
  try {
    task();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

void TaskTeam::ThrowIfAnyFailed() {
  const auto lock = LockAwake(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace occator::internal
