#ifndef OCCATOR_INTERNAL_ANALYSIS_MINIMUM_DEGREE_H_
#define OCCATOR_INTERNAL_ANALYSIS_MINIMUM_DEGREE_H_

#include "internal/analysis/graph.h"
#include "internal/base/buffer.h"

namespace occator::internal {

// The vertices in the order of AMD, which takes them all to weigh the same.
Buffer<int> OrderByMinimumDegree(const Graph& graph);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_MINIMUM_DEGREE_H_
