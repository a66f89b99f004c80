#ifndef OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_PLAN_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/supernodal_tree.h"
#include "internal/cholesky/batch/step_schedule.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// The GroupTables of one pattern, on the host. They list every product of two tiles, so they grow
// with the flops of a factorization, and suit only small members.
struct GroupPlan {
  // For `num_workers` threads in each lane. 1 gives the order that suits a CPU's cache.
  GroupPlan(const LowerPattern& pattern, const SupernodalTree& tree, int num_workers);

  int64_t bytes() const;

  StepSchedule factorization;
  StepSchedule forward;
  StepSchedule backward;
  std::vector<GroupRow> rows;
  std::vector<int> positions;
  int64_t factor_size = kNumFactorConstants;
  int64_t vector_size = 0;
  // For one member, and one right-hand side.
  double factorization_flops = 0;
  double solve_flops = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_PLAN_H_
