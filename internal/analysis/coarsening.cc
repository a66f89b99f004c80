#include "internal/analysis/coarsening.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/analysis/scramble.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

constexpr int kSingle = -1;

class Matching {
 public:
  Matching(const Graph& graph, int max_weight, uint32_t seed, TaskTeam& team)
      : graph_(graph), max_weight_(max_weight), mate_(graph.size()), appeal_(graph.size()) {
    team.ForRanges(graph.size(), VertexGrain(graph), [&](int begin, int end) {
      for (int v = begin; v < end; ++v) {
        mate_[v] = kSingle;
        const float noise = static_cast<float>(Scramble(v + seed) >> 16) * (0.3F / 65536);
        appeal_[v] = (1 + noise) / static_cast<float>(graph.weight(v));
      }
    });
  }

  // Pairs the vertices that are each other's first choice, in parallel.
  void PairMutualChoices(int rounds, TaskTeam& team) {
    Buffer<int> choice(graph_.size());
    for (int round = 0; round < rounds; ++round) {
      team.ForRanges(graph_.size(), VertexGrain(graph_), [&](int begin, int end) {
        for (int v = begin; v < end; ++v) {
          if (mate_[v] != kSingle) continue;
          if (round == 0 || (choice[v] != kSingle && appeal_[choice[v]] == 0))
            choice[v] = Choose(v);
        }
      });
      team.ForRanges(graph_.size(), 4 * VertexGrain(graph_), [&](int begin, int end) {
        for (int v = begin; v < end; ++v) {
          if (mate_[v] == kSingle && choice[v] != kSingle && choice[choice[v]] == v) {
            Take(v, choice[v]);
          }
        }
      });
    }
  }

  // Returns how many stay single.
  int PairGreedily() {
    int num_single = 0;
    for (int v = 0; v < graph_.size(); ++v) {
      if (mate_[v] != kSingle) continue;
      const int choice = Choose(v);
      if (choice == kSingle) {
        ++num_single;
      } else {
        Pair(v, choice);
      }
    }
    return num_single;
  }

  // The leaves of a star cannot be paired along edges, nor can vertices without any.
  void PairThroughNeighbors() {
    Buffer<int> waiting(graph_.size() + 1, kSingle);
    for (int v = 0; v < graph_.size(); ++v) {
      if (mate_[v] != kSingle || graph_.weight(v) > max_weight_ / 2) continue;
      int& other = waiting[graph_.degree(v) == 0 ? graph_.size() : graph_.neighbors(v)[0]];
      if (other == kSingle) {
        other = v;
      } else {
        Pair(v, std::exchange(other, kSingle));
      }
    }
  }

  const Buffer<int>& mates() const { return mate_; }

 private:
  // Heavy edges to light vertices keep the coarse vertices compact and alike. Both ends of an edge
  // rank it the same, so the best edge around is chosen by both.
  int Choose(int v) const {
    const Graph::Vertex& vertex = graph_.vertices[v];
    const int* targets = graph_.targets.data() + vertex.first_edge;
    // Positive floats are ordered as their bits are, and integers need no branch.
    uint64_t best = 0;
    const auto consider = [&](float rating, int target) {
      uint32_t bits;
      std::memcpy(&bits, &rating, sizeof(bits));
      best = std::max(best, uint64_t{bits} << 32 | target);
    };
    if (graph_.edge_weights.empty()) {
      for (int k = 0; k < vertex.degree; ++k) consider(appeal_[targets[k]], targets[k]);
    } else {
      const int* weights = graph_.edge_weights.data() + vertex.first_edge;
      for (int k = 0; k < vertex.degree; ++k) {
        const auto weight = static_cast<float>(weights[k]);
        consider(weight * weight * appeal_[targets[k]], targets[k]);
      }
    }
    const auto choice = static_cast<int>(best & 0xffffffff);
    return best >> 32 != 0 && graph_.weight(choice) <= max_weight_ - vertex.weight ? choice
                                                                                   : kSingle;
  }

  void Take(int v, int mate) {
    mate_[v] = mate;
    appeal_[v] = 0;
  }
  void Pair(int a, int b) {
    Take(a, b);
    Take(b, a);
  }

  const Graph& graph_;
  int max_weight_;
  Buffer<int> mate_;
  // Falls with a vertex's weight, and is 0 once it is paired.
  Buffer<float> appeal_;
};

