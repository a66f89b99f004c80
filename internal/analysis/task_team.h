#ifndef OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_
#define OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_

#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace occator::internal {

// Threads for a recursion whose calls can themselves have parallel loops: near its root the loops
// keep them busy, and further down the calls do.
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
  explicit TaskTeam(int num_threads) : slots_(num_threads) {}

  void Share(int64_t count, int64_t grain, const std::function<void(int, int)>& body);
  void RunCatching(const std::function<void()>& task) noexcept;
  void ThrowIfAnyFailed();

  std::vector<std::vector<int>> slots_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_TASK_TEAM_H_
