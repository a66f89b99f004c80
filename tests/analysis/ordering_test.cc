#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "internal/analysis/block_graph.h"
#include "internal/analysis/loose_blocks.h"
#include "internal/analysis/symbolic_analysis.h"
#include "internal/base/error.h"
#include "tests/analysis/patterns.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::AnalyzeSymbolically;
using internal::LowerPattern;
using internal::MakeBlockGraph;
using internal::SymbolicAnalysis;
using internal::SymbolicOptions;

SymbolicOptions Options(Ordering ordering, bool on_gpu = true, int num_threads = 1) {
  SymbolicOptions options;
  options.ordering = ordering;
  options.on_gpu = on_gpu;
  options.num_threads = num_threads;
  return options;
}

SymbolicAnalysis Dissect(const LowerPattern& pattern, int num_threads = 1) {
  return AnalyzeSymbolically(pattern, Options(Ordering::kNestedDissection, true, num_threads));
}

int64_t CholmodNonzeros(const LowerPattern& pattern, const std::vector<int>& order) {
  int64_t nonzeros = pattern.num_rows();
  for (const std::vector<int>& column : FactorColumns(pattern, order)) {
    nonzeros += static_cast<int64_t>(column.size());
  }
  return nonzeros;
}

std::vector<int> Shuffled(int size, unsigned seed) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(seed));
  return order;
}

TEST(SymbolicAnalysisTest, FindsTheFactorThatCholmodDoes) {
  for (const LowerPattern& pattern : AssortedPatterns()) {
    for (const Ordering ordering : {Ordering::kMinimumDegree, Ordering::kNestedDissection}) {
      SCOPED_TRACE(internal::Concat(pattern.num_rows(), " rows, ", static_cast<int>(ordering)));
      const SymbolicAnalysis exact = AnalyzeSymbolically(pattern, Options(ordering));
      ASSERT_EQ(FlawOf(exact.tree, pattern), "");
      EXPECT_EQ(exact.ordering, ordering);
      EXPECT_EQ(exact.nonzeros, CholmodNonzeros(pattern, exact.tree.order));
      EXPECT_EQ(StoredEntries(exact.tree), exact.nonzeros);

      const SymbolicAnalysis relaxed = AnalyzeSymbolically(pattern, Options(ordering, false));
      ASSERT_EQ(FlawOf(relaxed.tree, pattern), "");
      EXPECT_EQ(relaxed.nonzeros, CholmodNonzeros(pattern, relaxed.tree.order));
    }
  }
}

TEST(SymbolicAnalysisTest, FindsItOnSeveralThreadsToo) {
  for (const LowerPattern& pattern : {Mesh(40'000, 5), Grid(4, 15'000)}) {
    for (const Ordering ordering : {Ordering::kMinimumDegree, Ordering::kNestedDissection}) {
      const SymbolicAnalysis analysis = AnalyzeSymbolically(pattern, Options(ordering, true, 3));
      ASSERT_EQ(FlawOf(analysis.tree, pattern), "");
      EXPECT_EQ(StoredEntries(analysis.tree), CholmodNonzeros(pattern, analysis.tree.order));
    }
  }
}

TEST(SymbolicAnalysisTest, GivesTheFactorOfTheCallersPermutation) {
  for (const LowerPattern& pattern : AssortedPatterns()) {
    if (pattern.num_rows() == 0) continue;
    const std::vector<int> order = Shuffled(pattern.num_rows(), 6);
    SymbolicOptions options = Options(Ordering::kAuto);
    options.permutation = order;
    const SymbolicAnalysis analysis = AnalyzeSymbolically(pattern, options);
    ASSERT_EQ(FlawOf(analysis.tree, pattern), "");
    EXPECT_EQ(analysis.ordering, Ordering::kGiven);
    EXPECT_EQ(analysis.nonzeros, CholmodNonzeros(pattern, order));
  }
}

