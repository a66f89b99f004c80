#ifndef OCCATOR_INTERNAL_BASE_BUFFER_H_
#define OCCATOR_INTERNAL_BASE_BUFFER_H_

#include <memory>
#include <utility>
#include <vector>

namespace occator::internal {

// NOLINTBEGIN(readability-identifier-naming): the standard library chose these names.
template <typename T>
struct UninitializedAllocator : std::allocator<T> {
  template <typename U>
  struct rebind {
    using other = UninitializedAllocator<U>;
  };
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

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_BUFFER_H_
