#ifndef OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_
#define OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_

#include "internal/analysis/graph.h"
#include "internal/analysis/separator.h"
#include "internal/analysis/task_team.h"

namespace occator::internal {

// Coarsens the graph, separates the coarsest, and refines the separator on the way back. The
// coarse part of that is done `num_tries` times, for the best result. Its cost is infinite if none
// was found, as in a clique.
Separator FindSeparator(const Graph& graph, int num_tries, TaskTeam& team);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_
