#ifndef OCCATOR_INTERNAL_ANALYSIS_LOOSE_BLOCKS_H_
#define OCCATOR_INTERNAL_ANALYSIS_LOOSE_BLOCKS_H_

#include <optional>
#include <vector>

#include "internal/analysis/block_graph.h"
#include "internal/analysis/graph.h"
#include "internal/base/buffer.h"

namespace occator::internal {

// The blocks of a matrix from which some zeros were dropped, so that their rows are no longer
// exactly alike. Each is a run of a BlockGraph's vertices. They serve only to order those.
struct LooseBlocks {
  // The order of the BlockGraph's vertices, for an order of these.
  Buffer<int> Expand(const Buffer<int>& order) const;

  Graph graph;
  // One more element than there are loose blocks.
  std::vector<int> first_vertex;
};

// Looks for a size such that the rows of a block touch nearly the same other blocks.
std::optional<LooseBlocks> FindLooseBlocks(const BlockGraph& blocks, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_LOOSE_BLOCKS_H_
