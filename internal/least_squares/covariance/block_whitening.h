#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_BLOCK_WHITENING_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_BLOCK_WHITENING_H_

#include <vector>

#include "internal/least_squares/linear/normal_equations.h"

namespace occator::internal {

// A change of variables, x = Tᵀy within each block, that makes each block column of J orthonormal.
// T is lower triangular, from a shifted Cholesky QR factorization.
//
// Forming JᵀJ squares the condition number. After this it squares only the part that lies between
// blocks, and not that of a distant point's depth, or of a camera far from the origin.
struct BlockWhitening {
  // Each column's packed T, at the layout's diagonal offsets. A group's includes its L⁻¹ of
  // coupling.h, so its y has the identity as its covariance given the kept columns.
  const double* transforms;
  // Of each unknown's column before the change.
  const double* squared_norms;
  // The unknowns that their own block column does not determine. If there are any, the rest is
  // meaningless.
  std::vector<int> undetermined;
};

// Overwrites J, which is in double, and leaves `equations` reduced for it, with no damping. The
// tables are in `arena`.
BlockWhitening WhitenBlocks(const JacobianValues& jacobian, NormalEquations& equations,
                            Arena& arena);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_BLOCK_WHITENING_H_
