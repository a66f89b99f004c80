#ifndef OCCATOR_INTERNAL_ANALYSIS_SUPERNODES_H_
#define OCCATOR_INTERNAL_ANALYSIS_SUPERNODES_H_

#include <vector>

#include "internal/analysis/block_graph.h"
#include "internal/analysis/elimination_tree.h"
#include "internal/analysis/supernodal_tree.h"

namespace occator::internal {

// These return the first node of each supernode, and then the number of nodes.
//
// The longest runs of nodes whose columns can be stored together without explicit zeros.
std::vector<int> FindSupernodes(const EliminationTree& tree);
// Those, with the small ones merged into their parents by the limits on zeros that CHOLMOD uses.
std::vector<int> FindRelaxedSupernodes(const EliminationTree& tree);

// The structure of L, in rows of the matrix, with those supernodes.
SupernodalTree MakeSupernodalTree(const BlockGraph& blocks, const EliminationTree& tree,
                                  const std::vector<int>& first_node, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SUPERNODES_H_
