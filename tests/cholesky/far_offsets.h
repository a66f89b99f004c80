// Tests offsets beyond 32 bits without the memory for them: the factor is laid out far into an
// array, of which only that part exists. An offset that is cut short leaves the allocation.

#ifndef OCCATOR_TESTS_CHOLESKY_FAR_OFFSETS_H_
#define OCCATOR_TESTS_CHOLESKY_FAR_OFFSETS_H_

#include <cstdint>

#include "internal/analysis/factor_layout.h"

namespace occator::test {

inline constexpr int64_t kFarOffset = int64_t{3} << 31;

inline internal::FactorLayout MovedFar(internal::FactorLayout layout) {
  for (int64_t& offset : layout.offset) offset += kFarOffset;
  return layout;
}

// Where the array would start that has `part` at kFarOffset.
template <typename T>
T* StartOfFarArray(T* part) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): no object is there to point into.
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(part) - kFarOffset * sizeof(T));
}

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CHOLESKY_FAR_OFFSETS_H_
