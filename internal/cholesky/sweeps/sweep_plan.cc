#include "internal/cholesky/sweeps/sweep_plan.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/sweeps/sweep.h"

namespace occator::internal {
namespace {

// How many supernodes are worth handing to another thread.
int64_t SupernodeGrain(const SupernodalTree& tree) {
  constexpr int64_t kRows = 1 << 12;
  return kRows * tree.size() / (tree.num_rows() + tree.first_below.back() + 1) + 1;
}

// Allocates `count` places at the end of an array of that size, and returns the first.
int Take(int64_t count, int* size) {
  if (*size + count > std::numeric_limits<int>::max()) {
    Fail(StatusCode::kOutOfMemory, "the tables of the solve need more than 2^31 entries on one ",
         "device; use more devices");
  }
  return std::exchange(*size, static_cast<int>(*size + count));
}

// Calls visit(i, k) for each row below `child`: it is the k-th of those, and the i-th of the front
// of its parent.
template <typename Visit>
void ForRowsInParent(const SupernodalTree& tree, int child, const Visit& visit) {
  const int parent = tree.parent[child];
  const Span<const int> rows = tree.below(child);
  const Span<const int> below = tree.below(parent);
  int k = 0;
  for (; k < rows.size() && rows[k] < tree.first_column[parent + 1]; ++k) {
    visit(rows[k] - tree.first_column[parent], k);
  }
  for (const int* found = below.begin(); k < rows.size(); ++k, ++found) {
    if (*found != rows[k]) found = std::lower_bound(found, below.end(), rows[k]);
    visit(tree.width(parent) + static_cast<int>(found - below.begin()), k);
  }
}

class Planner {
 public:
  Planner(const FactorLayout& layout, int num_threads, SweepPlan* plan)
      : tree_(layout.tree),
        owner_(layout.owner),
        children_(tree_.parent, tree_.size()),
        num_threads_(num_threads),
        grain_(SupernodeGrain(tree_)),
        plan_(*plan) {}

  void Run() {
    PlacePivots();
    PlaceUpdates();
    PlaceTables();
    ParallelRanges(num_threads_, tree_.size(), grain_, [&](int64_t begin, int64_t end, int) {
      std::vector<int> count;
      for (int s = static_cast<int>(begin); s < end; ++s) FillTables(s, &count);
    });
    SumHighFanInRows();
    ListGathers();
  }

 private:
  // The updates that one row of a front receives, if they are more than kMaxFanIn.
  struct HighFanInRow {
    int table_position;
    std::vector<int> sources;
  };

  void PlacePivots() {
    for (int s = 0; s < tree_.size(); ++s) {
      plan_.supernodes[s].pivots = Take(tree_.width(s), &plan_.shares[owner_[s]].num_pivots);
    }
    int num_rows = 0;
    for (SweepPlan::Share& share : plan_.shares) {
      share.first_pivot = Take(share.num_pivots, &num_rows);
      Take(int64_t{2} * share.num_pivots, &share.num_work_rows);
    }
    ReserveHugePages(num_rows, &plan_.position);
    plan_.position.resize(num_rows);
    permuted_.resize(num_rows);
    ParallelFor(num_threads_, tree_.size(), grain_, [&](int64_t s) {
      int position = plan_.shares[owner_[s]].first_pivot + plan_.supernodes[s].pivots;
      for (int row = tree_.first_column[s]; row < tree_.first_column[s + 1]; ++row) {
        plan_.position[tree_.order[row]] = permuted_[row] = position++;
      }
    });
  }

