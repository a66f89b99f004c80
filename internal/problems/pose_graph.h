// What a g2o file leaves open: where to start, and which vertices stay where they are.

#ifndef OCCATOR_INTERNAL_PROBLEMS_POSE_GRAPH_H_
#define OCCATOR_INTERNAL_PROBLEMS_POSE_GRAPH_H_

#include <vector>

#include "internal/io/g2o.h"

namespace occator::internal {

// Places each vertex that has no estimate by one of its edges. A pose goes by the odometry chain,
// which joins neighbouring ids, or else by another edge, or else by a prior, and a point by its
// first observation. A vertex that nothing places starts at the origin. Returns how many had none.
int EstimateMissingVertices(G2oGraph* graph);

// The cost does not change when a connected part moves as a whole, unless a prior or a fixed vertex
// ties it down. Each part that has neither holds one vertex: its pose of the lowest id.
struct Gauge {
  // For each vertex.
  std::vector<bool> has_edge;
  std::vector<bool> held;
  // Vertices with no edge are in no part.
  int num_parts = 0;
  int num_isolated_vertices = 0;
};
Gauge ChooseGauge(const G2oGraph& graph);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_POSE_GRAPH_H_
