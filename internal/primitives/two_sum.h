#ifndef OCCATOR_INTERNAL_PRIMITIVES_TWO_SUM_H_
#define OCCATOR_INTERNAL_PRIMITIVES_TWO_SUM_H_

#include "internal/device/for_each.h"

namespace occator::internal {

// Adds `term` to the sum, and returns the rounding error of that addition, exactly (Knuth's
// TwoSum).
template <typename Real>
OCCATOR_HOST_DEVICE Real TwoSum(Real* sum, Real term) {
  const Real before = *sum;
  const Real after = before + term;
  const Real added = after - before;
  *sum = after;
  return (before - (after - added)) + (term - added);
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_TWO_SUM_H_
