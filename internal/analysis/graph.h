#ifndef OCCATOR_INTERNAL_ANALYSIS_GRAPH_H_
#define OCCATOR_INTERNAL_ANALYSIS_GRAPH_H_

#include <cstdint>

#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

// An undirected graph without loops. A vertex stands for `weight` rows of a matrix.
//
// There may be gaps between the lists of neighbors, so that threads can write them without counting
// them first.
struct Graph {
  struct Vertex {
    int64_t first_edge;
    int degree;
    int weight;
  };

  int size() const { return static_cast<int>(vertices.size()); }
  int degree(int v) const { return vertices[v].degree; }
  int weight(int v) const { return vertices[v].weight; }
  Span<const int> neighbors(int v) const {
    return {targets.data() + vertices[v].first_edge, vertices[v].degree};
  }

  Buffer<Vertex> vertices;
  Buffer<int> targets;
  // Beside `targets`. Empty if all are 1.
  Buffer<int> edge_weights;
  // Each edge counts at both of its ends.
  int64_t num_edges = 0;
  int total_weight = 0;
};

// How many vertices make a piece of work that is worth handing to another thread.
inline int64_t VertexGrain(const Graph& graph) {
  constexpr int64_t kSteps = 1 << 13;
  return kSteps * graph.size() / (graph.num_edges + int64_t{4} * graph.size() + 1) + 1;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_GRAPH_H_
