#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_STRUCTURE_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_STRUCTURE_H_

#include <memory>
#include <vector>

#include "internal/analysis/symbolic_analysis.h"
#include "internal/cholesky/placement/placement.h"

namespace occator::internal {

// Orders the rows, and amalgamates the supernodes as suits the CPU or a GPU.
SymbolicAnalysis FindStructure(const LowerPattern& pattern, const SparseCholeskyOptions& options,
                               bool on_gpu);

// The start of a placement, from a layout of that structure on the devices. The byte counts of its
// summary are those of the factor's values alone.
template <typename T>
std::unique_ptr<Placement<T>> StartPlacement(const SymbolicAnalysis& structure,
                                             const std::vector<int>& devices, FactorLayout mapped);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_STRUCTURE_H_
