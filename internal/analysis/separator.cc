#include "internal/analysis/separator.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "internal/base/integers.h"

namespace occator::internal {
namespace {

// The product of the sides, and less if one is too small. Else the cheapest separators of a random
// graph, or a web of long chains, would cut off one crumb after another. A side may be the smaller
// the more it outweighs the separator.
double Evenness(const SideWeights& weights) {
  constexpr double kAlwaysFair = 2;
  constexpr double kNeverFair = 16;
  const double smaller = std::min(weights[kLeft], weights[kRight]);
  const double larger = std::max(weights[kLeft], weights[kRight]);
  if (larger <= kAlwaysFair * smaller) return smaller * larger;
  const double fair_ratio =
      std::clamp(smaller / (4 * (weights[kBetween] + 0.5)), kAlwaysFair, kNeverFair);
  return smaller * std::min(larger, fair_ratio * smaller);
}

// SeparatorCost(weights) < cost, mostly without a division.
bool CostsLess(const SideWeights& weights, double cost) {
  const double size = weights[kBetween] + 0.5;
  return size < cost * weights[kLeft] * weights[kRight] && size < cost * Evenness(weights);
}

// Vertices by their gain, to within a quarter or so. Among equal gains the latest goes first, which
// carries a step along the separator.
class GainQueue {
 public:
  // Gains well below `unit` count as none.
  GainQueue(float unit, size_t expected) : scale_(2 / unit) { offers_.reserve(expected); }

  bool empty() const { return occupied_ == 0; }
  void Clear() {
    occupied_ = 0;
    latest_.fill(-1);
    offers_.clear();
  }

  void Push(int v, int gain) {
    const int bucket = BucketOf(gain);
    offers_.push_back({v, std::exchange(latest_[bucket], static_cast<int>(offers_.size()))});
    occupied_ |= uint64_t{1} << bucket;
  }

  int Pop() {
    const int bucket = __builtin_ctzll(occupied_);
    const Offer offer = offers_[latest_[bucket]];
    latest_[bucket] = offer.previous;
    occupied_ ^= uint64_t{offer.previous < 0} << bucket;
    return offer.vertex;
  }

 private:
  static constexpr int kNumBuckets = 64;
  struct Offer {
    int vertex;
    int previous;
  };

  // The leading bits of a float are its logarithm, here in four steps to each doubling.
  int BucketOf(int gain) const {
    constexpr int kNoGain = 16;
    constexpr int kOne = 127 << 2;
    const float size = 1 + std::abs(static_cast<float>(gain)) * scale_;
    int bits = 0;
    std::memcpy(&bits, &size, sizeof(bits));
    const int steps = (bits >> 21) - kOne;
    return std::clamp(kNoGain + (gain < 0 ? steps : -steps), 0, kNumBuckets - 1);
  }

  float scale_;
  uint64_t occupied_ = 0;
  std::array<int, kNumBuckets> latest_ = {};
  std::vector<Offer> offers_;
};

// Fiduccia and Mattheyses's search, towards one side at a time as Karypis and Kumar do it: make the
// best move even if it is bad, and in the end return to the best state seen.
class Refiner {
 public:
  Refiner(const Graph& graph, Separator* separator)
      : graph_(graph),
        separator_(*separator),
        side_(separator->side.data()),
        gain_(graph.size()),
        queue_(static_cast<float>(graph.total_weight) / static_cast<float>(graph.size()),
               16 * separator->vertices.size() + 64) {
    changes_.reserve(8 * separator->vertices.size() + 64);
  }

  // Whether it found a better separator.
  bool MoveTowards(Side to) {
    to_ = to;
    from_ = to == kLeft ? kRight : kLeft;
    queue_.Clear();
    changes_.clear();
    for (const int v : separator_.vertices) {
      gain_[v] = graph_.weight(v);
      for (const int u : graph_.neighbors(v))
        gain_[v] -= graph_.weight(u) & -int{side_[u] == from_};
      Offer(v);
    }
    const int64_t patience = std::clamp<int64_t>(2 * SizeOf(separator_.vertices), 10, 300);
    SideWeights weights = separator_.weights;
    double best_cost = separator_.cost();
    int64_t best_changes = 0;
    for (int64_t bad_moves = 0; bad_moves < patience && !queue_.empty();) {
      const int v = queue_.Pop();
      // Gains only rise, so a vertex's newest offer comes first.
      if (side_[v] != kBetween) continue;
      Move(v, &weights);
      ++bad_moves;
      if (CostsLess(weights, best_cost * kNoticeable)) {
        best_cost = SeparatorCost(weights);
        best_changes = SizeOf(changes_);
        separator_.weights = weights;
        bad_moves = 0;
      } else if (!CostsLess(weights, best_cost * kHopeless)) {
        break;
      }
    }
    KeepChanges(best_changes);
    return best_changes > 0;
  }

 private:
  static constexpr double kHopeless = 1.25;
  // Rounding must not make an equal separator seem better.
  static constexpr double kNoticeable = 1 - 1e-12;

  void Offer(int v) { queue_.Push(v, gain_[v]); }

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
  GainQueue queue_;
  std::vector<int> changes_;
};

}  // namespace

double SeparatorCost(const SideWeights& weights) {
  if (weights[kLeft] == 0 || weights[kRight] == 0) return std::numeric_limits<double>::infinity();
  // The half makes balance count for an empty separator too.
  return (weights[kBetween] + 0.5) / Evenness(weights);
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
    if (CostsLess(weights, best_cost)) {
      best_cost = SeparatorCost(weights);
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
  constexpr int kMaxPasses = 4;
  Refiner refiner(graph, separator);
  Side to = separator->weights[kLeft] < separator->weights[kRight] ? kLeft : kRight;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    if (!refiner.MoveTowards(to) && pass > 0) break;
    to = to == kLeft ? kRight : kLeft;
  }
}

}  // namespace occator::internal
