#include "internal/analysis/coarsening.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/analysis/scramble.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int kSingle = -1;

// How far the numbers of a vertex's neighbors reach, from a sample.
int64_t TypicalBandwidth(const Graph& graph) {
  constexpr int kSamples = 16;
  int64_t total = 0;
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    const auto v = static_cast<int>((2 * sample + 1) * graph.size() / (int64_t{2} * kSamples));
    int reach = 0;
    for (const int u : graph.neighbors(v)) reach = std::max(reach, std::abs(u - v));
    total += reach;
  }
  return total / kSamples;
}

// Heavy-edge matching. Ranges of vertices are paired among themselves, side by side, and then those
// that are left with any other.
class Matching {
 public:
  Matching(const Graph& graph, int max_weight, float noise, uint32_t seed, int num_threads)
      : graph_(graph), max_weight_(max_weight), mate_(graph.size()), appeal_(graph.size()) {
    // In a range that is thin, too many vertices could not take their best neighbors.
    const int64_t grain = std::max(
        {VertexGrain(graph), DivideUp(int64_t{graph.size()}, 16), 5 * TypicalBandwidth(graph)});
    std::vector<std::vector<int>> left(DivideUp(graph.size(), grain));
    ParallelRanges(num_threads, graph.size(), grain, [&](int64_t begin, int64_t end, int) {
      for (auto v = static_cast<int>(begin); v < end; ++v) {
        mate_[v] = kSingle;
        const float bonus = static_cast<float>(Scramble(v + seed) >> 16) * (noise / 65536);
        appeal_[v] = (1 + bonus) / static_cast<float>(graph.weight(v));
      }
      for (auto v = static_cast<int>(begin); v < end; ++v) {
        if (mate_[v] != kSingle || PairWithin(v, begin, end - begin)) continue;
        left[begin / grain].push_back(v);
      }
    });
    std::vector<int> single;
    for (const std::vector<int>& vertices : left) {
      for (const int v : vertices) {
        if (mate_[v] != kSingle) continue;
        if (left.size() == 1 || !PairWithin(v, 0, graph.size())) single.push_back(v);
      }
    }
    if (SizeOf(single) > graph.size() / 3) PairThroughNeighbors(single);
  }

  const Buffer<int>& mates() const { return mate_; }

 private:
  // Heavy edges to light vertices keep the coarse vertices compact and alike.
  bool PairWithin(int v, unsigned begin, unsigned size) {
    const Graph::Vertex& vertex = graph_.vertices[v];
    const int* targets = graph_.targets.data() + vertex.first_edge;
    // Positive floats are ordered as their bits are, and integers need no branch.
    uint64_t best = 0;
    const auto consider = [&](float strength, int target) {
      if (target - begin >= size) return;
      const float rating = strength * appeal_[target];
      uint32_t bits;
      std::memcpy(&bits, &rating, sizeof(bits));
      best = std::max(best, uint64_t{bits} << 32 | target);
    };
    if (graph_.edge_weights.empty()) {
      for (int k = 0; k < vertex.degree; ++k) consider(1, targets[k]);
    } else {
      const int* weights = graph_.edge_weights.data() + vertex.first_edge;
      for (int k = 0; k < vertex.degree; ++k) {
        const auto weight = static_cast<float>(weights[k]);
        consider(weight * weight, targets[k]);
      }
    }
    const auto choice = static_cast<int>(best & 0xffffffff);
    if (best >> 32 == 0 || graph_.weight(choice) > max_weight_ - vertex.weight) return false;
    Pair(v, choice);
    return true;
  }

  // The leaves of a star cannot be paired along edges, nor can vertices without any.
  void PairThroughNeighbors(const std::vector<int>& single) {
    Buffer<int> waiting(graph_.size() + 1, kSingle);
    for (const int v : single) {
      if (mate_[v] != kSingle || graph_.weight(v) > max_weight_ / 2) continue;
      int& other = waiting[graph_.degree(v) == 0 ? graph_.size() : graph_.neighbors(v)[0]];
      if (other == kSingle) {
        other = v;
      } else {
        Pair(v, std::exchange(other, kSingle));
      }
    }
  }

  void Pair(int a, int b) {
    mate_[a] = b;
    mate_[b] = a;
    appeal_[a] = appeal_[b] = 0;
  }

  const Graph& graph_;
  int max_weight_;
  Buffer<int> mate_;
  // Falls with a vertex's weight, and is 0 once it is paired.
  Buffer<float> appeal_;
};

// Each pair is handled at its lower vertex. kSingle, as an unsigned number, is above all.
bool Leads(int v, int mate) { return static_cast<unsigned>(v) < static_cast<unsigned>(mate); }

