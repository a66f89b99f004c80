#ifndef OCCATOR_INTERNAL_BASE_BUFFER_H_
#define OCCATOR_INTERNAL_BASE_BUFFER_H_

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace occator::internal {

// Memory from operator new, in huge pages if it is large and the system has them: filling a table
// in small pages spends more time in page faults than in writing.
void* AllocateBuffer(size_t bytes);
void FreeBuffer(void* memory, size_t bytes) noexcept;
// Asks for huge pages behind the parts of the memory that have not been touched yet.
void AdviseHugePages(void* memory, size_t bytes) noexcept;

// NOLINTBEGIN(readability-identifier-naming): the standard library chose these names.
template <typename T>
struct UninitializedAllocator : std::allocator<T> {
  template <typename U>
  struct rebind {
    using other = UninitializedAllocator<U>;
  };
  T* allocate(size_t count) {
    if (alignof(T) > alignof(std::max_align_t)) return std::allocator<T>::allocate(count);
    return static_cast<T*>(AllocateBuffer(count * sizeof(T)));
  }
  void deallocate(T* data, size_t count) {
    if (alignof(T) > alignof(std::max_align_t)) return std::allocator<T>::deallocate(data, count);
    FreeBuffer(data, count * sizeof(T));
  }
  template <typename U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  template <typename U, typename Value>
  void construct(U* place, Value&& value) {
    ::new (static_cast<void*>(place)) U(std::forward<Value>(value));
  }
};
// NOLINTEND(readability-identifier-naming)

// A vector whose new elements are not set to zero. Its pages are then first touched by the threads
// that fill it, which for a large table is most of the work.
template <typename T>
using Buffer = std::vector<T, UninitializedAllocator<T>>;

// For a large table that must be a std::vector, and is about to be filled.
template <typename T>
void ReserveHugePages(size_t count, std::vector<T>* table) {
  table->reserve(count);
  AdviseHugePages(table->data(), count * sizeof(T));
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_BUFFER_H_
