#include "internal/analysis/supernodes.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace {

constexpr int64_t kSupernodeGrain = 1 << 13;

bool IsWorthAmalgamating(double width, double num_below, double zeros) {
  const double share = zeros / (width * (width + 1) / 2 + width * num_below);
  return width <= 4 || share < (width <= 16 ? 0.8 : width <= 48 ? 0.1 : 0.05);
}

// A row of L is in the supernodes on the paths from its earlier neighbors up to its own. Taking
// the rows in order leaves those of each supernode sorted.
void FindRowsBelow(const Graph& graph, const EliminationTree& tree, const Buffer<int>& supernode_of,
                   const std::vector<int>& first_row, int num_threads, SupernodalTree* result) {
  // The input is measured so that the sort can tell how many threads it is worth.
  const int64_t steps_per_node = graph.num_edges / std::max(tree.size(), 1) + 2;
  const auto produce = [&](int64_t begin, int64_t end, const auto& emit) {
    std::vector<int> visitor(result->size(), -1);
    const auto end_node = DivideUp(end, steps_per_node);
    for (auto node = static_cast<int>(DivideUp(begin, steps_per_node)); node < end_node; ++node) {
      const int own = supernode_of[node];
      for (const int neighbor : graph.neighbors(tree.vertex[node])) {
        for (int s = supernode_of[tree.node[neighbor]]; s < own && visitor[s] != node;
             s = result->parent[s]) {
          visitor[s] = node;
          for (int row = first_row[node]; row < first_row[node + 1]; ++row) emit(s, row);
        }
      }
    }
  };
  auto sort =
      CountByKey<int64_t>(result->size(), tree.size() * steps_per_node, num_threads, produce);
  result->rows_below.resize(sort.num_items());
  result->first_below =
      sort.PlaceItems([result](int64_t position, int row) { result->rows_below[position] = row; });
}

}  // namespace

std::vector<int> FindSupernodes(const EliminationTree& tree) {
  std::vector<int> first_node = {0};
  for (int next = 1; next <= tree.size(); ++next) {
    const bool continues = tree.parent[next - 1] == next &&
                           tree.num_below[next - 1] == tree.width[next] + tree.num_below[next];
    if (!continues) first_node.push_back(next);
  }
  return first_node;
}

std::vector<int> FindRelaxedSupernodes(const EliminationTree& tree) {
  const std::vector<int> exact = FindSupernodes(tree);
  std::vector<int> first_node;
  // The merged supernode that is growing downwards.
  double width = 0;
  double num_below = 0;
  double zeros = 0;
  for (int64_t s = SizeOf(exact) - 1; s > 0; --s) {
    const int last = exact[s] - 1;
    const double child_width =
        std::accumulate(&tree.width[exact[s - 1]], &tree.width[last], tree.width[last]);
    const double merged_zeros = zeros + child_width * (width + num_below - tree.num_below[last]);
    const bool is_child = tree.parent[last] != kNoParent && tree.parent[last] < first_node.back();
    if (is_child && IsWorthAmalgamating(width + child_width, num_below, merged_zeros)) {
      width += child_width;
      zeros = merged_zeros;
    } else {
      first_node.push_back(exact[s]);
      width = child_width;
      num_below = tree.num_below[last];
      zeros = 0;
    }
  }
  first_node.push_back(0);
  std::reverse(first_node.begin(), first_node.end());
  return first_node;
}

SupernodalTree MakeSupernodalTree(const BlockGraph& blocks, const EliminationTree& tree,
                                  const std::vector<int>& first_node, int num_threads) {
  const int64_t size = SizeOf(first_node) - 1;
  std::vector<int> first_row(tree.size() + 1);
  std::partial_sum(tree.width.begin(), tree.width.end(), first_row.begin() + 1);

  SupernodalTree result;
  result.order.resize(first_row.back());
  result.first_column.resize(size + 1);
  Buffer<int> supernode_of(tree.size());
  ParallelFor(num_threads, size, kSupernodeGrain, [&](int64_t s) {
    result.first_column[s + 1] = first_row[first_node[s + 1]];
    for (int node = first_node[s]; node < first_node[s + 1]; ++node) {
      supernode_of[node] = static_cast<int>(s);
      std::iota(result.order.begin() + first_row[node], result.order.begin() + first_row[node + 1],
                blocks.first_row[tree.vertex[node]]);
    }
  });
  result.parent.resize(size);
  ParallelFor(num_threads, size, kSupernodeGrain, [&](int64_t s) {
    const int parent = tree.parent[first_node[s + 1] - 1];
    result.parent[s] = parent == kNoParent ? kNoParent : supernode_of[parent];
  });
  FindRowsBelow(blocks.graph, tree, supernode_of, first_row, num_threads, &result);
  return result;
}

}  // namespace occator::internal
