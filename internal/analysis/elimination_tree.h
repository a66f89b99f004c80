#ifndef OCCATOR_INTERNAL_ANALYSIS_ELIMINATION_TREE_H_
#define OCCATOR_INTERNAL_ANALYSIS_ELIMINATION_TREE_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/graph.h"
#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

// The supernodal elimination tree of a graph. A node is a vertex, named by its place in the order
// that was given. The columns of L follow a postorder of the tree. It has no explicit zeros,
// but for a few percent where it would otherwise have very many narrow and high supernodes.
struct EliminationTree {
  int size() const { return static_cast<int>(parent.size()); }
  int width(int s) const { return first_column[s + 1] - first_column[s]; }

  // The entries of L that are not zero by structure.
  int64_t nonzeros = 0;

  // For each node: its vertex, and its columns of L.
  Buffer<int> vertex;
  Buffer<int> node_column;
  Buffer<int> node_width;

  // For each supernode, in postorder. The parent of a root is kNoParent.
  Buffer<int> parent;
  // This has one more element.
  Buffer<int> first_column;
  // The rows of L below it: their number, and their nodes, whose columns ascend.
  Buffer<int> num_below;
  struct List {
    const int* nodes;
    int size;
  };
  Buffer<List> below;
  // What those lists point into.
  std::vector<std::vector<Buffer<int>>> storage;
};

// The tree for eliminating the vertices in `order`. Of a supernode's children, the last has the
// most rows below it, and so is the best to amalgamate it with.
EliminationTree MakeEliminationTree(const Graph& graph, Buffer<int> order, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_ELIMINATION_TREE_H_
