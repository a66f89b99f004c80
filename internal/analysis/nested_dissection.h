#ifndef OCCATOR_INTERNAL_ANALYSIS_NESTED_DISSECTION_H_
#define OCCATOR_INTERNAL_ANALYSIS_NESTED_DISSECTION_H_

#include "internal/analysis/graph.h"
#include "internal/base/buffer.h"

namespace occator::internal {

// The vertices in an order of elimination: two sides, each ordered the same way, and then the
// separator between them. The order depends on the graph alone, not on the threads.
Buffer<int> OrderByNestedDissection(const Graph& graph, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_NESTED_DISSECTION_H_