  void PlaceUpdates() {
    delivered_.resize(tree_.size());
    subtree_root_.resize(tree_.size());
    for (int s = 0; s < tree_.size(); ++s) {
      const int parent = tree_.parent[s];
      if (parent != kNoParent && owner_[parent] != owner_[s]) {
        cut_edges_[{plan_.schedule.level[parent], owner_[parent], owner_[s]}].push_back(s);
      } else {
        delivered_[s] = plan_.supernodes[s].update = TakeRows(owner_[s], tree_.num_below(s));
      }
    }
    for (const auto& [key, edges] : cut_edges_) {
      SweepPlan::Cut cut;
      std::tie(cut.upper_level, cut.gather.share, cut.lower_share) = key;
      for (const int s : edges) {
        plan_.supernodes[s].update = TakeRows(cut.lower_share, tree_.num_below(s));
        delivered_[s] = TakeRows(cut.gather.share, tree_.num_below(s));
        cut.gather.count += tree_.num_below(s);
        for (const int row : tree_.below(s)) cut.sends_down |= OwnRowOfX(s, row) == kNoRow;
        cut.lower_level = std::max(cut.lower_level, plan_.schedule.level[s]);
      }
      cut.lower_row = plan_.supernodes[edges.front()].update;
      cut.gather.first_target = delivered_[edges.front()];
      plan_.cuts.push_back(cut);
    }
    for (int s = tree_.size() - 1; s >= 0; --s) {
      const int parent = tree_.parent[s];
      subtree_root_[s] =
          parent != kNoParent && owner_[parent] == owner_[s] ? subtree_root_[parent] : s;
    }
  }

  void PlaceTables() {
    ParallelRanges(num_threads_, tree_.size(), grain_, [&](int64_t begin, int64_t end, int) {
      std::vector<int> count;
      for (int s = static_cast<int>(begin); s < end; ++s) {
        int& fan_in = plan_.supernodes[s].fan_in;
        fan_in = std::min(1, static_cast<int>(children_[s].size()));
        if (children_[s].size() < 2) continue;
        CountUpdates(s, &count);
        for (const int updates : count)
          fan_in = std::max(fan_in, updates > kMaxFanIn ? 1 : updates);
      }
    });
    std::vector<int> size(plan_.num_shares(), 0);
    for (int s = 0; s < tree_.size(); ++s) {
      SweepPlan::Supernode& node = plan_.supernodes[s];
      node.forward_table = Take(int64_t{node.fan_in} * tree_.height(s), &size[owner_[s]]);
      node.backward_table = Take(tree_.num_below(s), &size[owner_[s]]);
    }
    for (int share = 0; share < plan_.num_shares(); ++share) {
      ReserveHugePages(size[share], &plan_.shares[share].table);
      plan_.shares[share].table.assign(size[share], kNoRow);
    }
    high_fan_in_.resize(tree_.size());
  }

  void CountUpdates(int s, std::vector<int>* count) const {
    count->assign(tree_.height(s), 0);
    for (const int c : children_[s]) ForRowsInParent(tree_, c, [&](int i, int) { ++(*count)[i]; });
  }

  void FillTables(int s, std::vector<int>* next_list) {
    const SweepPlan::Supernode& node = plan_.supernodes[s];
    std::vector<int>& table = plan_.shares[owner_[s]].table;
    const Span<const int> below = tree_.below(s);
    for (int k = 0; k < below.size(); ++k) table[node.backward_table + k] = RowOfX(s, below[k]);

    // A row with more than kMaxFanIn updates is marked by the complement of its index in
    // high_fan_in_[s].
    std::vector<int>& next = *next_list;
    if (children_[s].size() > kMaxFanIn) {
      CountUpdates(s, &next);
      for (int i = 0; i < tree_.height(s); ++i) {
        if (std::exchange(next[i], 0) <= kMaxFanIn) continue;
        next[i] = ~static_cast<int>(high_fan_in_[s].size());
        high_fan_in_[s].push_back({node.forward_table + i, {}});
      }
    } else {
      next.assign(tree_.height(s), 0);
    }
    for (const int c : children_[s]) {
      ForRowsInParent(tree_, c, [&](int i, int k) {
        if (next[i] < 0) {
          high_fan_in_[s][~next[i]].sources.push_back(delivered_[c] + k);
        } else {
          table[node.forward_table + next[i]++ * tree_.height(s) + i] = delivered_[c] + k;
        }
      });
    }
  }

  // kNoRow unless the owner of `s` solves for that row.
  int OwnRowOfX(int s, int row) const {
    const SweepPlan::Share& share = plan_.shares[owner_[s]];
    const int own = permuted_[row] - share.first_pivot;
    return own >= 0 && own < share.num_pivots ? own : kNoRow;
  }

  // Where the owner of `s` has the x of a row of its front. If another share solved for it, it was
  // sent down the cut edge above the root of this share's subtree.
  int RowOfX(int s, int row) const {
    if (const int own = OwnRowOfX(s, row); own != kNoRow) return own;
    const Span<const int> below = tree_.below(subtree_root_[s]);
    return plan_.supernodes[subtree_root_[s]].update +
           static_cast<int>(std::lower_bound(below.begin(), below.end(), row) - below.begin());
  }

