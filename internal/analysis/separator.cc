#include "internal/analysis/separator.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "internal/analysis/neighbor_batches.h"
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
  explicit GainQueue(float unit) : scale_(2 / unit) {}

  bool empty() const { return occupied_ == 0; }
  void Clear() {
    occupied_ = 0;
    latest_.fill(-1);
    size_ = 0;
  }

  // Push needs room made for it.
  void MakeRoom(int64_t count) {
    if (size_ + count > SizeOf(offers_)) offers_.resize(2 * size_ + 4 * count);
  }

  void Push(int v, int gain) {
    const int bucket = BucketOf(gain);
    offers_[size_] = {v, std::exchange(latest_[bucket], static_cast<int>(size_))};
    ++size_;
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
    return std::clamp(kNoGain - ((steps ^ gain >> 31) - (gain >> 31)), 0, kNumBuckets - 1);
  }

  float scale_;
  uint64_t occupied_ = 0;
  std::array<int, kNumBuckets> latest_ = {};
  Buffer<Offer> offers_;
  int64_t size_ = 0;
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
        queue_(static_cast<float>(graph.total_weight) / static_cast<float>(graph.size())) {
    changes_.reserve(8 * separator->vertices.size() + 64);
  }

  // Whether it found a better separator.
  bool MoveTowards(Side to) {
    to_ = to;
    from_ = to == kLeft ? kRight : kLeft;
    queue_.Clear();
    changes_.clear();
    queue_.MakeRoom(SizeOf(separator_.vertices));
    for (const int v : separator_.vertices) {
      int gain = graph_.weight(v);
      for (const int u : graph_.neighbors(v)) gain -= graph_.weight(u) & -int{side_[u] == from_};
      queue_.Push(v, gain_[v] = gain);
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
  static constexpr int kSpare = 64;
  static constexpr double kHopeless = 1.25;
  // Rounding must not make an equal separator seem better.
  static constexpr double kNoticeable = 1 - 1e-12;

  // The neighbors that matter are listed first, since a branch for each could not be predicted.
  void Move(int v, SideWeights* weights) {
    Side* const side = side_;
    const Side from = from_;
    side[v] = to_;
    changes_.push_back(v);
    if (SizeOf(pulled_) < graph_.degree(v)) pulled_.resize(graph_.degree(v) + kSpare);
    int* const pulled = pulled_.data();
    int num_pulled = 0;
    for (const int u : graph_.neighbors(v)) {
      pulled[num_pulled] = u;
      num_pulled += side[u] == from;
    }
    int pulled_weight = 0;
    for (const int p : Span<const int>(pulled, num_pulled)) {
      // A coarse graph may list an edge twice.
      if (side[p] != from) continue;
      side[p] = kBetween;
      changes_.push_back(p);
      const int weight = graph_.weight(p);
      pulled_weight += weight;
      int gain = weight;
      if (SizeOf(freed_) < graph_.degree(p)) freed_.resize(graph_.degree(p) + kSpare);
      int* const freed = freed_.data();
      int num_freed = 0;
      for (const int u : graph_.neighbors(p)) {
        gain -= graph_.weight(u) & -int{side[u] == from};
        freed[num_freed] = u;
        num_freed += side[u] == kBetween;
      }
      queue_.MakeRoom(num_freed + 1);
      for (int k = 0; k < num_freed; ++k) queue_.Push(freed[k], gain_[freed[k]] += weight);
      queue_.Push(p, gain_[p] = gain);
    }
    (*weights)[to_] += graph_.weight(v);
    (*weights)[from] -= pulled_weight;
    (*weights)[kBetween] += pulled_weight - graph_.weight(v);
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
  Buffer<int> pulled_;
  Buffer<int> freed_;
  GainQueue queue_;
  std::vector<int> changes_;
};

}  // namespace

double SeparatorCost(const SideWeights& weights) {
  if (weights[kLeft] == 0 || weights[kRight] == 0) return std::numeric_limits<double>::infinity();
  // The half makes balance count for an empty separator too.
  return (weights[kBetween] + 0.5) / Evenness(weights);
}

Separator GrowSeparator(const Graph& graph, Span<const int> sources, int* last) {
  const int size = graph.size();
  Separator best;
  best.side.assign(size, kRight);
  Side* const side = best.side.data();
  // The search has left queue[0, head) behind, and its front is queue[head, tail).
  Buffer<int> queue(size + 1);
  Buffer<int> tails(size);
  int tail = 0;
  int head = 0;
  for (const int v : sources) {
    queue[tail] = v;
    tail += side[v];
    side[v] = kLeft;
  }
  for (int unreached = 0; tail < size;) {
    if (head == tail) {
      while (side[unreached] != kRight) ++unreached;
      queue[tail++] = unreached;
      side[unreached] = kLeft;
    }
    const Span<const int> front(queue.data() + head, tail - head);
    tail = ReachNeighbors(graph, front, side, queue.data(), tail, tails.data() + head);
    head += static_cast<int>(front.size());
  }
  *last = queue[size - 1];

  Buffer<int> weight_before(size + 1);
  weight_before[0] = 0;
  if (graph.total_weight == size) {
    std::iota(weight_before.begin(), weight_before.end(), 0);
  } else {
    for (int k = 0, sum = 0; k < size; ++k) weight_before[k + 1] = sum += graph.weight(queue[k]);
  }
  best.weights = {0, graph.total_weight, 0};
  double best_cost = best.cost();
  int begin = 0;
  int end = 0;
  const auto consider = [&](int k) {
    const int left = weight_before[k + 1];
    const int reached = weight_before[tails[k]];
    const SideWeights weights = {left, graph.total_weight - reached, reached - left};
    if (!CostsLess(weights, best_cost)) return;
    best_cost = SeparatorCost(weights);
    best.weights = weights;
    begin = k + 1;
    end = tails[k];
  };
  // From the middle outwards, where few fronts improve on the best so far.
  const int middle = std::min(head, size / 2);
  for (int k = middle; k-- > 0;) consider(k);
  for (int k = middle; k < head; ++k) consider(k);
  for (int k = begin; k < end; ++k) side[queue[k]] = kBetween;
  for (int k = end; k < size; ++k) side[queue[k]] = kRight;
  best.vertices.assign(queue.begin() + begin, queue.begin() + end);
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
