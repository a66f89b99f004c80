#include "internal/analysis/amalgamation.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "internal/analysis/tree_walk.h"
#include "internal/base/buffer.h"
#include "internal/base/integers.h"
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

// The groups in postorder. They are at the end of an array, and close up towards that end.
struct Groups {
  int end() const { return static_cast<int>(all.size()); }

  // Drops those for which is_merged(g) holds, which is asked from the last to the first. Their
  // parents must have been widened by then.
  template <typename IsMerged>
  void Contract(const IsMerged& is_merged) {
    int next = end();
    for (int g = end() - 1; g >= begin; --g) {
      const bool merged = is_merged(g);
      Group group = all[g];
      if (group.parent != kNoParent) group.parent = renamed[group.parent];
      all[next - 1] = group;
      next -= merged ? 0 : 1;
      renamed[g] = merged ? group.parent : next;
    }
    begin = next;
  }

  Buffer<Group> all;
  int begin = 0;
  // During Contract, where each group that has been passed is now, or the one that it joined.
  Buffer<int> renamed;
};

Groups AmalgamateCheapSupernodes(const SupernodalTree& tree, const AmalgamationCosts& costs,
                                 int num_threads) {
  constexpr double kNegligible = 0.03;
  Groups result = {Buffer<Group>(tree.size()), 0, Buffer<int>(tree.size())};
  Buffer<Group>& groups = result.all;
  Buffer<int>& first_descendant = result.renamed;
  Buffer<uint8_t> merged(tree.size());
  // Zeros count against every later merge too, or a chain would grow one cheap column at a time.
  Buffer<double> zeros(tree.size());
  struct alignas(64) Candidates {
    std::vector<std::pair<double, int>> by_loss;
  };
  const TreeWalk walk(tree.parent, num_threads);
  std::vector<Candidates> of_range(walk.num_ranges());
  walk.BottomUp([&](int s, int range) {
    Group& group = groups[s] = {s, tree.parent[s], tree.width(s), tree.num_below(s)};
    merged[s] = 0;
    zeros[s] = 0;
    const auto loss = [&](int c) {
      const double rows = groups[c].num_below;
      return zeros[s] + zeros[c] + ZerosOfAmalgamation(groups[c], group) - costs.supernode -
             rows * (costs.update_row + costs.update_entry * rows / 2) -
             kNegligible * (NumEntries(groups[c]) + NumEntries(group));
    };
    auto& candidates = of_range[range].by_loss;
    candidates.clear();
    int child = s - 1;
    for (; child >= 0 && tree.parent[child] == s; child = first_descendant[child] - 1) {
      if (const double lost = loss(child); lost <= 0) candidates.emplace_back(lost, child);
    }
    first_descendant[s] = child + 1;
    if (candidates.size() > 1) std::sort(candidates.begin(), candidates.end());
    for (const auto& candidate : candidates) {
      const int c = candidate.second;
      if (loss(c) > 0) continue;
      merged[c] = 1;
      zeros[s] += zeros[c] + ZerosOfAmalgamation(groups[c], group);
      group.width += groups[c].width;
    }
  });
  result.Contract([&](int g) { return merged[g] != 0; });
  return result;
}

// Lowers a tree by one level at a time, by the cheapest merges that cut every longest path.
class LevelRemover {
 public:
  explicit LevelRemover(Groups* groups)
      : groups_(*groups), offset_(groups->begin), states_(groups->end() - offset_ + 1) {}

  // The zeros that removing a level would add.
  double Price() {
    constexpr double kImpossible = std::numeric_limits<double>::infinity();
    std::fill(states_.begin() + (groups_.begin - offset_), states_.end(),
              State{kImpossible, 0, 0, false, false});
    for (int g = groups_.begin; g < groups_.end(); ++g) {
      const Group& group = groups_.all[g];
      State& own = state(g);
      State& above = state(group.parent);
      if (own.level + 1 < above.level) continue;
      if (own.level + 1 > above.level) above = {0, own.level + 1, 0, false, false};
      const double added =
          group.parent == kNoParent
              ? kImpossible
              : ZerosOfAmalgamation(group, groups_.all[group.parent], above.extra_width);
      above.lowering += std::min(added, own.lowering);
      own.merges = added <= own.lowering && group.parent != kNoParent;
      above.extra_width += own.merges ? group.width : 0;
    }
    return state(kNoParent).lowering;
  }

