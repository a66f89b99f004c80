// What the public matrices and solvers check about their callers' arrays.

#ifndef OCCATOR_INTERNAL_SPARSE_OPERANDS_H_
#define OCCATOR_INTERNAL_SPARSE_OPERANDS_H_

#include <cstdint>
#include <functional>
#include <limits>

#include "internal/base/error.h"
#include "internal/device/array.h"
#include "internal/device/context.h"
#include "internal/device/queue.h"
#include "occator/views.h"

namespace occator::internal {

// The most rows, columns or entries. It is one less than an int holds, so that an array of offsets
// can be indexed by one too.
inline constexpr int64_t kMaxSize = std::numeric_limits<int>::max() - 1;

// The context's queue with another stream.
Queue QueueOn(const Context& context, Stream stream);

// A number of `things` as an int. Fails if it is negative or too large.
int CheckedCount(int64_t count, const char* things);

void RequireSquare(int64_t num_rows, int64_t num_columns);

// Fails unless there is a value for each entry.
template <typename T>
void RequireValues(Span<const T> values, int64_t num_entries) {
  Require(values.size() == num_entries, "there are ", values.size(), " values for ", num_entries,
          " entries");
  Require(values.data() != nullptr || values.empty(), "the array of values is null");
}

// Whether the array is in host memory while the queue is a GPU's. Fails if it is null, or on
// another GPU than the queue's.
bool NeedsCopy(const Queue& queue, const void* data, int64_t size, const char* name);

// Fails unless the array has the expected size and is in the memory of the queue's device.
void RequireArray(const Queue& queue, const void* data, int64_t size, int64_t expected_size,
                  const char* name);

// A copy on the queue's device of an array that is there or on the host.
template <typename T>
Array<T> CopyToDevice(const Queue& queue, Span<const T> elements, const char* name) {
  NeedsCopy(queue, elements.data(), elements.size(), name);
  Array<T> copy(queue.device(), elements.size());
  queue.Copy(copy.data(), elements.data(), elements.size());
  return copy;
}

template <typename A, typename B>
bool Overlap(Span<A> a, Span<B> b) {
  const std::less<const void*> before;
  return !a.empty() && !b.empty() && before(a.begin(), b.end()) && before(b.begin(), a.end());
}

// RequireArray for both vectors of a product, which also must not overlap.
template <typename T>
void RequireOperands(const Queue& queue, Span<const T> x, int64_t x_size, Span<T> y,
                     int64_t y_size) {
  RequireArray(queue, x.data(), x.size(), x_size, "x");
  RequireArray(queue, y.data(), y.size(), y_size, "y");
  Require(!Overlap(x, y), "x and y overlap");
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_OPERANDS_H_
