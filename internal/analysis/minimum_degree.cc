#include "internal/analysis/minimum_degree.h"

#include <amd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace occator::internal {
namespace {

// Calls AMD's core routine, which needs no copy of the graph but the one that it destroys.
template <typename Index>
Buffer<int> RunAmd(const Graph& graph, int64_t capacity) {
  const int n = graph.size();
  // AMD's arrays Pe, Len, Nv, Next, Last, Head, Elen, Degree and W.
  Buffer<Index> arrays(int64_t{9} * n);
  const auto array = [&](int64_t k) { return arrays.data() + k * n; };
  Index* const start = array(0);
  Index* const length = array(1);
  Index* const order = array(4);
  Index used = 0;
  for (int v = 0; v < n; ++v) start[v] = std::exchange(used, used + graph.degree(v));
  // AMD breaks ties by the order of the lists. As in CHOLMOD, the earlier neighbors come first.
  Buffer<Index> lists(capacity);
  std::fill_n(length, n, 0);
  for (int v = 0; v < n; ++v) {
    for (const int neighbor : graph.neighbors(v)) {
      if (neighbor < v) continue;
      lists[start[v] + length[v]++] = neighbor;
      lists[start[neighbor] + length[neighbor]++] = v;
    }
  }
  const auto run = [&](auto amd) {
    amd(n, start, lists.data(), length, static_cast<Index>(capacity), used, array(2), array(3),
        order, array(5), array(6), array(7), array(8), /*Control=*/nullptr, /*Info=*/nullptr);
  };
  if constexpr (std::is_same_v<Index, int>) {
    run(amd_2);
  } else {
    run(amd_l2);
  }
  return {order, order + n};
}

}  // namespace

Buffer<int> OrderByMinimumDegree(const Graph& graph) {
  if (graph.size() == 0) return {};
  // The room beyond the lists that AMD recommends.
  const int64_t capacity = graph.num_edges + graph.num_edges / 5 + graph.size();
  return capacity < INT_MAX / 2 ? RunAmd<int>(graph, capacity) : RunAmd<int64_t>(graph, capacity);
}

}  // namespace occator::internal
