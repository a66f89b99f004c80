// How a factor is divided into shares.

#include "internal/analysis/subtree_mapping.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "internal/analysis/symbolic_analysis.h"
#include "tests/analysis/patterns.h"

namespace occator::test {
namespace {

using internal::FactorLayout;
using internal::LowerPattern;
using internal::MapSubtrees;
using internal::SupernodalTree;

SupernodalTree TreeToMap(const LowerPattern& pattern,
                         Ordering ordering = Ordering::kNestedDissection) {
  internal::SymbolicOptions options;
  options.ordering = ordering;
  return AnalyzeSymbolically(pattern, options).tree;
}

std::vector<double> EqualCapacities(int count) { return std::vector<double>(count, 1); }

int NumCutEdges(const FactorLayout& layout) {
  int count = 0;
  for (int s = 0; s < layout.tree.size(); ++s) {
    const int parent = layout.tree.parent[s];
    if (parent != internal::kNoParent && layout.owner[parent] != layout.owner[s]) ++count;
  }
  return count;
}

TEST(SubtreeMappingTest, KeepTheFactorAndGiveEachSupernodeItsOwnPlace) {
  for (const LowerPattern& pattern : AssortedPatterns()) {
    const SupernodalTree tree = TreeToMap(pattern);
    for (const std::vector<double>& capacities :
         {EqualCapacities(2), {1e9, 1, 3e8}, EqualCapacities(8)}) {
      const FactorLayout layout = MapSubtrees(tree, capacities);
      ASSERT_EQ(FlawOf(layout.tree, pattern), "") << pattern.num_rows();
      EXPECT_EQ(StoredEntries(layout.tree), StoredEntries(tree));
      std::vector<int64_t> end(capacities.size(), 0);
      for (int s = 0; s < layout.tree.size(); ++s) {
        ASSERT_GE(layout.offset[s], end.at(layout.owner[s]));
        end[layout.owner[s]] = layout.offset[s] + layout.block_size(s);
      }
      EXPECT_EQ(end, layout.share_size);
    }
  }
}

TEST(SubtreeMappingTest, FollowTheCapacitiesWithFewMoreLevels) {
  const std::vector<SupernodalTree> trees = {
      TreeToMap(Grid(90, 90)),
      TreeToMap(Grid(16, 16, 16)),
      TreeToMap(Mesh(5000, 1)),
      TreeToMap(Blocked(Grid(8, 8), std::vector<int>(64, 30))),
      TreeToMap(Blocked(Grid(1, 1), {900})),
      TreeToMap(RandomPattern(2500, 7000, 1)),
      TreeToMap(PatternOf(3000, {})),
      TreeToMap(Grid(5000, 1), Ordering::kMinimumDegree)};
  for (const SupernodalTree& tree : trees) {
    const auto whole = static_cast<double>(MapSubtrees(tree, {1}).share_size[0]);
    for (const std::vector<double>& capacities : {EqualCapacities(2),
                                                  EqualCapacities(3),
                                                  EqualCapacities(4),
                                                  EqualCapacities(8),
                                                  {16, 80, 40}}) {
      SCOPED_TRACE(::testing::Message() << tree.num_rows() << " rows on " << capacities.size());
      const FactorLayout layout = MapSubtrees(tree, capacities);
      const double total = std::accumulate(capacities.begin(), capacities.end(), 0.0);
      for (int k = 0; k < layout.num_shares(); ++k) {
        EXPECT_LE(layout.share_size[k], 1.25 * whole * capacities[k] / total);
      }
      EXPECT_LE(Depth(layout.tree), Depth(tree) + layout.num_shares());
    }
  }
}

TEST(SubtreeMappingTest, KeepSubtreesWhole) {
  const SupernodalTree tree = TreeToMap(Grid(120, 120));
  ASSERT_GT(tree.size(), 500);
  for (const int count : {2, 4, 8}) {
    EXPECT_LE(NumCutEdges(MapSubtrees(tree, EqualCapacities(count))), 4 * count);
  }
}

TEST(SubtreeMappingTest, CutAChainOnceForEachFurtherShare) {
  const SupernodalTree tree = TreeToMap(Grid(5000, 1), Ordering::kMinimumDegree);
  EXPECT_EQ(NumCutEdges(MapSubtrees(tree, EqualCapacities(4))), 3);
}

}  // namespace
}  // namespace occator::test
