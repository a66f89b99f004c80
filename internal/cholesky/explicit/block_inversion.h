#ifndef OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_BLOCK_INVERSION_H_
#define OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_BLOCK_INVERSION_H_

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/numeric_factorizer.h"

namespace occator::internal {

// On the host, for each supernode of a share: from the block [B1; B2], with B1 lower triangular, to
// [B1⁻¹; −B2 B1⁻¹], by substitution. That turns L into the partitioned inverse, and also back. The
// arrays have the share's layout and do not overlap. `from` may be on a GPU. F is float or double.
template <typename F>
void InvertBlocks(const FactorLayout& layout, int share, const FactorShare<const F>& from,
                  double* to);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_BLOCK_INVERSION_H_
