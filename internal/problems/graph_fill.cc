#include "internal/problems/graph_fill.h"

#include <algorithm>
#include <utility>

#include "internal/analysis/elimination_tree.h"
#include "internal/analysis/graph.h"
#include "internal/analysis/minimum_degree.h"
#include "internal/analysis/ordering_cost.h"

namespace occator::internal {
namespace {

Graph AdjacencyOf(const G2oGraph& file) {
  Graph graph;
  for (const G2oGraph::Vertex& vertex : file.vertices) {
    graph.vertices.push_back({0, 0, DegreesOfFreedom(vertex.kind)});
    graph.total_weight += graph.vertices.back().weight;
  }
  const auto for_each_arc = [&](const auto& visit) {
    for (const G2oGraph::Edge& edge : file.edges) {
      if (edge.is_prior()) continue;
      visit(graph.vertices[edge.from], edge.to);
      visit(graph.vertices[edge.to], edge.from);
    }
  };
  for_each_arc([](Graph::Vertex& vertex, int /*neighbor*/) { ++vertex.degree; });
  int64_t num_arcs = 0;
  for (Graph::Vertex& vertex : graph.vertices) {
    vertex.first_edge = num_arcs;
    num_arcs += std::exchange(vertex.degree, 0);
  }
  graph.targets.resize(num_arcs);
  for_each_arc([&](Graph::Vertex& vertex, int neighbor) {
    graph.targets[vertex.first_edge + vertex.degree++] = neighbor;
  });
  for (Graph::Vertex& vertex : graph.vertices) {
    int* first = graph.targets.data() + vertex.first_edge;
    std::sort(first, first + vertex.degree);
    vertex.degree = static_cast<int>(std::unique(first, first + vertex.degree) - first);
    graph.num_edges += vertex.degree;
  }
  return graph;
}

}  // namespace

double EstimateFactorizationFlops(const G2oGraph& graph, int num_threads) {
  const Graph adjacency = AdjacencyOf(graph);
  if (adjacency.num_edges == 0) return 0;
  return MeasureFactor(MakeEliminationTree(adjacency, OrderByMinimumDegree(adjacency), num_threads))
      .flops;
}

}  // namespace occator::internal
