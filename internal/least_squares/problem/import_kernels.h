// Check the caller's arrays on the solver's device.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_IMPORT_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_IMPORT_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/least_squares/problem/solver_device.h"

namespace occator::internal {

// Copies indices to 32 bits. One out of range fails as its cell, and maxima[0] notes any change.
struct ImportIndices {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t index = index_bytes == sizeof(int) ? static_cast<const int*>(from)[i]
                                                     : static_cast<const int64_t*>(from)[i];
    if (index < 0 || index >= num_blocks) return tally->Fail(first_cell + i * arity);
    if (compare && to[i] != index) AtomicMax(&tally->maxima[0], 1);
    to[i] = static_cast<int>(index);
  }

  const void* from;
  int* to;
  int64_t num_blocks;
  int64_t first_cell;
  Tally* tally;
  int arity;
  int index_bytes;
  KernelFlag compare;
};

struct RequireFinite {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    if (!IsFinite(values[i])) tally->Fail(i);
  }

  const double* values;
  Tally* tally;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_IMPORT_KERNELS_H_