// Writes the coarse vertices that are led by [begin, end), and their edges from `first_edge` on.
// Returns the number of those.
template <bool kWeighted>
int64_t MergeRange(const Graph& fine, const Buffer<int>& mate, int begin, int end,
                   int64_t first_edge, CoarseGraph* coarse) {
  // The targets of one coarse vertex, by their last bits. Two that share a slot blur their weights,
  // and may leave an edge in two pieces, which changes no separator's validity or weight.
  struct Slot {
    int target;
    int weight;
  };
  constexpr unsigned kSlots = 1 << 12;
  std::array<Slot, kSlots> slots;
  std::fill_n(slots.begin(), std::min<int64_t>(kSlots, coarse->graph.size()), Slot{-1, 0});
  const int* coarse_vertex = coarse->coarse_vertex.data();
  const int* fine_targets = fine.targets.data();
  const int* fine_weights = fine.edge_weights.data();
  int64_t next_edge = first_edge;
  for (int v = begin; v < end; ++v) {
    if (!Leads(v, mate[v])) continue;
    int* targets = coarse->graph.targets.data() + next_edge;
    int* weights = coarse->graph.edge_weights.data() + next_edge;
    const int merged = coarse_vertex[v];
    int count = 0;
    int weight = 0;
    for (const int member : {v, mate[v]}) {
      if (member == kSingle) break;
      const Graph::Vertex vertex = fine.vertices[member];
      weight += vertex.weight;
      for (int64_t e = vertex.first_edge; e < vertex.first_edge + vertex.degree; ++e, ++count) {
        targets[count] = coarse_vertex[fine_targets[e]];
        weights[count] = kWeighted ? fine_weights[e] : 1;
      }
    }
    // Without branches, since whether a target is new cannot be predicted.
    int degree = 0;
    for (int k = 0; k < count; ++k) {
      const int target = targets[k];
      Slot& slot = slots[target % kSlots];
      const Slot old = slot;
      slot = {target, old.weight + weights[k]};
      targets[degree] = target;
      degree += int{old.target != target} & int{target != merged};
    }
    for (int k = 0; k < degree; ++k) {
      weights[k] = std::max(std::exchange(slots[targets[k] % kSlots], {-1, 0}).weight, 1);
    }
    slots[merged % kSlots] = {-1, 0};
    coarse->graph.vertices[merged] = {next_edge, degree, weight};
    next_edge += degree;
  }
  return next_edge - first_edge;
}

CoarseGraph Contract(const Graph& fine, const Buffer<int>& mate, int num_threads) {
  struct Start {
    int vertex = 0;
    int64_t edge = 0;
  };
  const int64_t grain = VertexGrain(fine);
  std::vector<Start> starts(DivideUp(fine.size(), grain) + 1);
  ParallelRanges(num_threads, fine.size(), grain, [&](int64_t begin, int64_t end, int) {
    Start size;
    for (auto v = static_cast<int>(begin); v < end; ++v) {
      const int leads = -int{Leads(v, mate[v])};
      const int other = fine.degree(std::max(v, mate[v])) & -int{mate[v] != kSingle};
      size.vertex -= leads;
      size.edge += (int64_t{fine.degree(v)} + other) & leads;
    }
    starts[begin / grain + 1] = size;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin(), [](Start a, Start b) {
    return Start{a.vertex + b.vertex, a.edge + b.edge};
  });

  CoarseGraph coarse;
  coarse.coarse_vertex.resize(fine.size());
  ParallelRanges(num_threads, fine.size(), grain, [&](int64_t begin, int64_t end, int) {
    int next = starts[begin / grain].vertex;
    for (auto v = static_cast<int>(begin); v < end; ++v) {
      if (!Leads(v, mate[v])) continue;
      coarse.coarse_vertex[v] = coarse.coarse_vertex[std::max(v, mate[v])] = next++;
    }
  });
  coarse.graph.vertices.resize(starts.back().vertex);
  coarse.graph.targets.resize(fine.num_edges);
  coarse.graph.edge_weights.resize(fine.num_edges);
  std::atomic<int64_t> num_edges = 0;
  const auto merge = fine.edge_weights.empty() ? MergeRange<false> : MergeRange<true>;
  ParallelRanges(num_threads, fine.size(), grain, [&](int64_t begin, int64_t end, int) {
    num_edges += merge(fine, mate, static_cast<int>(begin), static_cast<int>(end),
                       starts[begin / grain].edge, &coarse);
  });
  coarse.graph.num_edges = num_edges;
  coarse.graph.total_weight = fine.total_weight;
  return coarse;
}

}  // namespace

Hierarchy Coarsen(const Graph& graph, Coarsening kind, uint32_t seed, int num_threads) {
  constexpr int kCoarsestSize = 60;
  const float noise = kind == Coarsening::kInherited ? 0.05F : 0.3F;
  const int max_weight = graph.total_weight / kCoarsestSize * 3 + 2;
  Hierarchy hierarchy;
  for (int round = 0;; ++round) {
    const Graph& fine = hierarchy.empty() ? graph : hierarchy.back().graph;
    if (fine.size() <= kCoarsestSize) break;
    seed = Scramble(seed + 1);
    CoarseGraph coarse =
        Contract(fine, Matching(fine, max_weight, noise, seed, num_threads).mates(), num_threads);
    if (coarse.graph.size() > 0.9 * fine.size()) break;
    if (round != 1 || kind == Coarsening::kAnotherTry) {
      hierarchy.push_back(std::move(coarse));
      continue;
    }
    // The first level would take as long as all the others, and the minimum cut makes up for it.
    CoarseGraph& last = hierarchy.back();
    ParallelFor(num_threads, SizeOf(last.coarse_vertex), 1 << 15, [&](int64_t v) {
      last.coarse_vertex[v] = coarse.coarse_vertex[last.coarse_vertex[v]];
    });
    last.graph = std::move(coarse.graph);
  }
  return hierarchy;
}

}  // namespace occator::internal
