#ifndef OCCATOR_INTERNAL_ANALYSIS_SUBTREE_MAPPING_H_
#define OCCATOR_INTERNAL_ANALYSIS_SUBTREE_MAPPING_H_

#include <vector>

#include "internal/analysis/factor_layout.h"

namespace occator::internal {

// Proportional mapping: divides the factor into one share for each of the `capacities`, and in
// proportion to them. Whole subtrees go to shares so that they work side by side. The supernodes
// above those go where there is room, in panels if they must.
FactorLayout MapSubtrees(SupernodalTree tree, const std::vector<double>& capacities);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SUBTREE_MAPPING_H_
