#ifndef OCCATOR_INTERNAL_ANALYSIS_SUPERNODES_H_
#define OCCATOR_INTERNAL_ANALYSIS_SUPERNODES_H_

#include "internal/analysis/block_graph.h"
#include "internal/analysis/elimination_tree.h"
#include "internal/analysis/supernodal_tree.h"

namespace occator::internal {

// Merges small supernodes into the parents that follow them, by the limits on zeros that CHOLMOD
// uses.
void RelaxSupernodes(int num_threads, EliminationTree* tree);

// The structure of L in rows of the matrix.
SupernodalTree MakeSupernodalTree(const BlockGraph& blocks, const EliminationTree& tree,
                                  int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SUPERNODES_H_
