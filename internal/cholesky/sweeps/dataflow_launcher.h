#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_LAUNCHER_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_LAUNCHER_H_

#include "internal/cholesky/sweeps/dataflow_plan.h"
#include "internal/cholesky/sweeps/program.h"
#include "internal/device/array.h"
#include "occator/views.h"

namespace occator::internal::dataflow {

// A plan on its GPU. `sweeps` is never kForwardInA.
template <typename T>
class Launcher {
 public:
  // `plan` must stay until the queue has copied it.
  Launcher(const Queue& queue, const Plan& plan, const SweepPlan::Share& rows)
      : num_forward_rounds_(plan.num_forward_rounds),
        num_pivots_(rows.num_pivots),
        num_work_rows_(rows.num_work_rows),
        tasks_(queue, plan.tasks),
        ticket_(queue.device(), 1) {
    queue.Zero(ticket_.data(), 1);
    Dispatch(queue, [](const auto& typed) { Prepare<T>(typed); });
  }

  // The rows that must be pending at the launch. x, y and the updates follow one another. The
  // forward sweep reads only updates, and the backward sweep alone is given y.
  Span<T> AwaitedRows(Sweeps sweeps, T* work) const {
    const int first = sweeps == Sweeps::kForward ? 2 * num_pivots_ : 0;
    return {work + first, EndOfAwaited(sweeps) - first};
  }
  void MarkPending(const Queue& queue, Sweeps sweeps, T* work) const {
    const Span<T> rows = AwaitedRows(sweeps, work);
    queue.FillBytes(rows.data(), kPendingByte, rows.size());
  }

  void Launch(const Queue& queue, Sweeps sweeps, const Arrays<T>& arrays) {
    const int first = sweeps == Sweeps::kBackward ? num_forward_rounds_ : 0;
    const auto end =
        sweeps == Sweeps::kForward ? num_forward_rounds_ : static_cast<int>(tasks_.size() / kRound);
    const Rounds<T> rounds = {arrays,
                              tasks_.data() + int64_t{first} * kRound,
                              end - first,
                              ticket_.data(),
                              num_pivots_,
                              num_work_rows_,
                              EndOfAwaited(sweeps)};
    Dispatch(queue, [&](const auto& typed) { Run(typed, rounds); });
  }

 private:
  int EndOfAwaited(Sweeps sweeps) const {
    return sweeps == Sweeps::kBackward ? num_pivots_ : num_work_rows_;
  }

  int num_forward_rounds_;
  int num_pivots_;
  int num_work_rows_;
  Array<Task> tasks_;
  Array<unsigned> ticket_;
};

}  // namespace occator::internal::dataflow

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_LAUNCHER_H_
