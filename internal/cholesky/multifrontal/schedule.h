#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SCHEDULE_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SCHEDULE_H_

#include <cstdint>
#include <vector>

#include "internal/cholesky/multifrontal/assembly_tree.h"
#include "internal/cholesky/multifrontal/front_layout.h"
#include "internal/cholesky/multifrontal/update_slabs.h"

namespace occator::internal::multifrontal {

// The round in which each node is assembled and its first panel eliminated. Each further panel
// takes the next round, and a parent starts after its children end.
//
// A round holds the nodes at one depth, so that an update matrix lives for two rounds. Where that
// would take more than a share's budget, its subtrees run in batches, one after another. `weights`
// has the workspace of each node on one share. A budget that cannot be met is exceeded.
std::vector<int> ScheduleNodes(const FrontLayout& layout, const AssemblyTree& nodes,
                               const UpdateSlabs& slabs, const std::vector<int64_t>& weights,
                               const std::vector<int64_t>& budgets);

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_SCHEDULE_H_
