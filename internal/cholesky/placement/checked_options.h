#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_CHECKED_OPTIONS_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_CHECKED_OPTIONS_H_

#include <type_traits>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "internal/cholesky/placement/placement.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// Fails unless the options suit a SparseCholesky<T>, and sets those that others imply.
template <typename T>
void CheckAndResolve(SparseCholeskyOptions& options) {
  options.num_threads = ResolveNumThreads(options.num_threads);
  Require(options.memory_limit >= 0, "the memory limit is ", options.memory_limit,
          " bytes; use 0 for none");
  if (options.factorizer == Factorizer::kCholmod) RequireCholmod();
  if (!options.factorize_in_float) return;
  Require(!KeepsTriangularFactor(options.factorizer),
          "Factorizer::kSimplicial and kSupernodal do not factorize in float");
  // The checks find how many steps of refinement bring a solution to double's accuracy.
  if (std::is_same_v<T, double>) options.check_factor = true;
  Require(options.factorizer != Factorizer::kCholmod, "CHOLMOD does not factorize in float");
  options.factorizer = Factorizer::kMultifrontal;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_CHECKED_OPTIONS_H_
