#ifndef OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_
#define OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include "internal/base/waiting_room.h"

namespace occator::internal {

// Threads for a recursion whose calls can themselves have parallel loops: near its root the loops
// keep them busy, and further down the calls do.
//
// It does without OpenMP's tasks, since LLVM's runtime corrupts its memory when a thread that has
// spawned some ends.
class TaskTeam {
 public:
  // Returns when `root` and all that it spawned are done. Throws what one of them threw.
  static void Run(int num_threads, const std::function<void(TaskTeam&)>& root);

  void Spawn(std::function<void()> task);

  // Calls body(begin, end) for the ranges of `grain` indices that make up [0, count), and waits.
  template <typename Body>
  void ForRanges(int64_t count, int64_t grain, const Body& body) {
    if (count > grain) {
      Share(count, grain, std::cref(body));
    } else if (count > 0) {
      body(0, static_cast<int>(count));
    }
  }

  // The calling thread's table of at least `size` elements, which are -1 and must be left so.
  // It is valid until the thread next calls the team.
  int* Slots(int size);

 private:
  // A loop whose caller would welcome more helpers.
  struct Loop {
    const std::function<void()>& work;
    int64_t places;
    std::atomic<int> helpers = 0;
  };

  explicit TaskTeam(int num_threads) : slots_(num_threads) {}

  // Works until no task is left.
  void Serve() noexcept;
  void RunToEnd(const std::function<void()>& task) noexcept;
  void Share(int64_t count, int64_t grain, const std::function<void(int, int)>& body);
  void RunCatching(const std::function<void()>& task) noexcept;
  void ThrowIfAnyFailed();

  std::vector<std::vector<int>> slots_;
  // The tasks in the queue, and the places in the loops.
  std::atomic<int64_t> num_offers_ = 0;
  std::atomic<int64_t> num_unfinished_tasks_ = 0;
  WaitingRoom waiting_;
  // Guards the rest.
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  std::vector<Loop*> loops_;
  std::exception_ptr failure_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_
