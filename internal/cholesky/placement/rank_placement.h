#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_RANK_PLACEMENT_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_RANK_PLACEMENT_H_

#include <memory>

#include "internal/cholesky/placement/placement.h"
#include "internal/cholesky/placement/rank_team.h"

namespace occator::internal {

// PlaceFactor with a share on each rank, for rank 0. It orders the rows, and sends the pattern and
// the tree to the others. From those every rank makes the same plans.
template <typename T>
std::unique_ptr<Placement<T>> PlaceOnRanks(const SymmetricInput& input,
                                           const SparseCholeskyOptions& options, RankTeam& team);

// The other ranks' part in that.
template <typename T>
std::unique_ptr<Placement<T>> JoinPlacement(RankTeam& team);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_RANK_PLACEMENT_H_
