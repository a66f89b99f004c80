#ifndef OCCATOR_INTERNAL_ANALYSIS_ORDERING_COST_H_
#define OCCATOR_INTERNAL_ANALYSIS_ORDERING_COST_H_

#include <cstdint>

#include "internal/analysis/elimination_tree.h"
#include "internal/analysis/graph.h"
#include "internal/analysis/symbolic_analysis.h"

namespace occator::internal {

// Σ k² over the columns of a supernode, k being the column's length.
double FactorizationFlops(int width, int num_below);

// What an ordering leads to.
struct FactorSize {
  int columns = 0;
  int64_t nonzeros = 0;
  double flops = 0;
  // The most columns on a path from a leaf to a root, and the most supernodes once the narrow ones
  // are amalgamated.
  int path_columns = 0;
  double levels = 0;
  // The most entries on a path that the CPU's threads cannot share.
  double path_entries = 0;
};

FactorSize MeasureFactor(const EliminationTree& tree);

// Whether the graph is more like a mesh than a chain, and so large that it is not worth ordering
// both ways to see that dissection wins.
bool IsLargeAndWide(const Graph& graph);

// Whether rows of very high degree would make minimum degree slower than dissection.
bool HasCostlyHubs(const Graph& graph);

// These are estimates from fixed rates, only good for comparing with each other.
//
// The time that it takes to order the graph that way.
double OrderingSeconds(const Graph& graph, Ordering ordering);
// The time of the factorizations and solves that the workload stands for.
double JobSeconds(const FactorSize& size, const SymbolicOptions& options);
// How much of that time an order could save that had no fill and no long path. `num_entries` are
// those of A's lower triangle.
double MostSaving(const FactorSize& size, int64_t num_entries, const SymbolicOptions& options);

// Whether the first is the better factor of one matrix for that job.
bool IsCheaper(const FactorSize& a, const FactorSize& b, const SymbolicOptions& options);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_ORDERING_COST_H_
