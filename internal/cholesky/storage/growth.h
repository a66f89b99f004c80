// A solve multiplies by X = L11⁻¹ where substitution would divide by L11, which can cost accuracy.
// Row i of X gives y(i) a rounding error of about ε ‖X(i, :) D‖, where D is diagonal and holds the
// norms of the rows of L11. That error reaches the residual through column i of L. So the growth
//
//   g = max over i of ‖X(i, :) D‖ · min(1, ‖L(:, i)‖ / max D)
//
// estimates the backward error of a solve, in units of ε. It is a property of each supernode by
// itself, and stays small for most ill-conditioned matrices: their large rows of X meet small
// columns of L. Norms are Euclidean, and max D is over the kGrowthWindow pivots around i.

#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_GROWTH_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_GROWTH_H_

#include "internal/device/for_each.h"

namespace occator::internal {

inline constexpr int kGrowthWindow = 64;
// A growth below 5 is reported as 0.
inline constexpr int kLeastSquaredGrowth = 25;

// The square of pivot i's term of g, from the squares of ‖X(i, :) D‖, ‖L(:, i)‖ and D.
template <typename Real>
OCCATOR_HOST_DEVICE Real SquaredGrowth(Real inverse_row, Real factor_column, const Real* scales,
                                       int i, int width) {
  const int block_end = (i / kGrowthWindow + 1) * kGrowthWindow;
  const int end = block_end < width ? block_end : width;
  Real largest = factor_column;
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
  for (int j = end > kGrowthWindow ? end - kGrowthWindow : 0; j < end; ++j) {
    largest = scales[j] > largest ? scales[j] : largest;
  }
  return inverse_row * (factor_column / largest);
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_GROWTH_H_
