#include "internal/problems/pose_graph.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "internal/base/integers.h"
#include "occator/residuals/poses.h"

namespace occator::internal {
namespace {

using Values = G2oGraph::Values;

Values OriginOf(G2oKind kind) { return {0, 0, 0, 0, 0, 0, kind == G2oKind::kPose3 ? 1.0 : 0.0}; }

template <typename Group>
Values Unit(const Values& pose) {
  Values result = {};
  Group::Load(pose.data(), result.data());
  return result;
}

template <typename Group>
Values Product(const Values& a, const Values& b) {
  Values result = {};
  Group::Compose(a.data(), b.data(), result.data());
  if constexpr (Group::kPoseSize == Se2::kPoseSize) result[2] = Se2::Wrap(result[2]);
  return result;
}

// Where an edge puts its `to` vertex, or if not `forward` its `from` vertex.
template <typename Group>
Values Predict(const G2oGraph& graph, const G2oGraph::Edge& edge, bool forward) {
  const G2oEdgeFormat& format = FormatOf(edge.type);
  const Values& known = graph.vertices[forward ? edge.from : edge.to].estimate;
  const Values& measured = edge.measurement;
  const Values identity = OriginOf(format.from);
  const auto offset = [&](int i) {
    return i < format.num_offsets ? Unit<Group>(graph.offsets[edge.offsets[i]].pose) : identity;
  };
  const auto inverse = [&](const Values& pose) {
    Values result = {};
    Group::Between(pose.data(), identity.data(), result.data());
    return result;
  };

  if (format.num_values == Group::kPoseSize) {
    if (edge.is_prior()) return Product<Group>(Unit<Group>(measured), inverse(offset(0)));
    const Values relative =
        Product<Group>(Product<Group>(offset(0), Unit<Group>(measured)), inverse(offset(1)));
    return Product<Group>(Unit<Group>(known), forward ? relative : inverse(relative));
  }
  Values result = OriginOf(format.to);
  if (edge.is_prior()) {
    std::copy_n(measured.begin(), Group::kPointSize, result.begin());
  } else if (!IsPose(format.from)) {
    for (int i = 0; i < Group::kPointSize; ++i)
      result[i] = known[i] + (forward ? measured[i] : -measured[i]);
  } else if (edge.type == G2oEdgeType::kSe2Bearing) {
    const Values ahead = {std::cos(measured[0]), std::sin(measured[0])};
    Group::Apply(known.data(), ahead.data(), result.data());
  } else {
    const Values sensor =
        edge.type == G2oEdgeType::kSe3Point ? Product<Group>(Unit<Group>(known), offset(0)) : known;
    Group::Apply(sensor.data(), measured.data(), result.data());
  }
  return result;
}

// Grows a spanning forest from the placed vertices, over the poses or over the points.
class SpanningForest {
 public:
  SpanningForest(G2oGraph* graph, bool over_poses)
      : graph_(*graph), over_poses_(over_poses), incident_(graph->vertices.size()) {
    // Points may be numbered between the poses.
    std::vector<int> rank(incident_.size());
    for (int i = 1; i < SizeOf(rank); ++i) rank[i] = rank[i - 1] + IsPose(graph_.vertices[i].kind);
    for (int i = 0; i < SizeOf(graph_.edges); ++i) {
      const G2oGraph::Edge& edge = graph_.edges[i];
      const G2oEdgeFormat& format = FormatOf(edge.type);
      if (IsPose(format.to) != over_poses) continue;
      const bool closes_loop = over_poses && std::abs(rank[edge.from] - rank[edge.to]) != 1;
      const bool is_partial = format.num_values < NumValues(format.to);
      const Candidate candidate(closes_loop + edge.is_prior() + is_partial, i);
      if (edge.is_prior()) {
        frontier_.push(candidate);
      } else {
        incident_[edge.from].push_back(candidate);
        incident_[edge.to].push_back(candidate);
      }
    }
  }

  void PlaceAll() {
    for (int i = 0; i < SizeOf(incident_); ++i) {
      if (graph_.vertices[i].has_estimate) Offer(i);
    }
    Grow();
    for (int i = 0; i < SizeOf(incident_); ++i) {
      const G2oGraph::Vertex& vertex = graph_.vertices[i];
      if (vertex.has_estimate || IsPose(vertex.kind) != over_poses_) continue;
      Place(i, OriginOf(vertex.kind));
      Grow();
    }
  }

