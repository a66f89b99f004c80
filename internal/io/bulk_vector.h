#ifndef OCCATOR_INTERNAL_IO_BULK_VECTOR_H_
#define OCCATOR_INTERNAL_IO_BULK_VECTOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <vector>

#include "occator/views.h"

namespace occator::internal {

// Memory for std::free, in huge pages if it is large and the system has them. Throws bad_alloc.
void* AllocateBulk(size_t bytes);

template <typename T>
struct BulkAllocator {
  using value_type = T;

  BulkAllocator() = default;
  template <typename U>
  explicit BulkAllocator(const BulkAllocator<U>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateBulk(count * sizeof(T))); }
  void deallocate(T* data, size_t /*count*/) { std::free(data); }
  template <typename U>
  void construct(U* place) {
    new (place) U;
  }

  bool operator==(const BulkAllocator& /*other*/) const { return true; }
  bool operator!=(const BulkAllocator& /*other*/) const { return false; }
};

// A vector whose resize(n) leaves new numbers unset, so that their pages are first touched by the
// threads that fill them. resize(n, {}) sets them to zero.
template <typename T>
using BulkVector = std::vector<T, BulkAllocator<T>>;

// The numbers of all blocks, one block after another.
template <size_t N, typename Allocator>
Span<double> Flatten(std::vector<std::array<double, N>, Allocator>* blocks) {
  return {reinterpret_cast<double*>(blocks->data()), static_cast<int64_t>(N * blocks->size())};
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_BULK_VECTOR_H_
