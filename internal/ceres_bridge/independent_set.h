// Which columns of a Jacobian Ceres would eliminate. Its iterative solvers take other steps with
// other columns.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_INDEPENDENT_SET_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_INDEPENDENT_SET_H_

#include <vector>

#include "internal/ceres_bridge/problem_blocks.h"

namespace occator::internal {

// Flags the columns of a maximal set of which no two share a row. It is chosen as Ceres chooses
// it: greedily, those with the fewest neighbours first.
std::vector<char> FindIndependentColumns(const RowPattern& pattern, int num_threads);

bool AreIndependent(const RowPattern& pattern, const std::vector<char>& columns, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_INDEPENDENT_SET_H_
