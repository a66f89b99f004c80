#ifndef OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_FACTOR_H_

#include <memory>

#include "internal/cholesky/simplicial/simplicial_plan.h"
#include "internal/cholesky/storage/triangular_factor.h"

namespace occator::internal {

// The up-looking factorization, a row at a time, and substitution. For a factor with few entries in
// a column that is quicker, and smaller, than any dense block. The plan must outlive the result.
std::unique_ptr<TriangularFactor> NewSimplicialFactor(const SimplicialPlan& plan, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_FACTOR_H_
