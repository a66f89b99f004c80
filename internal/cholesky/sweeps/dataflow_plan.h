#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_PLAN_H_

#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/base/buffer.h"
#include "internal/cholesky/sweeps/dataflow.h"
#include "internal/cholesky/sweeps/sweep_plan.h"

namespace occator::internal::dataflow {

// The forward levels come first, each after its sums, and then the backward ones from the root
// down.
struct Plan {
  bool empty() const { return tasks.empty(); }

  Buffer<Task> tasks;
  int num_forward_rounds = 0;
};

// For a factor in one share. `scalar_bytes` is the size of its entries.
Plan MakePlan(const FactorLayout& layout, const SweepPlan& sweeps, int scalar_bytes,
              int num_multiprocessors, int num_threads);

}  // namespace occator::internal::dataflow

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_PLAN_H_
