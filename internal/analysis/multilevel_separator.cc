#include "internal/analysis/multilevel_separator.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "internal/analysis/scramble.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

Separator SeparateDirectly(const Graph& graph, uint32_t seed) {
  const auto start = static_cast<int>(Scramble(seed) % graph.size());
  int last = 0;
  Separator separator = GrowSeparator(graph, {&start, 1}, &last);
  RefineSeparator(graph, &separator);
  return separator;
}

Separator Project(const Separator& coarse, const Buffer<int>& coarse_vertex, int num_threads) {
  constexpr int kGrain = 1 << 15;
  Separator fine;
  fine.weights = coarse.weights;
  fine.side.resize(coarse_vertex.size());
  Side* const side = fine.side.data();
  ParallelFor(num_threads, SizeOf(fine.side), kGrain,
              [side, from = coarse.side.data(), index = coarse_vertex.data()](int64_t v) {
                side[v] = from[index[v]];
              });
  fine.vertices.reserve(4 * coarse.vertices.size());
  const Side* const end = side + fine.side.size();
  for (const Side* at = side; at < end; ++at) {
    at = static_cast<const Side*>(std::memchr(at, kBetween, end - at));
    if (at == nullptr) break;
    fine.vertices.push_back(static_cast<int>(at - side));
  }
  return fine;
}

// The tries part ways once the graph is down to `fork_size` vertices.
Separator Separate(const Graph& graph, Span<const CoarseGraph> coarser, int num_tries,
                   int fork_size, uint32_t seed, int num_threads) {
  if (num_tries > 1 && (graph.size() <= fork_size || coarser.empty())) {
    std::vector<Separator> tries(num_tries);
    ParallelFor(num_threads, num_tries, 1, [&](int64_t k) {
      const uint32_t own_seed = Scramble(seed + k);
      const Hierarchy own =
          k == 0 ? Hierarchy() : Coarsen(graph, Coarsening::kAnotherTry, own_seed, 1);
      tries[k] = Separate(graph, k == 0 ? coarser : own, 1, 0, own_seed, 1);
    });
    const auto cheaper = [](const Separator& a, const Separator& b) { return a.cost() < b.cost(); };
    return std::move(*std::min_element(tries.begin(), tries.end(), cheaper));
  }
  if (coarser.empty()) return SeparateDirectly(graph, seed);
  const Separator rough = Separate(coarser[0].graph, {coarser.data() + 1, coarser.size() - 1},
                                   num_tries, fork_size, Scramble(seed + 1), num_threads);
  // A dense graph can become a clique by coarsening.
  if (rough.weights[kLeft] == 0) return SeparateDirectly(graph, seed);
  Separator separator = Project(rough, coarser[0].coarse_vertex, num_threads);
  RefineSeparator(graph, &separator);
  return separator;
}

}  // namespace

Separator SeparateByLevels(const Graph& graph, const Hierarchy& hierarchy, int num_tries,
                           int num_threads) {
  const int fork_size = std::max(graph.size() / 14, 250);
  return Separate(graph, hierarchy, num_tries, fork_size, graph.size(), num_threads);
}

}  // namespace occator::internal
