#ifndef OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_
#define OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/base/task_group.h"

namespace occator::internal {

// What each step of nested dissection is given: its tasks, its loops, and a table for each thread.
// Near the root of the recursion the loops keep the threads busy, and further down the tasks do.
class TaskTeam {
 public:
  // Returns when `root` and all that it spawned are done. Throws what one of them threw.
  static void Run(int num_threads, const std::function<void(TaskTeam&)>& root) {
    TaskTeam team(num_threads);
    TaskGroup::Run(num_threads, [&](TaskGroup& tasks) {
      team.tasks_ = &tasks;
      root(team);
    });
  }

  void Spawn(std::function<void()> task) { tasks_->Spawn(std::move(task)); }

  // Calls body(begin, end) for the ranges of `grain` indices that make up [0, count), and waits.
  template <typename Body>
  void ForRanges(int64_t count, int64_t grain, const Body& body) {
    ParallelRanges(num_threads_, count, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
      body(static_cast<int>(begin), static_cast<int>(end));
    });
  }

  // The calling thread's table of at least `size` elements, which are -1 and must be left so.
  // It is valid until the thread next calls the team.
  int* Slots(int size) {
    std::vector<int>& slots = slots_[num_threads_ > 1 ? PoolThreadIndex() : 0];
    if (SizeOf(slots) < size) slots.resize(size, -1);
    return slots.data();
  }

 private:
  explicit TaskTeam(int num_threads)
      : num_threads_(num_threads), slots_(num_threads > 1 ? kMaxThreads : 1) {}

  const int num_threads_;
  TaskGroup* tasks_ = nullptr;
  std::vector<std::vector<int>> slots_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_
