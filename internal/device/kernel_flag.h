#ifndef OCCATOR_INTERNAL_DEVICE_KERNEL_FLAG_H_
#define OCCATOR_INTERNAL_DEVICE_KERNEL_FLAG_H_

#include <cstdint>

namespace occator::internal {

// A truth value in a kernel's argument. A bool would be followed by padding, whose stale bytes go
// to the GPU too, and can look like a pointer to a check of which memory a kernel is given.
using KernelFlag = int64_t;

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_KERNEL_FLAG_H_
