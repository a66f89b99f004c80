#ifndef OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_
#define OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_

#include "internal/analysis/graph.h"
#include "internal/analysis/separator.h"
#include "internal/analysis/task_team.h"

namespace occator::internal {

// Coarsens the graph, separates the coarsest, and refines the separator on the way back. The
// separators `near_root` decide most of the fill, so for them the coarse part is tried several
// times. The cost is infinite if none was found, as in a clique.
Separator FindSeparator(const Graph& graph, bool near_root, TaskTeam& team);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_MULTILEVEL_SEPARATOR_H_