  void SumHighFanInRows() {
    std::map<std::pair<int, int>, std::vector<HighFanInRow>> by_level_and_share;
    for (int s = 0; s < tree_.size(); ++s) {
      for (HighFanInRow& row : high_fan_in_[s]) {
        by_level_and_share[{plan_.schedule.level[s], owner_[s]}].push_back(std::move(row));
      }
    }
    plan_.sums.resize(plan_.schedule.num_levels);
    for (auto& [key, rows] : by_level_and_share) {
      while (!rows.empty()) plan_.sums[key.first].push_back(SumOnce(key.second, &rows));
    }
  }

  // One level of a tree of sums: replaces runs of each row's sources by their sums. A row that is
  // down to one source is entered in the table, and dropped from `rows`.
  SweepPlan::Sum SumOnce(int share_index, std::vector<HighFanInRow>* rows) {
    constexpr int64_t kRun = kLongestSum;
    SweepPlan::Share& share = plan_.shares[share_index];
    SweepPlan::Sum sum = {share_index, NumLists(share), share.num_work_rows, 0};
    std::vector<HighFanInRow> unfinished;
    for (const HighFanInRow& row : *rows) {
      HighFanInRow summed = {row.table_position, {}};
      for (int64_t k = 0; k < SizeOf(row.sources); k += kRun, ++sum.count) {
        AddList({row.sources.data() + k, std::min(kRun, SizeOf(row.sources) - k)}, &share);
        summed.sources.push_back(TakeRows(share_index, 1));
      }
      share.table[row.table_position] = summed.sources.front();
      if (summed.sources.size() > 1) unfinished.push_back(std::move(summed));
    }
    *rows = std::move(unfinished);
    return sum;
  }

  void ListGathers() {
    auto cut = plan_.cuts.begin();
    for (const auto& [key, edges] : cut_edges_) {
      SweepPlan::Sum& gather = (cut++)->gather;
      SweepPlan::Share& share = plan_.shares[gather.share];
      gather.first_list = NumLists(share);
      for (const int s : edges) {
        for (const int row : tree_.below(s)) {
          const int source = RowOfX(tree_.parent[s], row);
          AddList({&source, 1}, &share);
        }
      }
    }
  }

  static int NumLists(const SweepPlan::Share& share) {
    return static_cast<int>(share.sum_offsets.size()) - 1;
  }

  static void AddList(Span<const int> sources, SweepPlan::Share* share) {
    share->sum_offsets.push_back(share->sum_offsets.back());
    Take(sources.size(), &share->sum_offsets.back());
    share->sum_sources.insert(share->sum_sources.end(), sources.begin(), sources.end());
  }

  int TakeRows(int share, int count) { return Take(count, &plan_.shares[share].num_work_rows); }

  const SupernodalTree& tree_;
  const std::vector<int>& owner_;
  const Grouping children_;
  const int num_threads_;
  const int64_t grain_;
  SweepPlan& plan_;

  // For each row of L, its row in the permuted b.
  Buffer<int> permuted_;
  // For each supernode, where its parent's owner finds its update.
  std::vector<int> delivered_;
  // The last supernode above it, or itself, that is reached without leaving its share.
  std::vector<int> subtree_root_;
  std::vector<std::vector<HighFanInRow>> high_fan_in_;
  // The children, by the parent's level and share, and their own share.
  std::map<std::tuple<int, int, int>, std::vector<int>> cut_edges_;
};

}  // namespace

int64_t SweepPlan::num_exchanged_rows() const {
  int64_t rows = 0;
  for (const Cut& cut : cuts) {
    rows += int64_t{cut.gather.count} * (cut.sends_down ? 2 : 1);
  }
  return rows;
}

SweepPlan PlanSweeps(const FactorLayout& layout, const FusionLimits& limits, int num_threads) {
  SweepPlan plan;
  plan.schedule = ScheduleLevels(layout, limits);
  plan.supernodes.resize(layout.tree.size());
  plan.shares.resize(layout.num_shares());
  Planner(layout, num_threads, &plan).Run();
  return plan;
}

}  // namespace occator::internal
