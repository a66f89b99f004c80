#ifndef OCCATOR_INTERNAL_ANALYSIS_SUBGRAPH_H_
#define OCCATOR_INTERNAL_ANALYSIS_SUBGRAPH_H_

#include <array>

#include "internal/analysis/coarsening.h"
#include "internal/analysis/graph.h"
#include "internal/analysis/separator.h"
#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

// An order of a graph's vertices, and its inverse.
struct Numbering {
  Buffer<int> vertex;
  Buffer<int> number;
};

// Left, right, and then between, each in the order that they had.
Numbering NumberBySide(const Separator& separator, std::array<int, 3>* sizes, int num_threads);

// The graph among the vertices with the numbers [begin, end), which count from `begin` in it.
Graph Subgraph(const Graph& graph, const Numbering& numbering, int begin, int end, int num_threads);

// What is left of the coarser graphs for `subgraph`, whose vertices were `members` before. An edge
// stays if both of its ends do, so a coarse separator still separates the finer graph.
Hierarchy Restrict(const Hierarchy& hierarchy, const Graph& subgraph, const int* members,
                   int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SUBGRAPH_H_
