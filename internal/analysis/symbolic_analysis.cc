#include "internal/analysis/symbolic_analysis.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "internal/analysis/block_graph.h"
#include "internal/analysis/elimination_tree.h"
#include "internal/analysis/loose_blocks.h"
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

class Orderer {
 public:
  Orderer(const BlockGraph& blocks, const SymbolicOptions& options)
      : blocks_(blocks), options_(options) {
    if (options.permutation.empty() && options.block_sizes.empty()) {
      loose_ = FindLooseBlocks(blocks, options.num_threads);
    }
  }

  Candidate Try(Ordering ordering) const {
    EliminationTree tree =
        MakeEliminationTree(blocks_.graph, Order(ordering), options_.num_threads);
    const FactorSize size = MeasureFactor(tree);
    return {ordering, std::move(tree), size};
  }

  // Starts with the likely winner, and tries the other if it could save more than it costs.
  Candidate Choose(int num_entries) const {
    const bool dissects_first =
        options_.on_gpu || HasCostlyHubs(graph()) || IsLargeAndWide(graph());
    Candidate chosen = Try(dissects_first ? Ordering::kNestedDissection : Ordering::kMinimumDegree);
    const Ordering second = dissects_first ? Ordering::kMinimumDegree : Ordering::kNestedDissection;
    const double likely_saving =
        std::min((dissects_first ? 0.03 : 0.2) * JobSeconds(chosen.size, options_),
                 MostSaving(chosen.size, num_entries, options_));
    if (likely_saving > OrderingSeconds(graph(), second)) {
      Candidate other = Try(second);
      if (IsCheaper(other.size, chosen.size, options_)) return other;
    }
    return chosen;
  }

 private:
  const Graph& graph() const { return loose_ ? loose_->graph : blocks_.graph; }

  Buffer<int> Order(Ordering ordering) const {
    if (ordering == Ordering::kGiven) {
      return {options_.permutation.begin(), options_.permutation.end()};
    }
    Buffer<int> order = ordering == Ordering::kMinimumDegree
                            ? OrderByMinimumDegree(graph())
                            : OrderByNestedDissection(graph(), options_.num_threads);
    if (loose_) return loose_->Expand(order);
    return order;
  }

  const BlockGraph& blocks_;
  const SymbolicOptions& options_;
  std::optional<LooseBlocks> loose_;
};

}  // namespace

void CheckSymbolicOptions(const SymbolicOptions& options, int num_rows) {
  CheckBlockSizes(options.block_sizes, num_rows);
  if (!options.permutation.empty() || options.ordering == Ordering::kGiven) {
    CheckPermutation(options.permutation, num_rows);
  }
}

SymbolicAnalysis AnalyzeSymbolically(const LowerPattern& pattern, const SymbolicOptions& options) {
  const Ordering ordering = options.permutation.empty() ? options.ordering : Ordering::kGiven;
  CheckSymbolicOptions(options, pattern.num_rows());
  // A permutation orders single rows.
  std::vector<int> ones;
  if (ordering == Ordering::kGiven) ones.assign(pattern.num_rows(), 1);
  const BlockGraph blocks =
      MakeBlockGraph(pattern, ones.empty() ? options.block_sizes : ones, options.num_threads);
  const Orderer orderer(blocks, options);
  Candidate chosen =
      ordering == Ordering::kAuto ? orderer.Choose(pattern.num_entries()) : orderer.Try(ordering);
  if (!options.on_gpu) RelaxSupernodes(options.num_threads, &chosen.tree);
  return {MakeSupernodalTree(blocks, chosen.tree, options.num_threads), chosen.ordering,
          chosen.size.nonzeros};
}

}  // namespace occator::internal
