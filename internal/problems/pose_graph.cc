#include "internal/problems/pose_graph.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "internal/base/integers.h"
#include "internal/problems/poses.h"

namespace occator::internal {
namespace {

using Values = G2oGraph::Values;

template <size_t kSize>
void Place(const std::array<double, kSize>& estimate, G2oGraph::Vertex* vertex) {
  std::copy(estimate.begin(), estimate.end(), vertex->estimate.begin());
  vertex->has_estimate = true;
}

template <typename Group>
void PlacePoseBeside(const Values& placed, const Values& measurement, bool forward,
                     G2oGraph::Vertex* vertex) {
  const auto inverse = Group::Inverse(measurement.data());
  Place(Group::Compose(placed.data(), forward ? measurement.data() : inverse.data()), vertex);
}

// Grows a spanning forest from the placed poses, taking odometry before any other edge.
class PoseSpreader {
 public:
  explicit PoseSpreader(G2oGraph* graph)
      : vertices_(graph->vertices), edges_(graph->edges), incident_(vertices_.size()) {
    // Points may be numbered between the poses.
    std::vector<int> rank(vertices_.size());
    for (int i = 1; i < SizeOf(vertices_); ++i) rank[i] = rank[i - 1] + IsPose(vertices_[i].kind);
    for (int i = 0; i < SizeOf(edges_); ++i) {
      const G2oGraph::Edge& edge = edges_[i];
      if (!IsPose(vertices_[edge.to].kind)) continue;
      const Candidate candidate(std::abs(rank[edge.from] - rank[edge.to]) != 1, i);
      incident_[edge.from].push_back(candidate);
      incident_[edge.to].push_back(candidate);
    }
  }

  void PlaceAll() {
    for (int i = 0; i < SizeOf(vertices_); ++i) {
      if (vertices_[i].has_estimate) Offer(i);
    }
    Spread();
    for (int i = 0; i < SizeOf(vertices_); ++i) {
      G2oGraph::Vertex& vertex = vertices_[i];
      if (vertex.has_estimate || !IsPose(vertex.kind)) continue;
      Place(vertex.kind == G2oKind::kPose3 ? Se3::kIdentity : Values{}, &vertex);
      Offer(i);
      Spread();
    }
  }

 private:
  // Whether an edge closes a loop, and its index.
  using Candidate = std::pair<bool, int>;

  void Offer(int vertex) {
    for (const Candidate& candidate : incident_[vertex]) frontier_.push(candidate);
  }

  void Spread() {
    while (!frontier_.empty()) {
      const G2oGraph::Edge& edge = edges_[frontier_.top().second];
      frontier_.pop();
      const bool forward = vertices_[edge.from].has_estimate;
      const Values& placed = vertices_[forward ? edge.from : edge.to].estimate;
      const int next = forward ? edge.to : edge.from;
      G2oGraph::Vertex& vertex = vertices_[next];
      if (vertex.has_estimate) continue;
      if (vertex.kind == G2oKind::kPose2) {
        PlacePoseBeside<Se2>(placed, edge.measurement, forward, &vertex);
      } else {
        PlacePoseBeside<Se3>(Se3::Normalized(placed), Se3::Normalized(edge.measurement), forward,
                             &vertex);
      }
      Offer(next);
    }
  }

  std::vector<G2oGraph::Vertex>& vertices_;
  const std::deque<G2oGraph::Edge>& edges_;
  std::vector<std::vector<Candidate>> incident_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> frontier_;
};

void PlacePoints(G2oGraph* graph) {
  for (const G2oGraph::Edge& edge : graph->edges) {
    G2oGraph::Vertex& point = graph->vertices[edge.to];
    if (point.has_estimate) continue;
    const Values& pose = graph->vertices[edge.from].estimate;
    if (point.kind == G2oKind::kPoint2) {
      Place(Se2::Apply(pose.data(), edge.measurement.data()), &point);
    } else {
      const Values sensor = Se3::Compose(Se3::Normalized(pose).data(),
                                         Se3::Normalized(graph->offsets[edge.offset].pose).data());
      Place(Se3::Apply(sensor.data(), edge.measurement.data()), &point);
    }
  }
}

}  // namespace

int EstimateMissingVertices(G2oGraph* graph) {
  const auto num_missing = std::count_if(graph->vertices.begin(), graph->vertices.end(),
                                         [](const auto& vertex) { return !vertex.has_estimate; });
  if (num_missing > 0) {
    PoseSpreader(graph).PlaceAll();
    PlacePoints(graph);
  }
  return static_cast<int>(num_missing);
}

Gauge ChooseGauge(const G2oGraph& graph) {
  const int64_t num_vertices = SizeOf(graph.vertices);
  // Disjoint sets, each named by its lowest vertex.
  std::vector<int> parent(num_vertices);
  std::iota(parent.begin(), parent.end(), 0);
  const auto lowest = [&](int vertex) {
    while (parent[vertex] != vertex) vertex = parent[vertex] = parent[parent[vertex]];
    return vertex;
  };
  std::vector<bool> has_edge(num_vertices);
  for (const G2oGraph::Edge& edge : graph.edges) {
    const int a = lowest(edge.from);
    const int b = lowest(edge.to);
    parent[std::max(a, b)] = std::min(a, b);
    has_edge[edge.from] = has_edge[edge.to] = true;
  }

  Gauge gauge;
  for (int i = 0; i < num_vertices; ++i) {
    const int root = lowest(i);
    gauge.held.push_back(root == i || graph.vertices[i].fixed);
    if (graph.vertices[i].fixed) gauge.held[root] = graph.vertices[root].fixed;
    if (root == i) ++(has_edge[i] ? gauge.num_parts : gauge.num_isolated_vertices);
  }
  return gauge;
}

}  // namespace occator::internal
