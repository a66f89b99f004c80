#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUPERNODAL_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUPERNODAL_FACTOR_H_

#include <cstdint>
#include <memory>

#include "internal/cholesky/storage/triangular_factor.h"
#include "internal/cholesky/supernodal/supernodal_plan.h"

namespace occator::internal {

// The left-looking supernodal factorization, and substitution, on the host's threads. Results do
// not depend on their number. The plan must outlive the result.
std::unique_ptr<TriangularFactor> NewSupernodalFactor(const SupernodalPlan& plan);

// What such a factor takes beside its values and its plan: to solve for one right-hand side, and to
// factorize.
int64_t SupernodalSolveBytes(const SupernodalPlan& plan);
int64_t SupernodalWorkspaceBytes(const SupernodalPlan& plan);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUPERNODAL_FACTOR_H_
