// By Menger's theorem, the least cut is as large as the most disjoint paths across the band. Those
// are a bipartite matching: a vertex has an entry and an exit, and an exit is matched to the entry
// of the next vertex on its path, or to its own if it is on none. The band's left rim has only
// exits, and its right rim only entries. The matching is found by Goldberg and Kennedy's double
// push, and König's theorem turns it into the cut.

#include "internal/analysis/minimum_cut.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <utility>
#include <vector>

#include "internal/analysis/neighbor_batches.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

class BandCut {
 public:
  BandCut(const Graph& graph, int most_layers, int most_vertices, const Separator& separator)
      : graph_(graph),
        band_(graph.size() + 1),
        exit_(graph.size()),
        distance_(graph.size(), kFar),
        previous_(graph.size()),
        next_(graph.size()) {
    std::copy(separator.vertices.begin(), separator.vertices.end(), band_.begin());
    size_ = static_cast<int>(separator.vertices.size());
    left_rim_ = Widen(separator, kLeft, most_layers, most_vertices);
    right_rim_ = Widen(separator, kRight, most_layers, most_vertices);
    std::fill(exit_.begin(), exit_.end(), kNoExit);
    for (const int v : band()) {
      previous_[v] = next_[v] = v;
      exit_[v] = kUnreached;
    }
    for (int k = left_rim_.first; k < left_rim_.second; ++k) {
      next_[band_[k]] = kUnmatched;
      active_.push_back(band_[k]);
    }
    for (int k = right_rim_.first; k < right_rim_.second; ++k) {
      previous_[band_[k]] = kUnmatched;
      exit_[band_[k]] = kNoExit;
    }
    entries_.resize(size_);
    exits_.resize(size_ + 1);
  }

  void Match() {
    while (true) {
      MeasureDistances();
      const auto is_cut_off = [&](int v) { return exit_[v] == kUnreached; };
      active_.erase(std::remove_if(active_.begin(), active_.end(), is_cut_off), active_.end());
      if (active_.empty()) return;
      // Distances grow stale as exits push each other aside.
      for (int64_t pushes = 0; pushes < size_ / 2 + 1 && !active_.empty();) {
        pushes += SizeOf(active_);
        size_t kept = 0;
        for (const int v : active_) {
          active_[kept] = Push(v);
          kept += active_[kept] != kUnmatched;
        }
        active_.resize(kept);
      }
    }
  }

  // The cut that is nearest to the right rim.
  bool Improve(Separator* separator) const {
    SideWeights weights = separator->weights;
    for (const int v : band()) {
      weights[separator->side[v]] -= graph_.weight(v);
      weights[SideOf(v)] += graph_.weight(v);
    }
    if (SeparatorCost(weights) >= separator->cost()) return false;
    separator->weights = weights;
    separator->vertices.clear();
    for (const int v : band()) {
      separator->side[v] = SideOf(v);
      if (SideOf(v) == kBetween) separator->vertices.push_back(v);
    }
    return true;
  }

  int size() const { return size_; }

 private:
  enum Exit : uint8_t { kReached, kUnreached, kNoExit };
  static constexpr int kFar = INT_MAX - 1;
  static constexpr int kUnmatched = -1;

  Span<const int> band() const { return {band_.data(), size_}; }

  Side SideOf(int v) const {
    return distance_[v] != kFar ? kRight : exit_[v] == kUnreached ? kLeft : kBetween;
  }

  // Appends layers on one side to band_, and returns where the last is.
  std::pair<int, int> Widen(const Separator& separator, Side side, int most_layers,
                            int most_vertices) {
    std::transform(separator.side.begin(), separator.side.end(), exit_.begin(),
                   [side](Side other) { return other == side ? kUnreached : kNoExit; });
    const int start = size_;
    std::pair<int, int> rim(0, static_cast<int>(separator.vertices.size()));
    for (int layer = 0; layer < most_layers && size_ - start <= most_vertices; ++layer) {
      const Span<const int> inner(band_.data() + rim.first, rim.second - rim.first);
      rim = {size_, ReachNeighbors(graph_, inner, exit_.data(), band_.data(), size_)};
      size_ = rim.second;
    }
    return rim;
  }

  // For each entry, the length of the shortest alternating path to one that is unmatched.
  void MeasureDistances() {
    for (const int v : band()) {
      distance_[v] = kFar;
      exit_[v] = std::max(exit_[v], kUnreached);
    }
    int* const entries = entries_.data();
    int count = 0;
    for (int k = right_rim_.first; k < right_rim_.second; ++k) {
      if (previous_[band_[k]] == kUnmatched) entries[count++] = band_[k];
    }
    for (int distance = 0; count > 0; ++distance) {
      int* const exits = exits_.data();
      int num_exits = 0;
      for (const int v : Span<const int>(entries, count)) {
        distance_[v] = distance;
        if (exit_[v] != kUnreached) continue;
        exit_[v] = kReached;
        exits[num_exits++] = v;
      }
      num_exits = ReachNeighbors(graph_, {entries, count}, exit_.data(), exits, num_exits);
      count = 0;
      for (const int v : Span<const int>(exits, num_exits)) {
        if (next_[v] != kUnmatched) entries[count++] = next_[v];
      }
    }
  }

  // Matches the exit of v to the nearest entry. Returns the exit that this displaces, if any.
  int Push(int v) {
    uint64_t best = uint64_t{static_cast<unsigned>(distance_[v])} << 32 | v;
    uint64_t second = uint64_t{kFar} << 32;
    for (const int u : graph_.neighbors(v)) {
      const uint64_t offer = uint64_t{static_cast<unsigned>(distance_[u])} << 32 | u;
      second = std::min(second, std::max(best, offer));
      best = std::min(best, offer);
    }
    if (best >> 32 >= kFar) return kUnmatched;
    const auto entry = static_cast<int>(best & 0xffffffff);
    distance_[entry] = std::min(static_cast<int>(second >> 32) + 1, kFar);
    next_[v] = entry;
    const int displaced = std::exchange(previous_[entry], v);
    if (displaced != kUnmatched) next_[displaced] = kUnmatched;
    return displaced;
  }

  const Graph& graph_;
  Buffer<int> band_;
  int size_ = 0;
  std::pair<int, int> left_rim_;
  std::pair<int, int> right_rim_;
  // These four are indexed by vertex. The entry of a vertex that has none is kFar.
  Buffer<Exit> exit_;
  Buffer<int> distance_;
  // The exit that each entry is matched to, and the reverse.
  Buffer<int> previous_;
  Buffer<int> next_;
  // The unmatched exits that may still find an entry.
  std::vector<int> active_;
  // One step of the search for distances.
  Buffer<int> entries_;
  Buffer<int> exits_;
};

}  // namespace

int CutWithinBand(const Graph& graph, int most_layers, int most_vertices, Separator* separator) {
  if (separator->vertices.size() < 2) return 0;
  BandCut cut(graph, most_layers, most_vertices, *separator);
  cut.Match();
  return cut.Improve(separator) ? cut.size() : 0;
}

}  // namespace occator::internal
