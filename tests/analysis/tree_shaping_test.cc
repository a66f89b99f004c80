// Amalgamation, panels and levels: what becomes of a supernodal tree on its way to a GPU.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/analysis/amalgamation.h"
#include "internal/analysis/factor_layout.h"
#include "internal/analysis/level_schedule.h"
#include "internal/analysis/panels.h"
#include "internal/analysis/symbolic_analysis.h"
#include "tests/analysis/patterns.h"

namespace occator::test {
namespace {

using internal::AmalgamationCosts;
using internal::FactorLayout;
using internal::FusionLimits;
using internal::kNoParent;
using internal::LevelSchedule;
using internal::LowerPattern;
using internal::SupernodalTree;

SupernodalTree TreeOf(const LowerPattern& pattern,
                      Ordering ordering = Ordering::kNestedDissection) {
  internal::SymbolicOptions options;
  options.ordering = ordering;
  options.on_gpu = true;
  return AnalyzeSymbolically(pattern, options).tree;
}

// The lengths of L's columns, by the row of A that each eliminates.
std::vector<size_t> ColumnLengths(const LowerPattern& pattern, const SupernodalTree& tree) {
  const std::vector<std::vector<int>> columns = FactorColumns(pattern, tree.order);
  std::vector<size_t> lengths(columns.size());
  for (size_t j = 0; j < columns.size(); ++j) lengths[tree.order[j]] = columns[j].size();
  return lengths;
}

AmalgamationCosts Costs(double supernode, double level, double max_growth) {
  AmalgamationCosts costs;
  costs.supernode = supernode;
  costs.level = level;
  costs.max_growth = max_growth;
  return costs;
}

FactorLayout OnShares(SupernodalTree tree, int num_shares) {
  std::vector<int> owner(tree.size());
  for (int s = 0; s < tree.size(); ++s) owner[s] = s / 5 % num_shares;
  return LayOutFactor(std::move(tree), std::move(owner), num_shares);
}

FusionLimits GenerousLimits() {
  FusionLimits limits;
  limits.supernode_size = 200;
  limits.step_size = 400;
  limits.subtree_size = 3000;
  limits.num_children = 4;
  limits.parallelism = 100;
  return limits;
}

TEST(AmalgamationTest, KeepsTheFactorWhateverTheCosts) {
  for (const LowerPattern& pattern : AssortedPatterns()) {
    const SupernodalTree tree = TreeOf(pattern);
    for (const AmalgamationCosts& costs : {Costs(0, 0, 0), Costs(100, 0, 0), Costs(20, 1e6, 2)}) {
      const SupernodalTree merged = AmalgamateSupernodes(tree, costs, 2);
      ASSERT_EQ(FlawOf(merged, pattern), "") << pattern.num_rows();
      EXPECT_EQ(ColumnLengths(pattern, merged), ColumnLengths(pattern, tree));
      EXPECT_LE(Depth(merged), Depth(tree));
    }
  }
}

TEST(AmalgamationTest, AddsNoMoreZerosThanTheSupernodesThatItSavesAreWorth) {
  constexpr double kWorth = 100;
  for (const Ordering ordering : {Ordering::kMinimumDegree, Ordering::kNestedDissection}) {
    for (const LowerPattern& pattern : {Grid(60, 60), Grid(5000, 1)}) {
      const SupernodalTree tree = TreeOf(pattern, ordering);
      const SupernodalTree merged = AmalgamateSupernodes(tree, Costs(kWorth, 0, 0), 1);
      EXPECT_LT(merged.size(), tree.size() / 3);
      EXPECT_LE(StoredEntries(merged),
                StoredEntries(tree) + kWorth * (tree.size() - merged.size()));
    }
  }
}

TEST(AmalgamationTest, RemovesLevelsWithinTheGrowthAllowed) {
  const SupernodalTree tree = TreeOf(Grid(60, 60));
  const SupernodalTree deep = AmalgamateSupernodes(tree, Costs(100, 0, 0), 1);
  for (const double growth : {0.2, 2.0}) {
    const SupernodalTree shallow = AmalgamateSupernodes(tree, Costs(100, 1e9, growth), 1);
    EXPECT_LT(Depth(shallow), Depth(deep));
    EXPECT_LE(StoredEntries(shallow), (1 + growth) * StoredEntries(deep));
  }
}

TEST(PanelsTest, AreNarrowAndHoldTheSameEntries) {
  for (const LowerPattern& pattern : AssortedPatterns()) {
    const SupernodalTree tree = TreeOf(pattern);
    for (const int max_width : {7, 64}) {
      const SupernodalTree cut = LimitWidth(tree, max_width);
      ASSERT_EQ(FlawOf(cut, pattern), "") << pattern.num_rows();
      EXPECT_EQ(cut.order, tree.order);
      EXPECT_EQ(StoredEntries(cut), StoredEntries(tree));
      for (int s = 0; s < cut.size(); ++s) ASSERT_LE(cut.width(s), max_width);
    }
  }
}

TEST(PanelsTest, FormAChain) {
  const SupernodalTree cut = CutIntoPanels(TreeOf(Blocked(Grid(1, 1), {10})), {0, 4, 5, 10});
  EXPECT_EQ(cut.parent, (std::vector<int>{1, 2, kNoParent}));
  EXPECT_EQ(cut.rows_below, (internal::Buffer<int>{4, 5, 6, 7, 8, 9, 5, 6, 7, 8, 9}));
}

TEST(LevelScheduleTest, HasALevelForEachSupernodeOfTheLongestPathWithoutFusion) {
  for (const LowerPattern& pattern : AssortedPatterns()) {
    const FactorLayout layout = OnShares(TreeOf(pattern), 1);
    EXPECT_EQ(ScheduleLevels(layout, FusionLimits()).num_levels, Depth(layout.tree));
  }
}

TEST(LevelScheduleTest, PutsChildrenInEarlierLevelsOrEarlierStepsOfOneFusedSubtree) {
  const FusionLimits limits = GenerousLimits();
  for (const LowerPattern& pattern : AssortedPatterns()) {
    const FactorLayout layout = OnShares(TreeOf(pattern, Ordering::kMinimumDegree), 2);
    const LevelSchedule schedule = ScheduleLevels(layout, limits);
    std::map<int, int64_t> subtree_size;
    for (int s = 0; s < layout.tree.size(); ++s) {
      ASSERT_LT(schedule.level[s], schedule.num_levels);
      const int parent = layout.tree.parent[s];
      if (schedule.fused_root[s] == s) {
        ASSERT_TRUE(parent == kNoParent || schedule.level[s] < schedule.level[parent]);
        continue;
      }
      ASSERT_EQ(schedule.fused_root[s], schedule.fused_root[parent]);
      ASSERT_EQ(schedule.level[s], schedule.level[parent]);
      ASSERT_EQ(layout.owner[s], layout.owner[parent]);
      ASSERT_LT(schedule.step[s], schedule.step[parent]);
      ASSERT_LE(subtree_size[schedule.fused_root[s]] += layout.tree.num_entries(s),
                limits.subtree_size);
    }
  }
}

TEST(LevelScheduleTest, FusesAChainIntoFewLevels) {
  const FactorLayout layout = OnShares(TreeOf(Grid(6000, 1), Ordering::kMinimumDegree), 1);
  ASSERT_GE(Depth(layout.tree), 2999);
  // A supernode has 2 entries, so a fused subtree takes 1,500 of them.
  EXPECT_LE(ScheduleLevels(layout, GenerousLimits()).num_levels, 5);
}

}  // namespace
}  // namespace occator::test
