#ifndef OCCATOR_INTERNAL_ANALYSIS_LEAF_ORDER_H_
#define OCCATOR_INTERNAL_ANALYSIS_LEAF_ORDER_H_

#include "internal/analysis/graph.h"
#include "occator/views.h"

namespace occator::internal {

inline constexpr int kLargestLeaf = 256;

// Orders up to kLargestLeaf of a graph's vertices, in place, for elimination ahead of all their
// other neighbors. Each pivot has the least approximate fill, from degrees that are exact,
// weighted, and count those neighbors.
void OrderLeaf(const Graph& graph, Span<int> vertices);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_LEAF_ORDER_H_
