#ifndef OCCATOR_INTERNAL_ANALYSIS_ELIMINATION_TREE_H_
#define OCCATOR_INTERNAL_ANALYSIS_ELIMINATION_TREE_H_

#include "internal/analysis/graph.h"
#include "internal/base/buffer.h"

namespace occator::internal {

// The elimination tree of a graph's vertices. Its nodes are numbered in postorder.
struct EliminationTree {
  int size() const { return static_cast<int>(vertex.size()); }

  // The vertex of each node, and the node of each vertex.
  Buffer<int> vertex;
  Buffer<int> node;
  // kNoParent for a root.
  Buffer<int> parent;
  // The columns of L in each node, and the rows of L below them.
  Buffer<int> width;
  Buffer<int> num_below;
};

// The tree for eliminating the vertices in `order`. Of a node's children, the last has the most
// rows below it, and so is the best to share a supernode with.
EliminationTree MakeEliminationTree(const Graph& graph, Buffer<int> order, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_ELIMINATION_TREE_H_
