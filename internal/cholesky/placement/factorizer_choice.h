#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTORIZER_CHOICE_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTORIZER_CHOICE_H_

#include "internal/cholesky/placement/memory_budget.h"
#include "internal/cholesky/placement/placement.h"

namespace occator::internal {

// Completes a placement from StartPlacement: picks the factorizer that the options ask for, or else
// the quickest that fits, makes the plans, and counts the memory. False if none fits the budget.
template <typename T>
bool ChooseFactorizer(const SymmetricInput& input, const SparseCholeskyOptions& options,
                      int device_of_arrays, MemoryBudget* budget, Placement<T>* placement);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTORIZER_CHOICE_H_