// Each pair is handled at its lower vertex.
bool Leads(int v, int mate) { return mate == kSingle || v < mate; }

// Writes the coarse vertices that are led by [begin, end), and their edges from `first_edge` on.
// Returns the number of those.
int64_t MergeRange(const Graph& fine, const Buffer<int>& mate, int begin, int end,
                   int64_t first_edge, int* slots, CoarseGraph* coarse) {
  const int* coarse_vertex = coarse->coarse_vertex.data();
  const bool weighted = !fine.edge_weights.empty();
  int64_t next_edge = first_edge;
  for (int v = begin; v < end; ++v) {
    if (!Leads(v, mate[v])) continue;
    int* targets = coarse->graph.targets.data() + next_edge;
    int* weights = coarse->graph.edge_weights.data() + next_edge;
    const int merged = coarse_vertex[v];
    int degree = 0;
    int weight = 0;
    for (const int member : {v, mate[v]}) {
      if (member == kSingle) break;
      const Graph::Vertex vertex = fine.vertices[member];
      weight += vertex.weight;
      // Without branches, since whether a target is new cannot be predicted.
      for (int64_t e = vertex.first_edge; e < vertex.first_edge + vertex.degree; ++e) {
        const int target = coarse_vertex[fine.targets[e]];
        const int known = slots[target];
        const int is_new = known >> 31;
        const int slot = known + (is_new & (degree + 1));
        weights[degree] = 0;
        slots[target] = slot;
        targets[slot] = target;
        weights[slot] += weighted ? fine.edge_weights[e] : 1;
        degree -= is_new;
      }
    }
    const int loop = slots[merged];
    for (int k = 0; k < degree; ++k) slots[targets[k]] = -1;
    if (loop >= 0) {
      --degree;
      targets[loop] = targets[degree];
      weights[loop] = weights[degree];
    }
    coarse->graph.vertices[merged] = {next_edge, degree, weight};
    next_edge += degree;
  }
  return next_edge - first_edge;
}

CoarseGraph Contract(const Graph& fine, const Buffer<int>& mate, TaskTeam& team) {
  struct Start {
    int vertex = 0;
    int64_t edge = 0;
  };
  const int64_t grain = VertexGrain(fine);
  std::vector<Start> starts(DivideUp(fine.size(), grain) + 1);
  team.ForRanges(fine.size(), grain, [&](int begin, int end) {
    Start size;
    for (int v = begin; v < end; ++v) {
      if (!Leads(v, mate[v])) continue;
      ++size.vertex;
      size.edge += fine.degree(v) + (mate[v] == kSingle ? int64_t{0} : fine.degree(mate[v]));
    }
    starts[begin / grain + 1] = size;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin(), [](Start a, Start b) {
    return Start{a.vertex + b.vertex, a.edge + b.edge};
  });

  CoarseGraph coarse;
  coarse.coarse_vertex.resize(fine.size());
  team.ForRanges(fine.size(), grain, [&](int begin, int end) {
    int next = starts[begin / grain].vertex;
    for (int v = begin; v < end; ++v) {
      if (!Leads(v, mate[v])) continue;
      coarse.coarse_vertex[v] = coarse.coarse_vertex[std::max(v, mate[v])] = next++;
    }
  });
  coarse.graph.vertices.resize(starts.back().vertex);
  coarse.graph.targets.resize(fine.num_edges);
  coarse.graph.edge_weights.resize(fine.num_edges);
  std::atomic<int64_t> num_edges = 0;
  team.ForRanges(fine.size(), grain, [&](int begin, int end) {
    num_edges += MergeRange(fine, mate, begin, end, starts[begin / grain].edge,
                            team.Slots(coarse.graph.size()), &coarse);
  });
  coarse.graph.num_edges = num_edges;
  coarse.graph.total_weight = fine.total_weight;
  return coarse;
}

}  // namespace

CoarseGraph Coarsen(const Graph& graph, int max_weight, Pairing pairing, uint32_t seed,
                    TaskTeam& team) {
  Matching matching(graph, max_weight, seed, team);
  if (pairing == Pairing::kInParallel && graph.size() > 4 * VertexGrain(graph)) {
    matching.PairMutualChoices(/*rounds=*/3, team);
  }
  if (matching.PairGreedily() > graph.size() / 3) matching.PairThroughNeighbors();
  return Contract(graph, matching.mates(), team);
}

}  // namespace occator::internal
