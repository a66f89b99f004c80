#include "internal/analysis/separator.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "internal/base/integers.h"

namespace occator::internal {
namespace {

// Fiduccia and Mattheyses's search, towards one side at a time as Karypis and Kumar do it: make the
// best move even if it is bad, and in the end return to the best state seen.
class Refiner {
 public:
  Refiner(const Graph& graph, Separator* separator)
      : graph_(graph), separator_(*separator), side_(separator->side.data()), gain_(graph.size()) {
    const size_t expected = 4 * separator->vertices.size() + 64;
    heap_.reserve(expected);
    changes_.reserve(expected);
  }

  // Whether it found a better separator.
  bool MoveTowards(Side to) {
    to_ = to;
    from_ = to == kLeft ? kRight : kLeft;
    heap_.clear();
    changes_.clear();
    arrivals_ = 0;
    for (const int v : separator_.vertices) {
      gain_[v] = graph_.weight(v);
      for (const int u : graph_.neighbors(v))
        gain_[v] -= graph_.weight(u) & -int{side_[u] == from_};
      Offer(v);
    }
    const int64_t patience = std::clamp<int64_t>(30 * SizeOf(separator_.vertices) / 10, 10, 300);
    SideWeights weights = separator_.weights;
    double best_cost = separator_.cost();
    int64_t best_changes = 0;
    for (int64_t bad_moves = 0; bad_moves < patience && !heap_.empty();) {
      std::pop_heap(heap_.begin(), heap_.end());
      const int v = heap_.back().vertex;
      heap_.pop_back();
      // Gains only rise, so a vertex's newest offer comes first.
      if (side_[v] != kBetween) continue;
      Move(v, &weights);
      ++bad_moves;
      const double cost = SeparatorCost(weights);
      if (cost < best_cost) {
        best_cost = cost;
        best_changes = SizeOf(changes_);
        separator_.weights = weights;
        bad_moves = 0;
      } else if (cost > best_cost * (150 * 0.01)) {
        break;
      }
    }
    KeepChanges(best_changes);
    return best_changes > 0;
  }

 private:
  struct Offered {
    bool operator<(const Offered& other) const { return key < other.key; }
    int64_t key;
    int vertex;
  };

  // Among equal gains the latest goes first, which carries a step along the separator.
  void Offer(int v) {
    ++arrivals_;
    heap_.push_back({int64_t{gain_[v]} * (int64_t{1} << 32) + arrivals_, v});
    std::push_heap(heap_.begin(), heap_.end());
  }

  void Move(int v, SideWeights* weights) {
    Change(v, to_, weights);
    for (const int pulled : graph_.neighbors(v)) {
      if (side_[pulled] != from_) continue;
      Change(pulled, kBetween, weights);
      const int weight = graph_.weight(pulled);
      int gain = weight;
      for (const int u : graph_.neighbors(pulled)) {
        gain -= graph_.weight(u) & -int{side_[u] == from_};
        if (side_[u] == kBetween) {
          gain_[u] += weight;
          Offer(u);
        }
      }
      gain_[pulled] = gain;
      Offer(pulled);
    }
  }

  void Change(int v, Side side, SideWeights* weights) {
    (*weights)[side_[v]] -= graph_.weight(v);
    (*weights)[side] += graph_.weight(v);
    side_[v] = side;
    changes_.push_back(v);
  }

  void KeepChanges(int64_t count) {
    for (; SizeOf(changes_) > count; changes_.pop_back()) {
      Side& side = side_[changes_.back()];
      side = side == to_ ? kBetween : from_;
    }
    if (count == 0) return;
    // A vertex that is still in between has changed at most once, and then was not there before.
    std::vector<int>& vertices = separator_.vertices;
    vertices.insert(vertices.end(), changes_.begin(), changes_.end());
    const auto has_left = [&](int v) { return side_[v] != kBetween; };
    vertices.erase(std::remove_if(vertices.begin(), vertices.end(), has_left), vertices.end());
  }

  const Graph& graph_;
  Separator& separator_;
  Side* side_;
  Side to_ = kLeft;
  Side from_ = kRight;
  // For a vertex in between, the weight that the separator loses by its move.
  Buffer<int> gain_;
  std::vector<Offered> heap_;
  uint32_t arrivals_ = 0;
  std::vector<int> changes_;
};

}  // namespace

double SeparatorCost(const SideWeights& weights) {
  const double left = weights[kLeft];
  const double right = weights[kRight];
  if (left == 0 || right == 0) return std::numeric_limits<double>::infinity();
  // The half makes balance count for an empty separator too.
  return (weights[kBetween] + 0.5) / (left * right);
}

Separator GrowSeparator(const Graph& graph, int* start) {
  Separator best;
  best.side.assign(graph.size(), kRight);
  // The search has left queue[0, head) behind, and its front is queue[head, tail).
  Buffer<int> queue(graph.size());
  SideWeights weights = {0, graph.total_weight, 0};
  int tail = 0;
  const auto reach = [&](int v) {
    queue[tail++] = v;
    best.side[v] = kBetween;
    weights[kRight] -= graph.weight(v);
    weights[kBetween] += graph.weight(v);
  };
  best.weights = weights;
  double best_cost = best.cost();
  std::pair<int, int> best_front;
  reach(*start);
  for (int head = 0, unreached = 0; tail < graph.size();) {
    if (head == tail) {
      while (best.side[unreached] != kRight) ++unreached;
      reach(unreached);
    }
    const int v = queue[head++];
    weights[kBetween] -= graph.weight(v);
    weights[kLeft] += graph.weight(v);
    for (const int neighbor : graph.neighbors(v)) {
      if (best.side[neighbor] == kRight) reach(neighbor);
    }
    if (const double cost = SeparatorCost(weights); cost < best_cost) {
      best_cost = cost;
      best.weights = weights;
      best_front = {head, tail};
    }
  }
  *start = queue.back();
  for (int k = 0; k < best_front.first; ++k) best.side[queue[k]] = kLeft;
  for (int k = best_front.second; k < graph.size(); ++k) best.side[queue[k]] = kRight;
  best.vertices.assign(queue.begin() + best_front.first, queue.begin() + best_front.second);
  return best;
}

void RefineSeparator(const Graph& graph, Separator* separator) {
  Refiner refiner(graph, separator);
  Side to = separator->weights[kLeft] < separator->weights[kRight] ? kLeft : kRight;
  for (int pass = 0; pass < 10; ++pass) {
    if (!refiner.MoveTowards(to) && pass > 0) break;
    to = to == kLeft ? kRight : kLeft;
  }
}

}  // namespace occator::internal