 private:
  // How poor a guide an edge is, and its index.
  using Candidate = std::pair<int, int>;

  void Offer(int vertex) {
    for (const Candidate& candidate : incident_[vertex]) frontier_.push(candidate);
  }

  void Place(int vertex, const Values& estimate) {
    graph_.vertices[vertex].estimate = estimate;
    graph_.vertices[vertex].has_estimate = true;
    Offer(vertex);
  }

  void Grow() {
    while (!frontier_.empty()) {
      const G2oGraph::Edge& edge = graph_.edges[frontier_.top().second];
      frontier_.pop();
      const bool forward = graph_.vertices[edge.from].has_estimate;
      const int next = forward ? edge.to : edge.from;
      if (graph_.vertices[next].has_estimate) continue;
      const G2oKind kind = graph_.vertices[next].kind;
      const bool is_planar = kind == G2oKind::kPose2 || kind == G2oKind::kPoint2;
      Place(next,
            is_planar ? Predict<Se2>(graph_, edge, forward) : Predict<Se3>(graph_, edge, forward));
    }
  }

  G2oGraph& graph_;
  bool over_poses_;
  std::vector<std::vector<Candidate>> incident_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> frontier_;
};

// For each vertex, the lowest one that edges connect it to.
std::vector<int> ConnectedParts(const G2oGraph& graph) {
  std::vector<int> parent(graph.vertices.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto lowest = [&](int vertex) {
    while (parent[vertex] != vertex) vertex = parent[vertex] = parent[parent[vertex]];
    return vertex;
  };
  for (const G2oGraph::Edge& edge : graph.edges) {
    const int a = lowest(edge.from);
    const int b = lowest(edge.to);
    parent[std::max(a, b)] = std::min(a, b);
  }
  for (int& vertex : parent) vertex = parent[vertex];
  return parent;
}

}  // namespace

int EstimateMissingVertices(G2oGraph* graph) {
  const auto num_missing = std::count_if(graph->vertices.begin(), graph->vertices.end(),
                                         [](const auto& vertex) { return !vertex.has_estimate; });
  if (num_missing > 0) {
    SpanningForest(graph, /*over_poses=*/true).PlaceAll();
    SpanningForest(graph, /*over_poses=*/false).PlaceAll();
  }
  return static_cast<int>(num_missing);
}

Gauge ChooseGauge(const G2oGraph& graph) {
  const int64_t num_vertices = SizeOf(graph.vertices);
  const std::vector<int> part = ConnectedParts(graph);
  Gauge gauge = {std::vector<bool>(num_vertices), std::vector<bool>(num_vertices)};
  // Even a prior that leaves some freedom counts: a held pose would fight it, whereas the
  // minimizer's damping copes with what is free.
  std::vector<bool> is_tied(num_vertices);
  // An edge between points is measured along the world's axes. Its part can then only shift, which
  // a point prevents, while a held pose would also fix an angle.
  std::vector<bool> cannot_turn(num_vertices);
  for (const G2oGraph::Edge& edge : graph.edges) {
    gauge.has_edge[edge.from] = gauge.has_edge[edge.to] = true;
    if (edge.is_prior()) {
      if (edge.information != decltype(edge.information){}) is_tied[part[edge.from]] = true;
    } else if (!IsPose(FormatOf(edge.type).from)) {
      cannot_turn[part[edge.from]] = true;
    }
  }
  for (int i = 0; i < num_vertices; ++i) {
    if (graph.vertices[i].fixed) gauge.held[i] = is_tied[part[i]] = true;
    if (part[i] == i) ++(gauge.has_edge[i] ? gauge.num_parts : gauge.num_isolated_vertices);
  }
  for (int i = 0; i < num_vertices; ++i) {
    if (!is_tied[part[i]] && IsPose(graph.vertices[i].kind) != cannot_turn[part[i]]) {
      gauge.held[i] = is_tied[part[i]] = true;
    }
  }
  return gauge;
}

}  // namespace occator::internal
