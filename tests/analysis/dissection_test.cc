// The parts of nested dissection, and what they do for kinds of graphs.

#include <gtest/gtest.h>

#include <algorithm>
#include <bitset>
#include <numeric>
#include <random>
#include <vector>

#include "internal/analysis/block_graph.h"
#include "internal/analysis/loose_blocks.h"
#include "internal/analysis/minimum_cut.h"
#include "internal/analysis/neighbor_batches.h"
#include "internal/analysis/symbolic_analysis.h"
#include "tests/analysis/patterns.h"

namespace occator::test {
namespace {

using internal::Graph;
using internal::kBetween;
using internal::kLeft;
using internal::kRight;
using internal::Separator;

Graph GraphOfRows(const internal::LowerPattern& pattern) {
  return MakeBlockGraph(pattern, std::vector<int>(pattern.num_rows(), 1), 1).graph;
}

internal::SymbolicAnalysis DissectOn(int num_threads, const internal::LowerPattern& pattern) {
  internal::SymbolicOptions options;
  options.ordering = Ordering::kNestedDissection;
  options.on_gpu = true;
  options.num_threads = num_threads;
  return AnalyzeSymbolically(pattern, options);
}

// Three layers of four vertices with random edges, between two long paths that keep the balance.
// The middle layer is the separator, and all 4096 sets of the layers are tried for a smaller one.
TEST(MinimumCutTest, IsTheSmallestSeparatorInItsBand) {
  constexpr int kBand = 12;
  constexpr int kPath = 100;
  std::mt19937 random(1);
  int num_improved = 0;
  for (int trial = 0; trial < 40; ++trial) {
    Edges inner;
    for (int v = 0; v < 4; ++v) {
      inner.emplace_back(v, 4 + random() % 3);
      inner.emplace_back(8 + v, 5 + random() % 3);
      inner.emplace_back(4 + v, random() % kBand);
    }
    Edges edges = inner;
    for (int v = 0; v < 4; ++v) {
      edges.insert(edges.end(), {{v, kBand}, {8 + v, kBand + kPath}});
    }
    for (int k = 1; k < 2 * kPath; ++k) {
      if (k != kPath) edges.emplace_back(kBand + k - 1, kBand + k);
    }
    size_t fewest = 4;
    for (unsigned cut = 0; cut < 1U << kBand; ++cut) {
      unsigned reached = 0xf & ~cut;
      for (unsigned before = 0; before != reached;) {
        before = reached;
        for (const auto& [a, b] : inner) {
          reached |= ((reached >> a & 1) << b | (reached >> b & 1) << a) & ~cut;
        }
      }
      if (reached >> 8 == 0) fewest = std::min(fewest, std::bitset<kBand>(cut).count());
    }

    const Graph graph = GraphOfRows(PatternOf(kBand + 2 * kPath, edges));
    Separator separator;
    for (int v = 0; v < graph.size(); ++v) {
      const bool is_left = v < 4 || (v >= kBand && v < kBand + kPath);
      separator.side.push_back(is_left ? kLeft : v < 8 ? kBetween : kRight);
      ++separator.weights[separator.side.back()];
    }
    separator.vertices = {4, 5, 6, 7};
    num_improved += CutWithinBand(graph, /*most_layers=*/1, graph.size(), &separator) > 0;
    EXPECT_EQ(separator.vertices.size(), fewest);
    for (const auto side : {kLeft, kRight, kBetween}) {
      EXPECT_EQ(std::count(separator.side.begin(), separator.side.end(), side),
                separator.weights[side]);
    }
    for (const auto& [a, b] : edges) EXPECT_NE(separator.side[a] + separator.side[b], kRight);
  }
  EXPECT_GT(num_improved, 10);
}

TEST(NeighborBatchTest, GivesEachListWholeHoweverLong) {
  Edges edges = EdgesOf(RandomPattern(1500, 2000, 2));
  for (int v = 0; v < 1400; ++v) edges.insert(edges.end(), {{v, 1450}, {v / 2, 1499}});
  const Graph graph = GraphOfRows(PatternOf(1500, edges));
  std::vector<int> vertices(graph.size());
  std::iota(vertices.begin(), vertices.end(), 0);
  std::shuffle(vertices.begin(), vertices.end(), std::mt19937(3));
  std::vector<std::vector<int>> lists(1);
  ForNeighborBatches(graph, vertices, [&](const internal::NeighborBatch& batch) {
    int next = 0;
    for (int k = 0; k <= batch.count; ++k) {
      const int end = k < batch.count ? batch.ends[k] : batch.size;
      for (; next < end; ++next) lists.back().push_back(batch.targets[next]);
      if (k < batch.count) lists.emplace_back();
    }
  });
  ASSERT_EQ(lists.size(), vertices.size() + 1);
  for (int k = 0; k < graph.size(); ++k) {
    const Span<const int> expected = graph.neighbors(vertices[k]);
    EXPECT_EQ(lists[k], std::vector<int>(expected.begin(), expected.end()));
  }
}

TEST(ChainReductionTest, OrdersRingsLoopsAndLooseEndsWithTwoRowsBelowEach) {
  Edges edges;
  int size = 1;
  const auto add_path = [&](int from, int length, int to) {
    for (int k = 0; k < length; ++k, from = size++) edges.emplace_back(from, size);
    if (to >= 0) edges.emplace_back(from, to);
  };
  for (const int length : {2, 3, 9, 500}) {
    add_path(0, length, 0);
    add_path(0, length, -1);
    const int ring = size++;
    add_path(ring, length, ring);
    add_path(size++, length, -1);
  }
  const internal::LowerPattern pattern = PatternOf(size, edges);
  const internal::SymbolicAnalysis analysis = DissectOn(1, pattern);
  ASSERT_EQ(FlawOf(analysis.tree, pattern), "");
  EXPECT_LE(analysis.nonzeros, 3 * size);
  EXPECT_LE(Depth(analysis.tree), 20);
}

TEST(DissectionTest, IsTheSameOnAnyThreadsForEveryKindOfGraph) {
  for (const internal::LowerPattern& pattern :
       {Grid(90, 80), Grid(19, 18, 17), Grid(1500, 3), RandomPattern(6000, 6000, 4)}) {
    const internal::SupernodalTree alone = DissectOn(1, pattern).tree;
    const internal::SupernodalTree together = DissectOn(5, pattern).tree;
    EXPECT_TRUE(together.order == alone.order);
    EXPECT_TRUE(together.parent == alone.parent);
    EXPECT_TRUE(together.rows_below == alone.rows_below);
  }
}

TEST(DissectionTest, CutsTheLinesOfANarrowGrid) {
  for (const internal::LowerPattern& pattern : {Grid(10, 10, 10), Grid(6, 14, 14)}) {
    EXPECT_FALSE(FindLooseBlocks(MakeBlockGraph(pattern, {}, 1), 1).has_value());
    EXPECT_LE(DissectOn(1, pattern).nonzeros, 1.1 * MetisNonzeros(pattern));
  }
}

}  // namespace
}  // namespace occator::test
