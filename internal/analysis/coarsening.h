#ifndef OCCATOR_INTERNAL_ANALYSIS_COARSENING_H_
#define OCCATOR_INTERNAL_ANALYSIS_COARSENING_H_

#include <cstdint>

#include "internal/analysis/graph.h"
#include "internal/analysis/task_team.h"

namespace occator::internal {

struct CoarseGraph {
  Graph graph;
  // For each vertex of the finer graph.
  Buffer<int> coarse_vertex;
};

// Pairing in parallel is about twice the work.
enum class Pairing { kInTurn, kInParallel };

// Merges pairs of strongly connected vertices that together weigh at most `max_weight`. The result
// depends on the seed, and not on the threads.
CoarseGraph Coarsen(const Graph& graph, int max_weight, Pairing pairing, uint32_t seed,
                    TaskTeam& team);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_COARSENING_H_