TEST(SymbolicAnalysisTest, ListsFarFewerRowsThanAWideBandHasEntries) {
  for (const LowerPattern& pattern : {Grid(25, 24, 8), RandomPattern(3000, 6000, 3)}) {
    std::vector<int> order(pattern.num_rows());
    std::iota(order.begin(), order.end(), 0);
    SymbolicOptions options = Options(Ordering::kAuto, true, 3);
    options.permutation = order;
    const SymbolicAnalysis analysis = AnalyzeSymbolically(pattern, options);
    ASSERT_EQ(FlawOf(analysis.tree, pattern), "");
    EXPECT_EQ(analysis.nonzeros, CholmodNonzeros(pattern, order));
    EXPECT_LE(StoredEntries(analysis.tree), 1.04 * analysis.nonzeros);
    EXPECT_LE(analysis.tree.rows_below.size(), 100 * order.size());
  }
}

TEST(SymbolicAnalysisTest, NamesWhatIsWrongWithAPermutationOrBlockSizes) {
  const auto fails = [](Ordering ordering, const std::vector<int>& permutation,
                        const std::vector<int>& block_sizes, const char* text) {
    SymbolicOptions options = Options(ordering);
    options.permutation = permutation;
    options.block_sizes = block_sizes;
    return FailedWith(internal::CatchAsStatus([&] { AnalyzeSymbolically(Grid(3, 1), options); }),
                      StatusCode::kInvalidInput, text);
  };
  EXPECT_TRUE(fails(Ordering::kGiven, {}, {}, "0 elements for 3 rows"));
  EXPECT_TRUE(fails(Ordering::kAuto, {1, 0}, {}, "2 elements for 3 rows"));
  EXPECT_TRUE(fails(Ordering::kAuto, {1, 2, 3}, {}, "row 3, out of range"));
  EXPECT_TRUE(fails(Ordering::kAuto, {1, -1, 0}, {}, "row -1, out of range"));
  EXPECT_TRUE(fails(Ordering::kAuto, {1, 0, 1}, {}, "row 1 twice"));
  EXPECT_TRUE(fails(Ordering::kAuto, {}, {3, 0}, "block 1 has size 0"));
  EXPECT_TRUE(fails(Ordering::kAuto, {}, {2, 2}, "add up to 4"));
}

TEST(BlocksTest, AreFoundWhateverTheirSizes) {
  std::vector<int> sizes(400);
  for (size_t k = 0; k < sizes.size(); ++k) sizes[k] = k % 7 == 0 ? 9 : 1 + static_cast<int>(k % 3);
  const internal::BlockGraph blocks = MakeBlockGraph(Blocked(Grid(20, 20), sizes), {}, 2);
  std::vector<int> first_row(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), first_row.begin() + 1);
  EXPECT_EQ(blocks.first_row, first_row);
  EXPECT_EQ(blocks.graph.num_edges, 4 * 20 * 19);
}

TEST(BlocksTest, AreFoundThoughZerosWereDropped) {
  const LowerPattern full = Blocked(Grid(25, 20), std::vector<int>(500, 6));
  Edges edges = EdgesOf(full);
  std::shuffle(edges.begin(), edges.end(), std::mt19937(13));
  edges.resize(edges.size() * 3 / 4);
  const LowerPattern pattern = PatternOf(full.num_rows(), edges);
  const auto loose = FindLooseBlocks(MakeBlockGraph(pattern, {}, 2), 2);
  ASSERT_TRUE(loose.has_value());
  EXPECT_EQ(loose->graph.size(), 500);
  EXPECT_EQ(loose->graph.num_edges, 2 * (24 * 20 + 25 * 19));
  const SymbolicAnalysis analysis = Dissect(pattern);
  ASSERT_EQ(FlawOf(analysis.tree, pattern), "");
  EXPECT_EQ(StoredEntries(analysis.tree), CholmodNonzeros(pattern, analysis.tree.order));
}

TEST(BlocksTest, AreNotImaginedInGrids) {
  for (const LowerPattern& pattern : {Grid(5040, 1), Grid(72, 70), Grid(18, 14, 20)}) {
    EXPECT_FALSE(FindLooseBlocks(MakeBlockGraph(pattern, {}, 1), 1).has_value());
  }
}

