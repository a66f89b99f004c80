#include "internal/analysis/symbolic_analysis.h"

#include <utility>
#include <vector>

#include "internal/analysis/block_graph.h"
#include "internal/analysis/elimination_tree.h"
#include "internal/analysis/minimum_degree.h"
#include "internal/analysis/nested_dissection.h"
#include "internal/analysis/ordering_cost.h"
#include "internal/analysis/supernodes.h"
#include "internal/base/error.h"

namespace occator::internal {
namespace {

void CheckPermutation(Span<const int> permutation, int num_rows) {
  Require(permutation.size() == num_rows, "the permutation has ", permutation.size(),
          " elements for ", num_rows, " rows");
  std::vector<bool> seen(num_rows);
  for (const int row : permutation) {
    Require(row >= 0 && row < num_rows, "the permutation names row ", row, ", out of range for ",
            num_rows, " rows that count from 0");
    Require(!seen[row], "the permutation names row ", row, " twice");
    seen[row] = true;
  }
}

void CheckBlockSizes(Span<const int> block_sizes, int num_rows) {
  int64_t total = 0;
  for (int64_t block = 0; block < block_sizes.size(); ++block) {
    Require(block_sizes[block] > 0, "block ", block, " has size ", block_sizes[block]);
    total += block_sizes[block];
  }
  Require(block_sizes.empty() || total == num_rows, "the block sizes add up to ", total,
          ", but the matrix has ", num_rows, " rows");
}

struct Candidate {
  Ordering ordering;
  EliminationTree tree;
  FactorSize size;
};

Candidate Try(Ordering ordering, const Graph& graph, const SymbolicOptions& options) {
  Buffer<int> order;
  if (ordering == Ordering::kGiven) {
    order.assign(options.permutation.begin(), options.permutation.end());
  } else if (ordering == Ordering::kMinimumDegree) {
    order = OrderByMinimumDegree(graph);
  } else {
    order = OrderByNestedDissection(graph, options.num_threads);
  }
  EliminationTree tree = MakeEliminationTree(graph, std::move(order), options.num_threads);
  const FactorSize size = MeasureFactor(tree);
  return {ordering, std::move(tree), size};
}

// Starts with the likely winner, and tries the other if it could save more than it costs.
Candidate ChooseOrdering(const Graph& graph, const SymbolicOptions& options) {
  const auto seconds = [&](Ordering ordering) {
    return OrderingSeconds(graph, ordering, options.num_threads);
  };
  Ordering first = Ordering::kNestedDissection;
  Ordering second = Ordering::kMinimumDegree;
  if (!options.on_gpu && seconds(second) < seconds(first)) std::swap(first, second);
  Candidate chosen = Try(first, graph, options);
  constexpr double kLikelySaving = 0.2;
  if (kLikelySaving * JobSeconds(chosen.size, options) > seconds(second)) {
    Candidate other = Try(second, graph, options);
    if (JobSeconds(other.size, options) < JobSeconds(chosen.size, options)) return other;
  }
  return chosen;
}

}  // namespace

SymbolicAnalysis AnalyzeSymbolically(const LowerPattern& pattern, const SymbolicOptions& options) {
  const Ordering ordering = options.permutation.empty() ? options.ordering : Ordering::kGiven;
  CheckBlockSizes(options.block_sizes, pattern.num_rows());
  // A permutation orders single rows.
  std::vector<int> ones;
  if (ordering == Ordering::kGiven) {
    CheckPermutation(options.permutation, pattern.num_rows());
    ones.assign(pattern.num_rows(), 1);
  }
  const BlockGraph blocks =
      MakeBlockGraph(pattern, ones.empty() ? options.block_sizes : ones, options.num_threads);
  const Candidate chosen = ordering == Ordering::kAuto ? ChooseOrdering(blocks.graph, options)
                                                       : Try(ordering, blocks.graph, options);
  const std::vector<int> first_node =
      options.on_gpu ? FindSupernodes(chosen.tree) : FindRelaxedSupernodes(chosen.tree);
  return {MakeSupernodalTree(blocks, chosen.tree, first_node, options.num_threads), chosen.ordering,
          chosen.size.nonzeros};
}

}  // namespace occator::internal
