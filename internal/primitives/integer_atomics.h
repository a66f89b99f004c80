// For kernels that are written once for every device. The results do not depend on the order of
// the calls, so they are repeatable.

#ifndef OCCATOR_INTERNAL_PRIMITIVES_INTEGER_ATOMICS_H_
#define OCCATOR_INTERNAL_PRIMITIVES_INTEGER_ATOMICS_H_

#include "internal/device/for_each.h"

namespace occator::internal {

using AtomicWord = unsigned long long;  // NOLINT(google-runtime-int): what CUDA's atomics take.

// NOLINTBEGIN(readability-non-const-parameter): the built-in functions write through them.
OCCATOR_HOST_DEVICE inline void AtomicAdd(AtomicWord* target, AtomicWord value) {
#ifdef __CUDA_ARCH__
  atomicAdd(target, value);
#else
  __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
#endif
}

OCCATOR_HOST_DEVICE inline void AtomicMin(AtomicWord* target, AtomicWord value) {
#ifdef __CUDA_ARCH__
  atomicMin(target, value);
#else
  AtomicWord seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (value < seen && !__atomic_compare_exchange_n(target, &seen, value, /*weak=*/true,
                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

// Reads first, since most calls change nothing and all may be for one target.
OCCATOR_HOST_DEVICE inline void AtomicMax(AtomicWord* target, AtomicWord value) {
#ifdef __CUDA_ARCH__
  if (value > *target) atomicMax(target, value);
#else
  AtomicWord seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (value > seen && !__atomic_compare_exchange_n(target, &seen, value, /*weak=*/true,
                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}
// NOLINTEND(readability-non-const-parameter)

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_INTEGER_ATOMICS_H_