TEST(BlocksTest, FromTheCallerStayTogetherEvenIfThePatternHasNone) {
  const LowerPattern pattern = Mesh(600, 7);
  const std::vector<int> sizes(200, 3);
  for (const Ordering ordering : {Ordering::kMinimumDegree, Ordering::kNestedDissection}) {
    SymbolicOptions options = Options(ordering);
    options.block_sizes = sizes;
    const SymbolicAnalysis analysis = AnalyzeSymbolically(pattern, options);
    ASSERT_EQ(FlawOf(analysis.tree, pattern), "");
    for (int k = 0; k < 600; ++k) {
      ASSERT_EQ(analysis.tree.order[k], analysis.tree.order[k - k % 3] + k % 3);
    }
  }
}

TEST(NestedDissectionTest, FillsAtMostATenthMoreThanMetis) {
  for (const LowerPattern& pattern :
       {Grid(130, 110), Grid(22, 20, 21), Grid(2000, 6), Mesh(15'000, 8),
        Blocked(Mesh(1500, 9), std::vector<int>(1500, 6)), RandomPattern(2000, 4000, 10)}) {
    EXPECT_LE(Dissect(pattern).nonzeros, 1.1 * MetisNonzeros(pattern)) << pattern.num_rows();
  }
}

// On these both orderings vary by several percent from one draw to the next.
TEST(NestedDissectionTest, CutsChainsWithRandomLoopsAsWellAsMetisOnAverage) {
  double fill = 0;
  double metis_fill = 0;
  for (unsigned seed = 16; seed < 20; ++seed) {
    Edges edges = EdgesOf(RandomPattern(20'000, 1000, seed));
    for (int v = 1; v < 20'000; ++v) edges.emplace_back(v, v - 1);
    const LowerPattern pattern = PatternOf(20'000, edges);
    fill += static_cast<double>(Dissect(pattern).nonzeros);
    metis_fill += MetisNonzeros(pattern);
  }
  EXPECT_LE(fill, 1.1 * metis_fill);
}

TEST(NestedDissectionTest, PutsDenseRowsLast) {
  constexpr int kRows = 100 * 100;
  const LowerPattern grid = Grid(100, 100);
  Edges edges = EdgesOf(grid);
  for (int v = 0; v < kRows; ++v) edges.emplace_back(v, kRows);
  const SymbolicAnalysis analysis = Dissect(PatternOf(kRows + 1, edges));
  EXPECT_EQ(analysis.tree.order.back(), kRows);
  EXPECT_LE(analysis.nonzeros, 1.1 * MetisNonzeros(grid) + kRows);
}

TEST(NestedDissectionTest, IsTheSameOnAnyThreadsAndBesideOtherSolvers) {
  const LowerPattern pattern = Mesh(50'000, 11);
  const SymbolicAnalysis alone = Dissect(pattern);
  std::vector<SymbolicAnalysis> together(3);
  std::vector<std::thread> threads;
  threads.reserve(together.size());
  for (int k = 0; k < 3; ++k) {
    threads.emplace_back([&, k] { together[k] = Dissect(pattern, 1 + k * k); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const SymbolicAnalysis& other : together) {
    EXPECT_TRUE(other.tree.order == alone.tree.order);
    EXPECT_TRUE(other.tree.rows_below == alone.tree.rows_below);
  }
}

// NOLINTBEGIN(cert-msc*,concurrency-mt-unsafe): the program's own use of rand() is the subject.
TEST(NestedDissectionTest, LeavesRandAndSignalHandlersAlone) {
  const auto handler = +[](int /*signal*/) {};
  const auto old_terminate = std::signal(SIGTERM, handler);
  const auto old_abort = std::signal(SIGABRT, handler);
  std::srand(12);
  const int expected = std::rand();
  std::srand(12);
  Dissect(Grid(50, 50), 2);
  EXPECT_EQ(std::rand(), expected);
  EXPECT_EQ(std::signal(SIGTERM, old_terminate), handler);
  EXPECT_EQ(std::signal(SIGABRT, old_abort), handler);
}
// NOLINTEND(cert-msc*,concurrency-mt-unsafe)

// A pool's workers live as long as the thread that started them.
TEST(NestedDissectionTest, StartsNoMoreThreadsThanItMay) {
  const auto list_threads = [] {
    const std::filesystem::directory_iterator tasks("/proc/self/task");
    return std::vector<std::filesystem::path>(begin(tasks), end(tasks));
  };
  const LowerPattern pattern = Grid(200, 200);
  for (const int num_threads : {1, 3}) {
    std::thread([&] {
      const auto before = list_threads();
      Dissect(pattern, num_threads);
      int started = 0;
      for (const auto& task : list_threads()) {
        started += std::find(before.begin(), before.end(), task) == before.end();
      }
      EXPECT_EQ(started, num_threads - 1);
    }).join();
  }
}

TEST(AutomaticOrderingTest, KeepsALongChainShallowOnAGpu) {
  const SymbolicAnalysis analysis =
      AnalyzeSymbolically(Grid(300'000, 1), Options(Ordering::kAuto, true, 2));
  EXPECT_EQ(analysis.ordering, Ordering::kNestedDissection);
  EXPECT_LE(Depth(analysis.tree), 40);
  EXPECT_LE(analysis.nonzeros, 3 * 300'000);
}

TEST(AutomaticOrderingTest, DissectsOnTheCpuOnlyWhereThatPays) {
  const auto choice = [](const LowerPattern& pattern) {
    return AnalyzeSymbolically(pattern, Options(Ordering::kAuto, false)).ordering;
  };
  EXPECT_EQ(choice(Grid(100'000, 1)), Ordering::kMinimumDegree);
  EXPECT_EQ(choice(Grid(28, 28, 28)), Ordering::kNestedDissection);
  // Threads can share a chain of blocks only if it is dissected, and a short one needs none.
  const auto chain = [](int size) { return Blocked(Grid(size, 1), std::vector<int>(size, 9)); };
  EXPECT_EQ(choice(chain(10'000)), Ordering::kNestedDissection);
  EXPECT_EQ(choice(chain(500)), Ordering::kMinimumDegree);
  // A shallow tree is worth some fill in a beam, but not the double that a full band would have.
  EXPECT_EQ(choice(Blocked(Grid(300, 4, 3), std::vector<int>(3600, 3))),
            Ordering::kNestedDissection);
  Edges band;
  for (int k = 0; k < 30 * 9000; ++k) band.emplace_back(k / 30, k / 30 + 1 + k % 30);
  EXPECT_EQ(choice(PatternOf(9030, band)), Ordering::kMinimumDegree);
}

TEST(AutomaticOrderingTest, AvoidsMinimumDegreeWhereHubsMakeItQuadratic) {
  constexpr int kRows = 60'000;
  constexpr int kHubs = 60;
  std::mt19937 random(1);
  Edges edges;
  for (int k = 2 * kHubs; k < 2 * kRows; ++k) edges.emplace_back(k / 2, random() % kHubs);
  const SymbolicAnalysis analysis =
      AnalyzeSymbolically(PatternOf(kRows, edges), Options(Ordering::kAuto, false));
  EXPECT_EQ(analysis.ordering, Ordering::kNestedDissection);
  EXPECT_LT(StoredEntries(analysis.tree), 4 * kRows);
}

TEST(AutomaticOrderingTest, ChoosesTheSameOnAnyThreads) {
  for (const LowerPattern& pattern : {Mesh(4000, 14), Mesh(12'000, 15), Grid(900, 20)}) {
    for (const Workload workload : {Workload::kFewSolves, Workload::kManySolves}) {
      SymbolicOptions options = Options(Ordering::kAuto, false, 1);
      options.workload = workload;
      const SymbolicAnalysis alone = AnalyzeSymbolically(pattern, options);
      options.num_threads = 5;
      EXPECT_TRUE(AnalyzeSymbolically(pattern, options).tree.order == alone.tree.order);
    }
  }
}

}  // namespace
}  // namespace occator::test
