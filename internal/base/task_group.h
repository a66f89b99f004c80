#ifndef OCCATOR_INTERNAL_BASE_TASK_GROUP_H_
#define OCCATOR_INTERNAL_BASE_TASK_GROUP_H_

#include <exception>
#include <functional>
#include <list>
#include <mutex>

#include "internal/base/thread_pool.h"

namespace occator::internal {

// Tasks that may spawn more tasks, and may have parallel loops. Idle threads help with the loops
// first, and then take the oldest task.
class TaskGroup final : private Job {
 public:
  // Calls `root` on this thread, and returns when all that it spawned is done too. Throws what one
  // of the tasks threw.
  static void Run(int num_threads, const std::function<void(TaskGroup&)>& root);

  // For the group's tasks to call.
  void Spawn(std::function<void()> task);

 private:
  explicit TaskGroup(int num_threads) : Job(num_threads) {}

  void Work(int thread) noexcept override;
  void RunCatching(const std::function<void()>& task) noexcept;

  // Guards the rest. The job is open while tasks_ has any.
  std::mutex mutex_;
  // Its constructor does not throw, so Finish is always reached.
  std::list<std::function<void()>> tasks_;
  std::exception_ptr failure_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_TASK_GROUP_H_
