// Evens out the sizes of a share's tasks. Both functions take the tasks sorted by rank, with the
// position at which each rank starts, and update both.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TASK_GRAIN_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TASK_GRAIN_H_

#include <cstdint>
#include <vector>

#include "internal/cholesky/multifrontal/plan.h"

namespace occator::internal::multifrontal {

// A tile of a hub can have so many contributions that all other tasks would wait for it. Puts
// kPartialSum tasks before each such task, and adds their counters and workspace to the share.
void SplitLongAssemblies(SharePlan& share, std::vector<int64_t>& first_of_rank);

// Where a rank holds many small fronts and nothing else, replaces their tasks by kSmallFronts. A
// few are better off with a thread block each.
void GroupSmallFronts(SharePlan& share, std::vector<int64_t>& first_of_rank);

// Whether a front with that many children is small.
constexpr bool IsSmall(const FrontShape& shape, int64_t num_children) {
  return shape.height <= kSmallFront && num_children <= kAddendsAtOnce;
}

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TASK_GRAIN_H_
