#ifndef OCCATOR_INTERNAL_ANALYSIS_LEAF_ORDER_H_
#define OCCATOR_INTERNAL_ANALYSIS_LEAF_ORDER_H_

#include "internal/analysis/graph.h"
#include "occator/views.h"

namespace occator::internal {

// Orders a few of a graph's vertices, in place, for elimination ahead of all their other neighbors.
// Those count in the degrees, which are exact and weighted. The time is quadratic in the number of
// vertices. `slots` has an element for every vertex of the graph, which is -1 before and after.
void OrderLeaf(const Graph& graph, Span<int> vertices, int* slots);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_LEAF_ORDER_H_
