#include "internal/analysis/amalgamation.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

// A supernode of the input, with those merged into it.
struct Group {
  int top;
  int parent;
  int width;
  int num_below;
};

// On and below the diagonal.
double NumEntries(const Group& group) {
  return group.width * ((group.width + 1) / 2.0 + group.num_below);
}

// The zeros that `child` gains in the front of `parent`, widened by `extra_width` before.
double ZerosOfAmalgamation(const Group& child, const Group& parent, int extra_width = 0) {
  return static_cast<double>(child.width) *
         (parent.width + extra_width + parent.num_below - child.num_below);
}

// Drops the groups that are `merged`. Their parents have been widened already.
void Contract(const std::vector<char>& merged, std::vector<Group>* groups) {
  const int size = static_cast<int>(groups->size());
  std::vector<int> renamed(size);
  int next = static_cast<int>(std::count(merged.begin(), merged.end(), 0));
  std::vector<Group> kept(next);
  for (int g = size - 1; g >= 0; --g) {
    Group group = (*groups)[g];
    if (group.parent != kNoParent) group.parent = renamed[group.parent];
    renamed[g] = merged[g] ? group.parent : --next;
    if (!merged[g]) kept[next] = group;
  }
  *groups = std::move(kept);
}

std::vector<Group> AmalgamateCheapSupernodes(const SupernodalTree& tree,
                                             const AmalgamationCosts& costs) {
  constexpr double kNegligible = 0.03;
  const Grouping children(tree.parent, tree.size());
  std::vector<Group> groups(tree.size());
  std::vector<char> merged(tree.size(), 0);
  // Zeros count against every later merge too, or a chain would grow one cheap column at a time.
  std::vector<double> zeros(tree.size(), 0);
  std::vector<std::pair<double, int>> candidates;
  for (int s = 0; s < tree.size(); ++s) {
    Group& group = groups[s] = {s, tree.parent[s], tree.width(s), tree.num_below(s)};
    const auto loss = [&](int c) {
      const double rows = groups[c].num_below;
      return zeros[s] + zeros[c] + ZerosOfAmalgamation(groups[c], group) - costs.supernode -
             rows * (costs.update_row + costs.update_entry * rows / 2) -
             kNegligible * (NumEntries(groups[c]) + NumEntries(group));
    };
    candidates.clear();
    for (const int c : children[s]) {
      if (loss(c) <= 0) candidates.emplace_back(loss(c), c);
    }
    std::sort(candidates.begin(), candidates.end());
    for (const auto& candidate : candidates) {
      const int c = candidate.second;
      if (loss(c) > 0) continue;
      merged[c] = 1;
      zeros[s] += zeros[c] + ZerosOfAmalgamation(groups[c], group);
      group.width += groups[c].width;
    }
  }
  Contract(merged, &groups);
  return groups;
}

// Lowers the tree by one level, by the cheapest merges that cut every longest path. Returns the
// zeros that this adds; if they are more than `budget`, nothing is changed.
double RemoveLevel(double budget, std::vector<Group>* all) {
  constexpr double kImpossible = std::numeric_limits<double>::infinity();
  std::vector<Group>& groups = *all;
  const int size = static_cast<int>(groups.size());
  std::vector<int> level(size, 0);
  int top_level = 0;
  for (int g = 0; g < size; ++g) {
    const int parent = groups[g].parent;
    if (parent != kNoParent) level[parent] = std::max(level[parent], level[g] + 1);
    top_level = std::max(top_level, level[g]);
  }
  const auto is_critical = [&](int g) {
    const int parent = groups[g].parent;
    return level[g] == (parent == kNoParent ? top_level : level[parent] - 1);
  };

  // A group is lowered by merging or lowering each of its critical children.
  std::vector<double> lowering(size, 0);
  std::vector<int> extra_width(size, 0);
  std::vector<char> merged(size, 0);
  double zeros = size == 0 ? kImpossible : 0;
  for (int g = 0; g < size; ++g) {
    if (!is_critical(g)) continue;
    if (level[g] == 0) lowering[g] = kImpossible;
    const int parent = groups[g].parent;
    if (parent == kNoParent) {
      zeros += lowering[g];
      continue;
    }
    const double added = ZerosOfAmalgamation(groups[g], groups[parent], extra_width[parent]);
    lowering[parent] += std::min(added, lowering[g]);
    if (added <= lowering[g]) {
      merged[g] = 1;
      extra_width[parent] += groups[g].width;
    }
  }
  if (zeros > budget) return zeros;

  std::vector<char> lowered(size, 0);
  for (int g = size - 1; g >= 0; --g) {
    const int parent = groups[g].parent;
    const bool must_change = is_critical(g) && (parent == kNoParent || lowered[parent]);
    if (!must_change) merged[g] = 0;
    lowered[g] = static_cast<char>(must_change && !merged[g]);
    if (merged[g]) groups[parent].width += groups[g].width;
  }
  Contract(merged, all);
  return zeros;
}

void RemoveLevels(const AmalgamationCosts& costs, std::vector<Group>* groups) {
  // Each pass visits the whole tree. A deeper tree is a chain, which the level schedule fuses
  // instead.
  constexpr int kMaxPasses = 48;
  double allowance = 0;
  for (const Group& group : *groups) allowance += costs.max_growth * NumEntries(group);
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const double budget = std::min(costs.level, allowance);
    const double zeros = RemoveLevel(budget, groups);
    if (zeros > budget) return;
    allowance -= zeros;
  }
}

// The groups keep the order of their tops, which is still a postorder. Rows keep their order along
// every path to a root, so those below a group still ascend.
SupernodalTree BuildTree(const SupernodalTree& tree, const std::vector<Group>& groups,
                         int num_threads) {
  SupernodalTree result;
  std::vector<int> group_of(tree.size(), -1);
  for (const Group& group : groups) {
    group_of[group.top] = result.size();
    result.parent.push_back(group.parent);
    result.first_column.push_back(result.first_column.back() + group.width);
    result.first_below.push_back(result.first_below.back() + group.num_below);
  }
  result.order.resize(tree.num_rows());
  std::vector<int> renamed(tree.num_rows());
  std::vector<int> end(result.first_column.begin() + 1, result.first_column.end());
  for (int s = tree.size() - 1; s >= 0; --s) {
    if (group_of[s] < 0) group_of[s] = group_of[tree.parent[s]];
    for (int row = tree.first_column[s + 1] - 1; row >= tree.first_column[s]; --row) {
      renamed[row] = --end[group_of[s]];
      result.order[renamed[row]] = tree.order[row];
    }
  }
  result.rows_below.resize(result.first_below.back());
  ParallelFor(num_threads, result.size(), 1024, [&](int64_t g) {
    const Span<const int> below = tree.below(groups[g].top);
    std::transform(below.begin(), below.end(), result.rows_below.begin() + result.first_below[g],
                   [&](int row) { return renamed[row]; });
  });
  return result;
}

}  // namespace

SupernodalTree AmalgamateSupernodes(const SupernodalTree& tree, const AmalgamationCosts& costs,
                                    int num_threads) {
  std::vector<Group> groups = AmalgamateCheapSupernodes(tree, costs);
  RemoveLevels(costs, &groups);
  return BuildTree(tree, groups, num_threads);
}

}  // namespace occator::internal
