#ifndef OCCATOR_INTERNAL_CHOLESKY_BATCH_STEP_SCHEDULE_H_
#define OCCATOR_INTERNAL_CHOLESKY_BATCH_STEP_SCHEDULE_H_

#include <cstdint>
#include <vector>

#include "internal/cholesky/batch/group_tables.h"

namespace occator::internal {

// A StepTable on the host.
struct StepSchedule {
  int64_t bytes() const;

  std::vector<int> first_task = {0};
  std::vector<GroupTask> tasks;
  std::vector<GroupTerm> terms;
};

// A term, and the first step in which its operands are complete.
struct TimedTerm {
  int ready;
  GroupTerm term;
};

// Turns the sum of each tile into tasks. Terms that are ready early are subtracted early, so that
// few are left for the step that the tile's dependents wait for. Long sums are added up as trees,
// which bounds their rounding errors as well as their time.
class StepScheduler {
 public:
  enum Kind { kOfTiles, kOfVectors };

  // Partial sums get the positions from `*size` on, and add to it.
  StepScheduler(Kind kind, int terms_per_task, int64_t* size)
      : kind_(kind), terms_per_task_(terms_per_task), size_(size) {}

  // `whole` is the task that would do everything, with no terms set. It cannot end before step
  // `earliest`. Returns the first step that can read its result. Reorders and changes `terms`.
  int Add(GroupTask whole, int earliest, std::vector<TimedTerm>* terms);

  // With `in_parallel`, the tasks are sorted into steps. Otherwise they stay in the order in which
  // they were added, as one step for one thread.
  StepSchedule Finish(bool in_parallel) &&;

 private:
  using Iterator = std::vector<TimedTerm>::const_iterator;

  void ShortenSums(std::vector<TimedTerm>* terms);
  TimedTerm AddPartialSum(Iterator begin, Iterator end);
  int AddTasks(GroupTask whole, int earliest, Iterator begin, Iterator end);

  Kind kind_;
  int terms_per_task_;
  int64_t* size_;
  StepSchedule schedule_;
  // Of each task.
  std::vector<int> steps_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_BATCH_STEP_SCHEDULE_H_
