// All that the rest of Occator sees of CHOLMOD. A build with OCCATOR_CHOLMOD=OFF links
// without_cholmod.cc in place of the other files of this folder.

#ifndef OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_BACKEND_H_
#define OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_BACKEND_H_

#include <memory>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// If false, the other functions fail.
bool HasCholmod();
// Fails with kInvalidInput, and names the build option, unless HasCholmod().
void RequireCholmod();

// CHOLMOD factorizes on the host, and its L is inverted into the shares, wherever they are.
template <typename T>
std::unique_ptr<FactorizerPlan<T>> PlanCholmod(const LowerPattern& pattern,
                                               const FactorLayout& layout, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_BACKEND_H_
