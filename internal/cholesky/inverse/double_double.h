#ifndef OCCATOR_INTERNAL_CHOLESKY_INVERSE_DOUBLE_DOUBLE_H_
#define OCCATOR_INTERNAL_CHOLESKY_INVERSE_DOUBLE_DOUBLE_H_

#include "internal/analysis/factor_layout.h"

namespace occator::internal::inverse {

// Takahashi's recurrence on the host, a column at a time and with twice the digits of double, for
// factors on which it would amplify its rounding errors too much. `l` has the blocks of L, and `z`
// gets those of the inverse, both in a layout of one share.
void InvertInDoubleDouble(const FactorLayout& layout, const double* l, double* z, int num_threads);

}  // namespace occator::internal::inverse

#endif  // OCCATOR_INTERNAL_CHOLESKY_INVERSE_DOUBLE_DOUBLE_H_
