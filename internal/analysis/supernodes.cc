#include "internal/analysis/supernodes.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

bool IsWorthAmalgamating(double width, double num_below, double zeros) {
  const double entries = width * (width + 1) / 2 + width * num_below;
  return width <= 4 || zeros < entries * (width <= 16 ? 0.8 : width <= 48 ? 0.1 : 0.05);
}

// The last supernode of each run in [begin, end) that is to be merged, in descending order.
std::vector<int> FindRelaxedRuns(const EliminationTree& tree, int begin, int end) {
  std::vector<int> tops;
  // The merged supernode that is growing downwards.
  double width = 0;
  double num_below = 0;
  double zeros = 0;
  for (int s = end - 1; s >= begin; --s) {
    const double child_width = tree.width(s);
    const double merged_zeros = zeros + child_width * (width + num_below - tree.num_below[s]);
    const int parent = tree.parent[s];
    const bool is_child = parent != kNoParent && !tops.empty() && parent <= tops.back();
    if (is_child && IsWorthAmalgamating(width + child_width, num_below, merged_zeros)) {
      width += child_width;
      zeros = merged_zeros;
    } else {
      tops.push_back(s);
      width = child_width;
      num_below = tree.num_below[s];
      zeros = 0;
    }
  }
  return tops;
}

void ListRowsBelow(const EliminationTree& tree, int s, int* rows) {
  const Span<const int> nodes(tree.below[s].nodes, tree.below[s].size);
  if (nodes.size() == tree.num_below[s]) {
    for (const int node : nodes) *rows++ = tree.node_column[node];
    return;
  }
  for (const int node : nodes) {
    const int first = tree.node_column[node];
    const int end = first + tree.node_width[node];
    for (int row = first; row < end; ++row) *rows++ = row;
  }
}

}  // namespace

void RelaxSupernodes(int num_threads, EliminationTree* tree) {
  // No run crosses from one range to the next, so the ranges must not depend on the threads.
  constexpr int64_t kGrain = 1 << 13;
  std::vector<std::vector<int>> tops(DivideUp(tree->size(), kGrain));
  ParallelRanges(num_threads, tree->size(), kGrain, [&](int64_t begin, int64_t end, int) {
    tops[begin / kGrain] = FindRelaxedRuns(*tree, static_cast<int>(begin), static_cast<int>(end));
  });
  std::vector<int> first = {0};
  for (const auto& range : tops) first.push_back(first.back() + static_cast<int>(range.size()));

  Buffer<int> merged_into(tree->size());
  Buffer<int> parent(first.back());
  Buffer<int> first_column(first.back() + 1);
  Buffer<int> num_below(first.back());
  Buffer<EliminationTree::List> below(first.back());
  first_column[0] = 0;
  ParallelFor(num_threads, SizeOf(tops), 1, [&](int64_t range) {
    int merged = first[range];
    int64_t s = range * kGrain;
    for (auto top = tops[range].rbegin(); top != tops[range].rend(); ++top, ++merged) {
      for (; s <= *top; ++s) merged_into[s] = merged;
      parent[merged] = tree->parent[*top];
      first_column[merged + 1] = tree->first_column[*top + 1];
      num_below[merged] = tree->num_below[*top];
      below[merged] = tree->below[*top];
    }
  });
  ParallelFor(num_threads, SizeOf(parent), kGrain, [&](int64_t s) {
    if (parent[s] != kNoParent) parent[s] = merged_into[parent[s]];
  });
  tree->parent.swap(parent);
  tree->first_column.swap(first_column);
  tree->num_below.swap(num_below);
  tree->below.swap(below);
}

SupernodalTree MakeSupernodalTree(const BlockGraph& blocks, const EliminationTree& tree,
                                  int num_threads) {
  constexpr int64_t kGrain = 1 << 13;
  SupernodalTree result;
  const auto copy = [](const Buffer<int>& from, std::vector<int>* to) {
    ReserveHugePages(from.size(), to);
    to->assign(from.begin(), from.end());
  };
  ParallelFor(tree.size() < kGrain ? 1 : num_threads, 4, 1, [&](int64_t table) {
    if (table == 0) {
      ReserveHugePages(tree.size() + 1, &result.first_below);
      result.first_below.resize(tree.size() + 1);
      int64_t total = 0;
      for (int s = 0; s < tree.size(); ++s) result.first_below[s + 1] = total += tree.num_below[s];
    } else if (table == 1) {
      ReserveHugePages(tree.first_column.back(), &result.order);
      result.order.resize(tree.first_column.back());
    } else if (table == 2) {
      copy(tree.parent, &result.parent);
    } else {
      copy(tree.first_column, &result.first_column);
    }
  });
  ParallelFor(num_threads, SizeOf(tree.vertex), kGrain, [&](int64_t node) {
    const auto first = result.order.begin() + tree.node_column[node];
    std::iota(first, first + tree.node_width[node], blocks.first_row[tree.vertex[node]]);
  });
  const std::vector<int64_t>& first_below = result.first_below;
  result.rows_below.resize(first_below.back());
  ParallelRanges(num_threads, first_below.back(), 2 * kGrain, [&](int64_t begin, int64_t end, int) {
    auto s = static_cast<int>(std::lower_bound(first_below.begin(), first_below.end(), begin) -
                              first_below.begin());
    for (; first_below[s] < end; ++s) {
      ListRowsBelow(tree, s, result.rows_below.data() + first_below[s]);
    }
  });
  return result;
}

}  // namespace occator::internal
