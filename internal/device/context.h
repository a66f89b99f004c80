// From the caller's Context and pointers to the device layer.

#ifndef OCCATOR_INTERNAL_DEVICE_CONTEXT_H_
#define OCCATOR_INTERNAL_DEVICE_CONTEXT_H_

#include "internal/device/queue.h"
#include "occator/device.h"

namespace occator::internal {

// Fails if the device is missing, or the number of threads is negative.
Queue QueueOf(const Context& context);

// Fails, naming both devices, unless the array called `name` is in the memory of `device`.
void RequireOnDevice(const void* array, int device, const char* name);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_CONTEXT_H_
