#include "internal/analysis/chain_reduction.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int kNoVertex = -1;
// In place of the number of a chain.
constexpr int kInCore = -1;
constexpr int kNotYetChained = -2;

// A light vertex between two heavy ones is left, since it is a better separator than they are.
bool IsChainLink(const Graph& graph, int v) {
  if (graph.degree(v) != 2) return graph.degree(v) < 2;
  const Span<const int> neighbors = graph.neighbors(v);
  return 2 * int64_t{graph.weight(v)} >
         std::min(graph.weight(neighbors[0]), graph.weight(neighbors[1]));
}

int OtherNeighbor(const Graph& graph, int v, int known) {
  for (const int neighbor : graph.neighbors(v)) {
    if (neighbor != known) return neighbor;
  }
  return kNoVertex;
}

// Writes both halves and then the middle. A short path with a free end starts there, without fill.
int* Bisect(const int* first, const int* last, bool starts_free, bool ends_free, int* order) {
  constexpr int kShort = 8;
  if (last - first <= (starts_free ? kShort : 1)) return std::copy(first, last, order);
  if (last - first <= kShort && ends_free) return std::reverse_copy(first, last, order);
  const int* middle = first + (last - first) / 2;
  order = Bisect(first, middle, starts_free, false, order);
  order = Bisect(middle + 1, last, false, ends_free, order);
  *order = *middle;
  return order + 1;
}

}  // namespace

bool ChainReduction::Pays(const Graph& graph, int num_threads) {
  std::atomic<int> total = 0;
  ParallelRanges(num_threads, graph.size(), 1 << 14, [&](int64_t begin, int64_t end, int) {
    int count = 0;
    for (auto v = static_cast<int>(begin); v < end; ++v) count += IsChainLink(graph, v);
    total += count;
  });
  return total > graph.size() / 6;
}

ChainReduction::ChainReduction(const Graph& graph) {
  Buffer<int> chain_of(graph.size());
  for (int v = 0; v < graph.size(); ++v) {
    chain_of[v] = IsChainLink(graph, v) ? kNotYetChained : kInCore;
  }
  FindChains(graph, &chain_of);
  ConnectCore(graph, chain_of);
}

void ChainReduction::FindChains(const Graph& graph, Buffer<int>* chain_of) {
  members_.reserve(graph.size());
  const auto index = [&] { return static_cast<int>(members_.size()); };
  // Appends the members from v on, away from `previous`, and returns the vertex after them.
  const auto follow = [&](int previous, int v) {
    while (v != kNoVertex && (*chain_of)[v] == kNotYetChained) {
      (*chain_of)[v] = static_cast<int>(chains_.size());
      members_.push_back(v);
      previous = std::exchange(v, OtherNeighbor(graph, v, previous));
    }
    return v;
  };
  for (int v = 0; v < graph.size(); ++v) {
    if ((*chain_of)[v] != kNotYetChained) continue;
    const int begin = index();
    const int before = OtherNeighbor(graph, v, kNoVertex);
    (*chain_of)[v] = kInCore;
    const int first_anchor = follow(v, before);
    std::reverse(members_.begin() + begin, members_.end());
    // A ring keeps one vertex in the core.
    int last_anchor = v;
    if (first_anchor != v) {
      (*chain_of)[v] = kNotYetChained;
      last_anchor = follow(before, v);
    }
    chains_.push_back({begin, index(), {first_anchor, last_anchor}});
  }
}

void ChainReduction::ConnectCore(const Graph& graph, const Buffer<int>& chain_of) {
  Buffer<int> number(graph.size());
  int64_t most_edges = 0;
  for (int v = 0; v < graph.size(); ++v) {
    if (chain_of[v] != kInCore) continue;
    number[v] = static_cast<int>(core_vertex_.size());
    core_vertex_.push_back(v);
    most_edges += graph.degree(v);
  }
  for (Chain& chain : chains_) {
    for (int& anchor : chain.anchors) anchor = anchor == kNoVertex ? kNoVertex : number[anchor];
  }
  core_.vertices.resize(core_vertex_.size());
  core_.targets.resize(most_edges);
  std::vector<int> last_source(core_.size(), kNoVertex);
  for (int source = 0; source < core_.size(); ++source) {
    const int64_t first_edge = core_.num_edges;
    const int v = core_vertex_[source];
    last_source[source] = source;
    for (const int u : graph.neighbors(v)) {
      int target = kNoVertex;
      if (chain_of[u] == kInCore) {
        target = number[u];
      } else {
        const std::array<int, 2>& anchors = chains_[chain_of[u]].anchors;
        target = anchors[anchors[0] == source ? 1 : 0];
      }
      if (target == kNoVertex || std::exchange(last_source[target], source) == source) continue;
      core_.targets[core_.num_edges++] = target;
    }
    core_.vertices[source] = {first_edge, static_cast<int>(core_.num_edges - first_edge),
                              graph.weight(v)};
    core_.total_weight += graph.weight(v);
  }
}

Buffer<int> ChainReduction::Expand(const Buffer<int>& core_order) const {
  Buffer<int> place(core_.size());
  for (int k = 0; k < core_.size(); ++k) place[core_order[k]] = k;
  // A chain goes just before the earlier of its anchors, or last if it has none.
  std::vector<int> next_place(chains_.size(), core_.size());
  for (size_t c = 0; c < chains_.size(); ++c) {
    for (const int anchor : chains_[c].anchors) {
      if (anchor != kNoVertex) next_place[c] = std::min(next_place[c], place[anchor]);
    }
  }
  const Grouping chains_before(next_place, core_.size() + 1);
  Buffer<int> order(members_.size() + core_vertex_.size());
  int* next = order.data();
  for (int k = 0; k <= core_.size(); ++k) {
    for (const int c : chains_before[k]) {
      const auto& [begin, end, anchors] = chains_[c];
      next = Bisect(members_.data() + begin, members_.data() + end, anchors[0] == kNoVertex,
                    anchors[1] == kNoVertex, next);
    }
    if (k < core_.size()) *next++ = core_vertex_[core_order[k]];
  }
  return order;
}

}  // namespace occator::internal
