#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_PLAN_H_

#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/base/buffer.h"
#include "internal/cholesky/sweeps/dataflow.h"
#include "internal/cholesky/sweeps/sweep_plan.h"

namespace occator::internal::dataflow {

// The tasks of one share. A stage is a level of one sweep: the forward levels come first, each with
// its sums, and then the backward ones from the root down.
struct Plan {
  bool empty() const { return first_round.empty(); }

  Buffer<Task> tasks;
  // For each stage, and one more.
  std::vector<int> first_round;
};

// `scalar_bytes` is the size of an entry of the factor.
Plan PlanShare(const FactorLayout& layout, const SweepPlan& sweeps, int share, int scalar_bytes,
               int num_multiprocessors, int num_threads);

}  // namespace occator::internal::dataflow

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_PLAN_H_
