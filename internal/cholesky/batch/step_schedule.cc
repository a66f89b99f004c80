#include "internal/cholesky/batch/step_schedule.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "internal/base/integers.h"

namespace occator::internal {
namespace {

// The most terms of one sum that are ready in the same step, and the most in all.
constexpr int kMostTermsInStep = 16;
constexpr int kMostTermsInSum = 256;

bool IsReadyEarlier(const TimedTerm& a, const TimedTerm& b) { return a.ready < b.ready; }

}  // namespace

int64_t StepSchedule::bytes() const {
  return SizeOf(first_task) * int64_t{sizeof(int)} + SizeOf(tasks) * int64_t{sizeof(GroupTask)} +
         SizeOf(terms) * int64_t{sizeof(GroupTerm)};
}

int StepScheduler::Add(GroupTask whole, int earliest, std::vector<TimedTerm>* terms) {
  ShortenSums(terms);
  return AddTasks(whole, earliest, terms->begin(), terms->end());
}

// Leaves the terms in the order in which they are ready.
void StepScheduler::ShortenSums(std::vector<TimedTerm>* terms) {
  std::vector<TimedTerm> shorter;
  const auto add_in_parts = [&](Iterator begin, Iterator end, int64_t most) {
    const int64_t count = end - begin;
    const int64_t parts = DivideUp(count, most);
    for (int64_t part = 0; part < parts; ++part) {
      shorter.push_back(
          AddPartialSum(begin + count * part / parts, begin + count * (part + 1) / parts));
    }
  };
  for (;; *terms = std::exchange(shorter, {})) {
    if (terms->size() > 1) std::stable_sort(terms->begin(), terms->end(), IsReadyEarlier);
    if (terms->size() <= kMostTermsInStep) return;
    for (auto begin = terms->cbegin(); begin != terms->cend();) {
      const auto end = std::upper_bound(begin, terms->cend(), *begin, IsReadyEarlier);
      if (end - begin > kMostTermsInStep) {
        add_in_parts(begin, end, kMostTermsInStep);
      } else {
        shorter.insert(shorter.end(), begin, end);
      }
      begin = end;
    }
    if (shorter.size() < terms->size()) continue;
    if (terms->size() <= kMostTermsInSum) return;
    shorter.clear();
    add_in_parts(terms->cbegin(), terms->cend(), kMostTermsInSum / 2);
  }
}

// The partial sum S is minus the sum of its terms, so the term that stands for them is −I S.
TimedTerm StepScheduler::AddPartialSum(Iterator begin, Iterator end) {
  GroupTask task = {};
  task.target = static_cast<int>(*size_);
  task.height = kind_ == kOfTiles ? kPanelWidth : 1;
  task.width = kPanelWidth;
  *size_ += int64_t{task.height} * task.width;
  GroupTerm term = {kMinusIdentityAt, task.target, kAllTileRows, kAllTileRows, kPanelWidth};
  if (kind_ == kOfTiles) std::swap(term.left, term.right);
  return {AddTasks(task, 0, begin, end), term};
}

int StepScheduler::AddTasks(GroupTask whole, int earliest, Iterator begin, Iterator end) {
  const int last_step = begin == end ? earliest : std::max(earliest, (end - 1)->ready);
  const size_t first_task = steps_.size();
  const auto first_term = static_cast<int>(schedule_.terms.size());
  for (auto term = begin; term != end; ++term) schedule_.terms.push_back(term->term);

  // From the last task back to the first. Each takes the terms that are not ready before its step,
  // and then those of earlier steps for as long as they fit.
  GroupTask task = whole;
  task.filled = 0xffff;
  int step = last_step;
  do {
    auto first = end;
    while (first != begin) {
      const auto run = std::lower_bound(begin, first, *(first - 1), IsReadyEarlier);
      if (run->ready < step && end - run > terms_per_task_) break;
      first = run;
    }
    task.first_term = first_term + static_cast<int>(first - begin);
    task.num_terms = static_cast<unsigned>(end - first);
    if (first == begin) task.filled = whole.filled;
    schedule_.tasks.push_back(task);
    steps_.push_back(step);
    task.end = static_cast<unsigned>(TaskEnd::kNothing);
    end = first;
    if (end != begin) step = (end - 1)->ready;
  } while (end != begin);
  std::reverse(schedule_.tasks.begin() + first_task, schedule_.tasks.end());
  std::reverse(steps_.begin() + first_task, steps_.end());
  return last_step + 1;
}

StepSchedule StepScheduler::Finish(bool in_parallel) && {
  if (!in_parallel) {
    schedule_.first_task.push_back(static_cast<int>(steps_.size()));
    return std::move(schedule_);
  }
  // The long tasks of a step start first, and the threads of a warp get tasks that are alike.
  const auto key = [&](int index) {
    const GroupTask& task = schedule_.tasks[index];
    return std::tuple(steps_[index], -static_cast<int>(task.num_terms), unsigned{task.end}, index);
  };
  std::vector<int> order(steps_.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });

  StepSchedule sorted;
  sorted.tasks.reserve(schedule_.tasks.size());
  sorted.terms.reserve(schedule_.terms.size());
  for (size_t k = 0; k < order.size(); ++k) {
    GroupTask& task = sorted.tasks.emplace_back(schedule_.tasks[order[k]]);
    const auto terms = schedule_.terms.begin() + task.first_term;
    task.first_term = static_cast<int>(sorted.terms.size());
    sorted.terms.insert(sorted.terms.end(), terms, terms + task.num_terms);
    if (k + 1 == order.size() || steps_[order[k + 1]] != steps_[order[k]]) {
      sorted.first_task.push_back(static_cast<int>(k + 1));
    }
  }
  return sorted;
}

}  // namespace occator::internal
