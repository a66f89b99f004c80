#ifndef OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_HOST_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_HOST_FACTOR_H_

#include <memory>
#include <optional>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/triangular_factor.h"
#include "internal/cholesky/supernodal/supernodal_plan.h"
#include "internal/device/array.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// A second factor with the same tree as a solver's own: L itself, in double and on the host.
class HostFactor {
 public:
  HostFactor(const LowerPattern& pattern, const SupernodalTree& tree, int num_threads);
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
  std::optional<SupernodalPlan> plan_;
  std::unique_ptr<TriangularFactor> triangular_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_HOST_FACTOR_H_
