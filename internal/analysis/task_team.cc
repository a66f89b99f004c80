#include "internal/analysis/task_team.h"

#include <omp.h>

#include <algorithm>
#include <atomic>

#include "internal/base/integers.h"
#include "internal/base/standing_team.h"

namespace occator::internal {

void TaskTeam::Run(int num_threads, const std::function<void(TaskTeam&)>& root) {
  TaskTeam team(num_threads);
  const std::function<void()> start = [&] { root(team); };
  ShareTasks(num_threads, [&] { team.RunCatching(start); });
  team.ThrowIfAnyFailed();
}

void TaskTeam::Spawn(std::function<void()> task) {
  // Copying the function into the task could throw where nothing can catch it.
  auto* owned = new std::function<void()>(std::move(task));
#pragma omp task firstprivate(owned)
  {
    RunCatching(*owned);
    delete owned;
  }
}

int* TaskTeam::Slots(int size) {
  std::vector<int>& slots = slots_[omp_get_thread_num()];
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
  const int64_t num_workers = std::min(DivideUp(count, grain), SizeOf(slots_));
#pragma omp taskgroup
  {
    for (int helper = 1; helper < num_workers; ++helper) {
#pragma omp task shared(work)
      RunCatching(work);
    }
    RunCatching(work);
  }
  ThrowIfAnyFailed();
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
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace occator::internal
