#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_SHARE_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_SHARE_H_

#include "internal/cholesky/sweeps/dataflow_plan.h"
#include "internal/cholesky/sweeps/program.h"
#include "internal/device/array.h"
#include "occator/views.h"

namespace occator::internal {

// One share's dataflow plan on its GPU, and its launches.
template <typename T>
class DataflowShare {
 public:
  struct Arrays {
    const T* factor;
    const int* table;
    const int* sum_sources;
    T* work;
  };

  // `plan`, `rows` and the arrays must outlive it. `order` is that of the tree, or empty if it will
  // never be given a caller's vectors.
  DataflowShare(const Queue& queue, const dataflow::Plan& plan, const SweepPlan::Share& rows,
                Span<const int> order, const Arrays& arrays)
      : plan_(&plan),
        rows_(&rows),
        arrays_(arrays),
        tasks_(queue, plan.tasks),
        order_(queue, order),
        ticket_(queue.device(), 1) {
    queue.Zero(ticket_.data(), 1);
    Dispatch(queue, [](const auto& typed) { dataflow::Prepare<T>(typed); });
    queue.Synchronize();
  }

  // Without data in b or x, the input and the result are in the work array.
  void Start(const Queue& queue, Sweeps sweeps, DenseView<const T> b) const {
    const dataflow::Start<T> start = {arrays_.work, rows_->num_pivots, Awaited(Directions(sweeps)),
                                      VectorOf(b, !IsInL(sweeps)),
                                      InputRow(*rows_, /*by_dataflow=*/true, sweeps)};
    Dispatch(queue, [&](const auto& typed) { dataflow::Run(typed, start); });
  }
  void RunStages(const Queue& queue, Sweeps sweeps, int first, int end, DenseView<T> x) {
    const int first_round = plan_->first_round[first];
    const dataflow::Rounds<T> rounds = {
        tasks_.data() + int64_t{first_round} * dataflow::kRound,
        plan_->first_round[end] - first_round,
        ticket_.data(),
        arrays_.factor,
        arrays_.table,
        arrays_.sum_sources,
        arrays_.work,
        rows_->num_pivots,
        rows_->num_work_rows,
        Awaited(Directions(sweeps)),
        VectorOf(x, sweeps == Sweeps::kBoth),
        x.data != nullptr && Directions(sweeps) == Sweeps::kForward};
    Dispatch(queue, [&](const auto& typed) { dataflow::Run(typed, rounds); });
  }

 private:
  dataflow::AwaitedRows Awaited(Sweeps sweeps) const {
    // x, y and the updates follow one another, and the forward sweep reads no y.
    const int begin = sweeps == Sweeps::kForward ? 2 * rows_->num_pivots : 0;
    const int end = sweeps == Sweeps::kBackward ? rows_->num_pivots : rows_->num_work_rows;
    return {begin, end, rows_->first_message_row, rows_->end_message_row};
  }

  template <typename U>
  dataflow::CallersVector<U> VectorOf(DenseView<U> view, bool is_permuted) const {
    return {view.data, view.row_stride, is_permuted ? order_.data() : nullptr};
  }

  const dataflow::Plan* plan_;
  const SweepPlan::Share* rows_;
  Arrays arrays_;
  Array<dataflow::Task> tasks_;
  Array<int> order_;
  Array<unsigned> ticket_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_SHARE_H_
