#ifndef OCCATOR_TESTS_SUPPORT_FAKE_SCHEDULER_H_
#define OCCATOR_TESTS_SUPPORT_FAKE_SCHEDULER_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

namespace occator::test {

// A set of tasks that holds all that they follow: for some streams, the number of first tasks.
using Frontier = std::map<int, int64_t>;

// Streams of tasks, which run only on demand, in any order that their waits allow.
class Scheduler {
 public:
  explicit Scheduler(uint64_t seed) : random_(seed) {}

  int AddStream();
  void Enqueue(int stream, std::function<void()> task);
  // All that a task queued now would follow.
  Frontier End(int stream) const;
  // Whether that end has been reached.
  bool IsIdle(int stream) const;
  void Wait(int stream, const Frontier& awaited);
  // Runs those tasks, and some others.
  void Reach(const Frontier& goal);

  // Makes Reach run nothing but its goal, which leaves the most for Postpone to hold back.
  void BeLazy() { lazy_ = true; }
  // From now on runs the tasks that `stream` should have waited for as late as possible. Returns
  // whether the wait would have added anything.
  bool Postpone(int stream, const Frontier& awaited);

  int64_t pending_tasks() const;

 private:
  struct Task {
    Frontier follows;
    std::function<void()> run;
  };
  struct Line {
    std::deque<Task> tasks;
    int64_t done = 0;
    Frontier waited_for;
    // Streams keep a rank for a while, so that one can run far ahead of another.
    uint64_t rank = 0;
  };

  bool IsDone(const Frontier& frontier) const;
  int64_t CountPostponed(const Frontier& frontier) const;
  // These choose a stream whose next task can run.
  int ChooseByRank(const Frontier* within);
  int ChooseAgainstPostponed(const Frontier& goal);

  std::mt19937_64 random_;
  std::deque<Line> streams_;
  std::set<int> busy_;
  bool lazy_ = false;
  std::optional<Frontier> postponed_;
  int hurried_stream_ = -1;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_FAKE_SCHEDULER_H_
