#ifndef OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_
#define OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_

#include "internal/analysis/coarsening.h"
#include "internal/analysis/graph.h"
#include "internal/analysis/separator.h"

namespace occator::internal {

// Separates the coarsest graph, and refines the separator on the way back. With several tries, each
// coarsens the last levels in its own way. The cost is infinite if none was found, as in a clique.
Separator SeparateByLevels(const Graph& graph, const Hierarchy& hierarchy, int num_tries,
                           int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_
