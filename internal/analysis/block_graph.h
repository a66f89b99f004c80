#ifndef OCCATOR_INTERNAL_ANALYSIS_BLOCK_GRAPH_H_
#define OCCATOR_INTERNAL_ANALYSIS_BLOCK_GRAPH_H_

#include <vector>

#include "internal/analysis/graph.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/views.h"

namespace occator::internal {

// The graph of a matrix with one vertex for each block of consecutive rows.
struct BlockGraph {
  Graph graph;
  // One more element than there are blocks.
  std::vector<int> first_row;
};

// Without `block_sizes`, a block is a run of rows with the same pattern. With them, which must add
// up to the number of rows, a block that has any entry is taken to have all.
BlockGraph MakeBlockGraph(const LowerPattern& pattern, Span<const int> block_sizes,
                          int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_BLOCK_GRAPH_H_
