#include "internal/analysis/multilevel_separator.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "internal/analysis/coarsening.h"
#include "internal/analysis/scramble.h"

namespace occator::internal {
namespace {

Separator Best(std::vector<Separator> candidates) {
  const auto cheaper = [](const Separator& a, const Separator& b) { return a.cost() < b.cost(); };
  return std::move(*std::min_element(candidates.begin(), candidates.end(), cheaper));
}

Separator SeparateDirectly(const Graph& graph, uint32_t seed) {
  auto start = static_cast<int>(Scramble(seed) % graph.size());
  Separator separator = GrowSeparator(graph, &start);
  RefineSeparator(graph, &separator);
  return separator;
}

Separator Project(const Separator& coarse, const Buffer<int>& coarse_vertex, TaskTeam& team) {
  constexpr int kGrain = 1 << 16;
  Separator fine;
  fine.weights = coarse.weights;
  fine.side.resize(coarse_vertex.size());
  team.ForRanges(static_cast<int>(fine.side.size()), kGrain, [&](int begin, int end) {
    for (int v = begin; v < end; ++v) fine.side[v] = coarse.side[coarse_vertex[v]];
  });
  fine.vertices.reserve(2 * coarse.vertices.size());
  for (int v = 0; v < fine.side.size(); ++v) {
    if (fine.side[v] == kBetween) fine.vertices.push_back(v);
  }
  return fine;
}

// The tries part ways once the graph is down to `fork_size` vertices.
Separator Separate(const Graph& graph, int num_tries, int fork_size, uint32_t seed,
                   TaskTeam& team) {
  constexpr int kCoarsestSize = 60;
  if (num_tries > 1 && graph.size() <= fork_size) {
    std::vector<Separator> tries(num_tries);
    team.ForRanges(num_tries, 1, [&](int k, int /*end*/) {
      tries[k] = Separate(graph, 1, 0, Scramble(seed + k), team);
    });
    return Best(std::move(tries));
  }
  if (graph.size() <= kCoarsestSize) return SeparateDirectly(graph, seed);
  // Only near the root, where there are several tries, do threads have nothing else to do.
  const Pairing pairing = num_tries > 1 ? Pairing::kInParallel : Pairing::kInTurn;
  const CoarseGraph coarse =
      Coarsen(graph, graph.total_weight / kCoarsestSize * 3 + 2, pairing, seed, team);
  if (coarse.graph.size() > 0.9 * graph.size()) return SeparateDirectly(graph, seed);
  const Separator rough = Separate(coarse.graph, num_tries, fork_size, Scramble(seed + 1), team);
  // A dense graph can become a clique by coarsening.
  if (rough.weights[kLeft] == 0) return SeparateDirectly(graph, seed);
  Separator separator = Project(rough, coarse.coarse_vertex, team);
  RefineSeparator(graph, &separator);
  return separator;
}

// On regular meshes a front that starts from a corner is often better than any that coarsening
// leads to.
Separator SeparateByDistance(const Graph& graph) {
  int start = 0;
  Separator first = GrowSeparator(graph, &start);
  Separator second = GrowSeparator(graph, &start);
  if (first.cost() < second.cost()) second = std::move(first);
  RefineSeparator(graph, &second);
  return second;
}

}  // namespace

Separator FindSeparator(const Graph& graph, bool near_root, TaskTeam& team) {
  // Below this, coarsening takes half of the time and saves a hundredth of the fill.
  constexpr int kWorthCoarsening = 300;
  constexpr int kTriesNearRoot = 4;
  if (!near_root && graph.size() < kWorthCoarsening) return SeparateByDistance(graph);
  const int fork_size = std::max(graph.size() / 16, 500);
  std::vector<Separator> candidates(2);
  team.ForRanges(2, near_root ? 1 : 2, [&](int begin, int end) {
    for (int k = begin; k < end; ++k) {
      candidates[k] =
          k == 0 ? Separate(graph, near_root ? kTriesNearRoot : 1, fork_size, graph.size(), team)
                 : SeparateByDistance(graph);
    }
  });
  return Best(std::move(candidates));
}

}  // namespace occator::internal
