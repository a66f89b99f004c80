#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_HOST_SHARE_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_HOST_SHARE_H_

#include <functional>
#include <memory>
#include <vector>

#include "internal/analysis/symbolic_analysis.h"
#include "internal/cholesky/placement/placement.h"

namespace occator::internal {

// Completes a placement with these options, and says whether it fits.
template <typename T>
using PlacementTrial = std::function<bool(const SparseCholeskyOptions&, Placement<T>*)>;

// Places a factor on GPUs with these capacities, in bytes, and on the host, which is the last of
// `devices`. The GPUs store as much of the top of the tree as fits. They compute the host's
// subtrees too, if that leaves room for the largest fronts. Null if nothing fits.
template <typename T>
std::unique_ptr<Placement<T>> PlaceWithHost(SymbolicAnalysis structure,
                                            const std::vector<int>& devices,
                                            const std::vector<double>& capacities,
                                            SparseCholeskyOptions options,
                                            const PlacementTrial<T>& fits);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_HOST_SHARE_H_
