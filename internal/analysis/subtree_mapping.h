#ifndef OCCATOR_INTERNAL_ANALYSIS_SUBTREE_MAPPING_H_
#define OCCATOR_INTERNAL_ANALYSIS_SUBTREE_MAPPING_H_

#include <vector>

#include "internal/analysis/factor_layout.h"

namespace occator::internal {

// Proportional mapping: divides the factor into one share for each of the `capacities`, and in
// proportion to them. Whole subtrees go to shares so that they work side by side. The supernodes
// above those go where there is room, in panels if they must.
FactorLayout MapSubtrees(SupernodalTree tree, const std::vector<double>& capacities);

// The same for the supernodes that are not `set_aside`. Those make up whole subtrees, and go to one
// more share.
FactorLayout MapSubtrees(SupernodalTree tree, const std::vector<double>& capacities,
                         const std::vector<bool>& set_aside);

// For equal shares that should all work at once. The wide supernodes above the subtrees are cut
// into panels of at most `panel_width`, which are dealt out in turn (a block-cyclic mapping).
FactorLayout MapSideBySide(SupernodalTree tree, int num_shares, int panel_width);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SUBTREE_MAPPING_H_
