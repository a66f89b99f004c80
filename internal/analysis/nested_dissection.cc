#include "internal/analysis/nested_dissection.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/analysis/leaf_order.h"
#include "internal/analysis/minimum_degree.h"
#include "internal/analysis/multilevel_separator.h"
#include "internal/analysis/task_team.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

// Where a range of a graph's vertices starts on each side, once they are sorted by side.
struct RangeStart {
  std::array<int, 3> vertex = {};
  std::array<int64_t, 3> edge = {};
};

// A graph's vertices, numbered on each side of a separator.
class Split {
 public:
  Split(const Graph& graph, const Separator& separator, TaskTeam& team)
      : graph_(graph),
        separator_(separator),
        team_(team),
        grain_(VertexGrain(graph)),
        starts_(DivideUp(graph.size(), grain_) + 1),
        number_(graph.size()) {
    team.ForRanges(graph.size(), grain_, [&](int begin, int end) {
      RangeStart size;
      for (int v = begin; v < end; ++v) {
        ++size.vertex[separator.side[v]];
        size.edge[separator.side[v]] += graph.degree(v);
      }
      starts_[begin / grain_ + 1] = size;
    });
    for (int64_t range = 1; range < SizeOf(starts_); ++range) {
      for (const Side side : {kLeft, kRight, kBetween}) {
        starts_[range].vertex[side] += starts_[range - 1].vertex[side];
        starts_[range].edge[side] += starts_[range - 1].edge[side];
      }
    }
    team.ForRanges(graph.size(), grain_, [&](int begin, int end) {
      std::array<int, 3> next = starts_[begin / grain_].vertex;
      for (int v = begin; v < end; ++v) number_[v] = next[separator.side[v]]++;
    });
  }

  int size(Side side) const { return starts_.back().vertex[side]; }

  // Puts the labels of the graph's vertices in the order left, right, between.
  void SortBySide(int* labels) const {
    const Buffer<int> unsorted(labels, labels + graph_.size());
    const std::array<int*, 3> first = {labels, labels + size(kLeft),
                                       labels + size(kLeft) + size(kRight)};
    team_.ForRanges(graph_.size(), grain_, [&](int begin, int end) {
      for (int v = begin; v < end; ++v) first[separator_.side[v]][number_[v]] = unsorted[v];
    });
  }

  Graph Subgraph(Side side) const {
    Graph part;
    part.total_weight = separator_.weights[side];
    part.vertices.resize(size(side));
    part.targets.resize(starts_.back().edge[side]);
    std::atomic<int64_t> num_edges = 0;
    team_.ForRanges(graph_.size(), grain_, [&](int begin, int end) {
      const int64_t start = starts_[begin / grain_].edge[side];
      int64_t next = start;
      for (int v = begin; v < end; ++v) {
        if (separator_.side[v] != side) continue;
        const int64_t first = next;
        for (const int neighbor : graph_.neighbors(v)) {
          part.targets[next] = number_[neighbor];
          next += separator_.side[neighbor] == side;
        }
        part.vertices[number_[v]] = {first, static_cast<int>(next - first), graph_.weight(v)};
      }
      num_edges += next - start;
    });
    part.num_edges = num_edges;
    return part;
  }

 private:
  const Graph& graph_;
  const Separator& separator_;
  TaskTeam& team_;
  int64_t grain_;
  std::vector<RangeStart> starts_;
  Buffer<int> number_;
};

// Rows that touch much of a sparse matrix belong in the first separator, and would hide the
// structure of the rest from the search for it. They are put in between, and the rest on the left.
Separator SetDenseRowsApart(const Graph& graph) {
  const double limit =
      10 * std::max(std::sqrt(graph.size()), static_cast<double>(graph.num_edges) / graph.size());
  Separator dense;
  dense.side.assign(graph.size(), kLeft);
  for (int v = 0; v < graph.size(); ++v) {
    if (graph.degree(v) <= limit) continue;
    dense.side[v] = kBetween;
    dense.weights[kBetween] += graph.weight(v);
    dense.vertices.push_back(v);
  }
  dense.weights[kLeft] = graph.total_weight - dense.weights[kBetween];
  return dense;
}

// Minimum degree does as well as dissection on so few rows, or so few blocks.
bool IsLeaf(int size, int weight) { return size <= 48 || (size <= 100 && weight <= 200); }

// In each call `labels` names the vertices of a part of the whole graph, and is sorted in place
// into their order of elimination.
class Dissector {
 public:
  Dissector(const Graph& whole, TaskTeam& team) : whole_(whole), team_(team) {}

  void OrderWhole(int* labels) const {
    if (const Separator dense = SetDenseRowsApart(whole_); !dense.vertices.empty()) {
      OrderSides(whole_, dense, labels, 0);
    } else {
      Order(whole_, labels, 0);
    }
  }

 private:
  void Order(const Graph& graph, int* labels, int depth) const {
    // Deeper than any separators that are worth the name lead.
    constexpr int kMaxDepth = 64;
    if (graph.num_edges == 0) return;
    const bool near_root = graph.total_weight > whole_.total_weight / 6;
    const Separator separator = FindSeparator(graph, near_root, team_);
    if (std::isfinite(separator.cost()) && depth < kMaxDepth) {
      OrderSides(graph, separator, labels, depth);
      return;
    }
    Buffer<int> order = OrderByMinimumDegree(graph);
    for (int& v : order) v = labels[v];
    std::copy(order.begin(), order.end(), labels);
  }

  void OrderSides(const Graph& graph, const Separator& separator, int* labels, int depth) const {
    const Split split(graph, separator, team_);
    split.SortBySide(labels);
    for (const Side side : {kLeft, kRight}) {
      int* first = side == kLeft ? labels : labels + split.size(kLeft);
      if (IsLeaf(split.size(side), separator.weights[side])) {
        OrderLeaf(whole_, {first, split.size(side)}, team_.Slots(whole_.size()));
      } else if (split.size(side) < whole_.size() / 512) {
        Order(split.Subgraph(side), first, depth + 1);
      } else {
        team_.Spawn([*this, part = std::make_shared<Graph>(split.Subgraph(side)), first, depth] {
          Order(*part, first, depth + 1);
        });
      }
    }
  }

  const Graph& whole_;
  TaskTeam& team_;
};

}  // namespace

Buffer<int> OrderByNestedDissection(const Graph& graph, int num_threads) {
  Buffer<int> order(graph.size());
  std::iota(order.begin(), order.end(), 0);
  if (IsLeaf(graph.size(), graph.total_weight)) {
    OrderLeaf(graph, order, std::vector<int>(graph.size(), -1).data());
  } else {
    // Waking a team can take longer than all of a small graph.
    constexpr int kEdgesWorthATeam = 5000;
    TaskTeam::Run(graph.num_edges < kEdgesWorthATeam ? 1 : num_threads,
                  [&](TaskTeam& team) { Dissector(graph, team).OrderWhole(order.data()); });
  }
  return order;
}

}  // namespace occator::internal
