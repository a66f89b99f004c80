// What the public matrices and iterative methods check about their callers' arrays.

#ifndef OCCATOR_INTERNAL_SPARSE_OPERANDS_H_
#define OCCATOR_INTERNAL_SPARSE_OPERANDS_H_

#include <cstdint>
#include <functional>

#include "internal/base/error.h"
#include "internal/device/queue.h"
#include "occator/views.h"

namespace occator::internal {

// Fails if there is no such device, or the number of threads is negative.
Queue MakeQueue(int device, Stream stream, int num_threads);

// Whether the array is in host memory while the queue is a GPU's. Fails if it is null, or on
// another GPU than the queue's.
bool NeedsCopy(const Queue& queue, const void* data, int64_t size, const char* name);

// Fails unless the array has the expected size and is in the memory of the queue's device.
void RequireOnDevice(const Queue& queue, const void* data, int64_t size, int64_t expected_size,
                     const char* name);

template <typename A, typename B>
bool Overlap(Span<A> a, Span<B> b) {
  const std::less<const void*> before;
  return !a.empty() && !b.empty() && before(a.begin(), b.end()) && before(b.begin(), a.end());
}

// The same for both vectors of a product, which also must not overlap.
template <typename T>
void RequireOperands(const Queue& queue, Span<const T> x, int64_t x_size, Span<T> y,
                     int64_t y_size) {
  RequireOnDevice(queue, x.data(), x.size(), x_size, "x");
  RequireOnDevice(queue, y.data(), y.size(), y_size, "y");
  Require(!Overlap(x, y), "x and y overlap");
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_OPERANDS_H_
