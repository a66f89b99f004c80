// What a g2o file leaves open: where to start, and which vertices stay where they are.

#ifndef OCCATOR_INTERNAL_PROBLEMS_POSE_GRAPH_H_
#define OCCATOR_INTERNAL_PROBLEMS_POSE_GRAPH_H_

#include <vector>

#include "internal/io/g2o.h"

namespace occator::internal {

// Places each vertex that has no estimate by one of its edges: a pose along the odometry chain,
// which joins neighbouring ids, or else by another edge, and a point by its first observation. A
// pose that no edge ties to a placed one starts at the origin. Returns how many were placed.
int EstimateMissingVertices(G2oGraph* graph);

// The cost does not change when a connected part moves as a whole, so each part holds a vertex.
struct Gauge {
  // For each vertex: whether it is fixed, or has the lowest id in a part with no fixed vertex.
  std::vector<bool> held;
  // Vertices with no edge are in no part.
  int num_parts = 0;
  int num_isolated_vertices = 0;
};
Gauge ChooseGauge(const G2oGraph& graph);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_POSE_GRAPH_H_
