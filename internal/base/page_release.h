#ifndef OCCATOR_INTERNAL_BASE_PAGE_RELEASE_H_
#define OCCATOR_INTERNAL_BASE_PAGE_RELEASE_H_

#include <cstddef>

namespace occator::internal {

// For a step whose scratch memory would otherwise stay resident: glibc keeps what is freed, in
// pieces that a later large array cannot use. At its end it trims the heaps. That spares the end of
// each worker's own heap, so until then a large Buffer there gives its pages back with it.
class ScopedPageRelease {
 public:
  ScopedPageRelease();
  ScopedPageRelease(const ScopedPageRelease&) = delete;
  ScopedPageRelease& operator=(const ScopedPageRelease&) = delete;
  ~ScopedPageRelease();

  // The memory is about to be freed.
  static void Offer(void* memory, size_t bytes) noexcept;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_PAGE_RELEASE_H_