  // After Price.
  void Remove() {
    state(kNoParent).is_lowered = true;
    groups_.Contract([&](int g) {
      const Group& group = groups_.all[g];
      State& own = state(g);
      const State& above = state(group.parent);
      if (!above.is_lowered || own.level + 1 < above.level) return false;
      own.is_lowered = !own.merges;
      if (own.merges) groups_.all[groups_.renamed[group.parent]].width += group.width;
      return own.merges;
    });
  }

 private:
  // A group is lowered by merging or lowering each of its highest children.
  struct State {
    double lowering;
    int level;
    int extra_width;
    bool merges;
    bool is_lowered;
  };

  // The last is for a parent of all roots.
  State& state(int g) { return g == kNoParent ? states_.back() : states_[g - offset_]; }

  Groups& groups_;
  int offset_;
  Buffer<State> states_;
};

void RemoveLevels(const AmalgamationCosts& costs, Groups* groups) {
  // Each pass visits the whole tree. A deeper tree is a chain, which the level schedule fuses
  // instead.
  constexpr int kMaxPasses = 48;
  double allowance = 0;
  for (int g = groups->begin; g < groups->end(); ++g) {
    allowance += costs.max_growth * NumEntries(groups->all[g]);
  }
  LevelRemover remover(groups);
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const double zeros = remover.Price();
    if (zeros > std::min(costs.level, allowance)) return;
    remover.Remove();
    allowance -= zeros;
  }
}

// The groups keep the order of their tops, which is still a postorder. Rows keep their order along
// every path to a root, so those below a group still ascend.
SupernodalTree BuildTree(const SupernodalTree& tree, Groups all, int num_threads) {
  constexpr int64_t kGrain = 1 << 12;
  const Span<const Group> groups(all.all.data() + all.begin, all.end() - all.begin);
  SupernodalTree result;
  // Where each supernode of `tree` starts in the result.
  Buffer<int> start(tree.size());
  const auto place_supernodes = [&] {
    Buffer<int> end(groups.size());
    for (int g = 0, column = 0; g < groups.size(); ++g) end[g] = column += groups[g].width;
    Buffer<int>& group_of = all.renamed;
    auto next = static_cast<int>(groups.size()) - 1;
    for (int s = tree.size() - 1; s >= 0; --s) {
      const bool is_top = next >= 0 && groups[next].top == s;
      const int inherited = group_of[std::max(tree.parent[s], s)];
      group_of[s] = is_top ? next : inherited;
      next -= is_top ? 1 : 0;
      start[s] = end[group_of[s]] -= tree.width(s);
    }
  };
  const auto list_groups = [&] {
    result.parent.resize(groups.size());
    result.first_column.resize(groups.size() + 1);
    result.first_below.resize(groups.size() + 1);
    for (int g = 0; g < groups.size(); ++g) {
      result.parent[g] = groups[g].parent == kNoParent ? kNoParent : groups[g].parent - all.begin;
      result.first_column[g + 1] = result.first_column[g] + groups[g].width;
      result.first_below[g + 1] = result.first_below[g] + groups[g].num_below;
    }
    ReserveHugePages(tree.num_rows(), &result.order);
    result.order.resize(tree.num_rows());
  };
  ParallelFor(tree.size() < kGrain ? 1 : num_threads, 2, 1,
              [&](int64_t job) { job == 0 ? place_supernodes() : list_groups(); });

  Buffer<int> renamed(tree.num_rows());
  ParallelFor(num_threads, tree.size(), kGrain, [&](int64_t s) {
    for (int row = tree.first_column[s], to = start[s]; row < tree.first_column[s + 1]; ++row) {
      renamed[row] = to;
      result.order[to++] = tree.order[row];
    }
  });
  result.rows_below.resize(result.first_below.back());
  const int64_t grain = 4 * kGrain * result.size() / (result.first_below.back() + 1) + 1;
  ParallelFor(num_threads, result.size(), grain, [&](int64_t g) {
    const Span<const int> below = tree.below(groups[g].top);
    std::transform(below.begin(), below.end(), result.rows_below.begin() + result.first_below[g],
                   [&](int row) { return renamed[row]; });
  });
  return result;
}

}  // namespace

SupernodalTree AmalgamateSupernodes(const SupernodalTree& tree, const AmalgamationCosts& costs,
                                    int num_threads) {
  Groups groups = AmalgamateCheapSupernodes(tree, costs, num_threads);
  RemoveLevels(costs, &groups);
  return BuildTree(tree, std::move(groups), num_threads);
}

}  // namespace occator::internal
