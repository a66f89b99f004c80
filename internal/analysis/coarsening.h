#ifndef OCCATOR_INTERNAL_ANALYSIS_COARSENING_H_
#define OCCATOR_INTERNAL_ANALYSIS_COARSENING_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/graph.h"

namespace occator::internal {

struct CoarseGraph {
  Graph graph;
  // For each vertex of the finer graph.
  Buffer<int> coarse_vertex;
};

// Ever coarser versions of a graph.
using Hierarchy = std::vector<CoarseGraph>;

// A hierarchy that the parts of a graph will inherit follows its numbering closely and leaves out
// the first level. One for another try at a separator is more random, and has every level.
enum class Coarsening { kInherited, kAnotherTry };

// Merges pairs of strongly connected vertices, again and again, until few are left or few can be
// merged. It is quickest where neighbors have near numbers. The result depends on the seed, and not
// on the threads.
Hierarchy Coarsen(const Graph& graph, Coarsening kind, uint32_t seed, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_COARSENING_H_
