#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_PLACEMENT_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_PLACEMENT_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/simplicial/simplicial_plan.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/cholesky/supernodal/supernodal_plan.h"
#include "internal/cholesky/sweeps/solve_plan.h"
#include "internal/sparse/input/symmetric_input.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

class RankTeam;

// What an analysis decides: the devices, the shape of the factor on them, and the plans of its
// factorization and its solves. It is on the host, never changes, and serves any number of Factors.
template <typename T>
struct Placement {
  // One for each share. The host is alone, or last. Across ranks each entry is this rank's device,
  // and the summary has the others'.
  std::vector<int> devices;
  // If not null, share k is on its rank k.
  RankTeam* team = nullptr;
  FactorLayout layout;
  // Both are empty if the factor is a TriangularFactor, and not a partitioned inverse.
  std::unique_ptr<FactorizerPlan<T>> factorizer;
  SolvePlan solve;
  // Then one of these is not.
  std::unique_ptr<SimplicialPlan> simplicial;
  std::unique_ptr<SupernodalPlan> supernodal;
  // See MultifrontalOptions.
  int64_t out_of_core_workspace = 0;
  // Whether the caller named the devices.
  bool is_explicit = false;
  // For each share, what the memory limit leaves above its peak.
  std::vector<int64_t> spare_bytes;
  // The part that is known after the analysis.
  SparseCholeskySummary summary;
};

// Whether the factor is then L itself, in double and on the host.
inline bool KeepsTriangularFactor(Factorizer factorizer) {
  return factorizer == Factorizer::kSimplicial || factorizer == Factorizer::kSupernodal;
}

// Chooses the devices. Takes no device memory, and fails with kOutOfMemory if the factor would not
// fit. The options have their number of threads resolved, and the input must outlive the result.
// With a team, which this rank leads, each of its ranks gets a share.
template <typename T>
std::unique_ptr<Placement<T>> PlaceFactor(const SymmetricInput& input,
                                          const SparseCholeskyOptions& options,
                                          int device_of_arrays, RankTeam* team = nullptr);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_PLACEMENT_H_
