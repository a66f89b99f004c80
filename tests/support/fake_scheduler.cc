#include "tests/support/fake_scheduler.h"

#include <algorithm>
#include <utility>

#include "internal/base/integers.h"

namespace occator::test {
namespace {

using internal::SizeOf;

int64_t TasksOf(const Frontier& frontier, int stream) {
  const auto found = frontier.find(stream);
  return found == frontier.end() ? 0 : found->second;
}

}  // namespace

int Scheduler::AddStream() {
  streams_.emplace_back().rank = random_();
  return static_cast<int>(streams_.size()) - 1;
}

void Scheduler::Enqueue(int stream, std::function<void()> task) {
  streams_[stream].tasks.push_back({End(stream), std::move(task)});
  busy_.insert(stream);
}

Frontier Scheduler::End(int stream) const {
  const Line& line = streams_[stream];
  Frontier end;
  for (const auto& [other, count] : line.waited_for) {
    if (count > streams_[other].done) end[other] = count;
  }
  end[stream] = line.done + SizeOf(line.tasks);
  return end;
}

bool Scheduler::IsIdle(int stream) const {
  return streams_[stream].tasks.empty() && IsDone(streams_[stream].waited_for);
}

void Scheduler::Wait(int stream, const Frontier& awaited) {
  Frontier end = End(stream);
  for (const auto& [other, count] : awaited) end[other] = std::max(end[other], count);
  streams_[stream].waited_for = std::move(end);
}

void Scheduler::Reach(const Frontier& goal) {
  while (!IsDone(goal)) {
    const int stream =
        postponed_ ? ChooseAgainstPostponed(goal) : ChooseByRank(lazy_ ? &goal : nullptr);
    Line& line = streams_[stream];
    const Task task = std::move(line.tasks.front());
    line.tasks.pop_front();
    ++line.done;
    if (line.tasks.empty()) busy_.erase(stream);
    if (random_() % 8 == 0) line.rank = random_();
    task.run();
  }
}

bool Scheduler::Postpone(int stream, const Frontier& awaited) {
  postponed_ = awaited;
  hurried_stream_ = stream;
  return CountPostponed(awaited) > CountPostponed(End(stream));
}

int64_t Scheduler::pending_tasks() const {
  int64_t count = 0;
  for (const int stream : busy_) count += SizeOf(streams_[stream].tasks);
  return count;
}

bool Scheduler::IsDone(const Frontier& frontier) const {
  return std::all_of(frontier.begin(), frontier.end(),
                     [&](const auto& entry) { return streams_[entry.first].done >= entry.second; });
}

int64_t Scheduler::CountPostponed(const Frontier& frontier) const {
  int64_t total = 0;
  for (const auto& [stream, count] : frontier) {
    total +=
        std::max<int64_t>(0, std::min(count, TasksOf(*postponed_, stream)) - streams_[stream].done);
  }
  return total;
}

int Scheduler::ChooseByRank(const Frontier* within) {
  int best = -1;
  for (const int stream : busy_) {
    const Line& line = streams_[stream];
    if (within != nullptr && line.done >= TasksOf(*within, stream)) continue;
    if (!IsDone(line.tasks.front().follows)) continue;
    if (best < 0 || line.rank > streams_[best].rank) best = stream;
  }
  return best;
}

// Heads for the task, among those not postponed, that needs the fewest postponed ones.
int Scheduler::ChooseAgainstPostponed(const Frontier& goal) {
  std::optional<std::pair<int64_t, bool>> least_cost;
  Frontier target = goal;
  for (const int stream : busy_) {
    const Line& line = streams_[stream];
    const int64_t index = std::max(line.done, TasksOf(*postponed_, stream));
    if (index >= line.done + SizeOf(line.tasks)) continue;
    const Frontier& follows = line.tasks[index - line.done].follows;
    const std::pair cost(CountPostponed(follows), stream != hurried_stream_);
    if (cost.first > 0 && index >= TasksOf(goal, stream)) continue;
    if (least_cost && *least_cost <= cost) continue;
    least_cost = cost;
    target = follows;
    target[stream] = index + 1;
  }
  return ChooseByRank(&target);
}

}  // namespace occator::test
