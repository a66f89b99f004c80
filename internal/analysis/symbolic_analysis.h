#ifndef OCCATOR_INTERNAL_ANALYSIS_SYMBOLIC_ANALYSIS_H_
#define OCCATOR_INTERNAL_ANALYSIS_SYMBOLIC_ANALYSIS_H_

#include <cstdint>

#include "internal/analysis/supernodal_tree.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

struct SymbolicOptions {
  // As in SparseCholeskyOptions, and not yet checked.
  Ordering ordering = Ordering::kAuto;
  Workload workload = Workload::kManySolves;
  Span<const int> permutation;
  Span<const int> block_sizes;
  // Where the factor will be computed and used, which decides what an ordering costs.
  bool on_gpu = false;
  int num_threads = 1;
};

struct SymbolicAnalysis {
  // For the CPU, small supernodes are amalgamated by CHOLMOD's rule. For a GPU they are those of
  // the EliminationTree, since AmalgamateSupernodes follows.
  SupernodalTree tree;
  // Never kAuto.
  Ordering ordering = Ordering::kGiven;
  // The entries of L that are not zero by structure.
  int64_t nonzeros = 0;
};

// Fails unless the permutation and the block sizes describe that many rows.
void CheckSymbolicOptions(const SymbolicOptions& options, int num_rows);

// Orders the rows and finds the structure of the factor. The result does not depend on timing.
SymbolicAnalysis AnalyzeSymbolically(const LowerPattern& pattern, const SymbolicOptions& options);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SYMBOLIC_ANALYSIS_H_
