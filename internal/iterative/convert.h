#ifndef OCCATOR_INTERNAL_ITERATIVE_CONVERT_H_
#define OCCATOR_INTERNAL_ITERATIVE_CONVERT_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"

namespace occator::internal {

// Multiplies by *scale, or divides by it.
template <typename From, typename To>
struct ConvertVector {
  const From* from;
  To* to;
  const double* scale;
  KernelFlag divides;

  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    to[i] = static_cast<To>(divides ? from[i] / *scale : from[i] * *scale);
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_CONVERT_H_
