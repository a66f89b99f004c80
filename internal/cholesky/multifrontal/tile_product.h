#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_PRODUCT_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_PRODUCT_H_

#include <cstdint>

#include "internal/base/integers.h"

namespace occator::internal::multifrontal {

// Rounds up to a multiple of the longest SIMD vector.
constexpr int WholeVectors(int rows) { return RoundUp(rows, 16); }

// c −= a bᵀ on the host. Unlike BLAS it takes no lock, and is worth calling for a few columns.
//
// a and c are columns of tiles. The rows [first_row, end_row) are widened to whole vectors.
template <typename Real>
struct TileProduct {
  void Subtract() const;

  Real* c;
  int num_columns;
  int first_row;
  int end_row;
  int depth;
  const Real* a;
  const Real* b;
  int64_t b_stride;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_PRODUCT_H_
