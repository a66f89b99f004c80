#ifndef OCCATOR_INTERNAL_ANALYSIS_PANELS_H_
#define OCCATOR_INTERNAL_ANALYSIS_PANELS_H_

#include <vector>

#include "internal/analysis/supernodal_tree.h"

namespace occator::internal {

// Whether the front of supernode s is what is below the one before it, as for a later panel.
inline bool ContinuesFront(const SupernodalTree& tree, int s) {
  return s > 0 && tree.parent[s - 1] == s && tree.num_below(s - 1) == tree.height(s);
}

// The tree whose supernodes start at `first_column`, which holds all of tree.first_column. The
// panels of a supernode form a chain, and its children hang from the first.
SupernodalTree CutIntoPanels(SupernodalTree tree, std::vector<int> first_column);

// Cuts each supernode wider than `max_width` into panels of about equal width.
SupernodalTree LimitWidth(SupernodalTree tree, int max_width);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_PANELS_H_
