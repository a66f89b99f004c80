#ifndef OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_HOST_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_HOST_FACTOR_H_

#include <memory>
#include <optional>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/simplicial/simplicial_plan.h"
#include "internal/cholesky/storage/triangular_factor.h"
#include "internal/device/array.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// A second factor with the same tree as a solver's own: L itself, in double and on the host.
class HostFactor {
 public:
  // The pattern must outlive it. `summary` is that of the solver's factor.
  HostFactor(const LowerPattern& pattern, const SupernodalTree& tree,
             const SparseCholeskySummary& summary, int num_threads);
  HostFactor(const HostFactor&) = delete;
  HostFactor& operator=(const HostFactor&) = delete;

  // In one share.
  const FactorLayout& layout() const { return layout_; }
  TriangularFactor& triangular() { return *triangular_; }

  // `lower` has the values of the pattern, on the queue's device. Fails if they are not positive
  // definite.
  void Factorize(const Queue& queue, const Array<double>& lower);

 private:
  FactorLayout layout_;
  std::optional<SimplicialPlan> simplicial_;
  std::unique_ptr<TriangularFactor> triangular_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_HOST_FACTOR_H_
