#ifndef OCCATOR_INTERNAL_IO_BULK_VECTOR_H_
#define OCCATOR_INTERNAL_IO_BULK_VECTOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

// Memory for std::free, in huge pages if it is large and the system has them. Throws bad_alloc.
void* AllocateBulk(size_t bytes);

// NOLINTBEGIN(readability-identifier-naming): the standard library chose these names.
template <typename T>
struct BulkAllocator : UninitializedAllocator<T> {
  template <typename U>
  struct rebind {
    using other = BulkAllocator<U>;
  };
  T* allocate(size_t count) { return static_cast<T*>(AllocateBulk(count * sizeof(T))); }
  void deallocate(T* data, size_t /*count*/) { std::free(data); }
};
// NOLINTEND(readability-identifier-naming)

// A Buffer for the arrays of a large file: resize(n) leaves new numbers unset.
template <typename T>
using BulkVector = std::vector<T, BulkAllocator<T>>;

// The numbers of all blocks, one block after another.
template <size_t N, typename Allocator>
Span<double> Flatten(std::vector<std::array<double, N>, Allocator>* blocks) {
  return {reinterpret_cast<double*>(blocks->data()), static_cast<int64_t>(N * blocks->size())};
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_BULK_VECTOR_H_
