#include "internal/io/bulk_vector.h"

#include <sys/mman.h>

#include <new>

#include "internal/base/integers.h"

namespace occator::internal {

void* AllocateBulk(size_t bytes) {
  constexpr size_t kHugePageBytes = 2 << 20;
  const bool large = bytes >= 2 * kHugePageBytes;
  if (large) bytes = RoundUp(bytes, kHugePageBytes);
  void* const data = large ? std::aligned_alloc(kHugePageBytes, bytes) : std::malloc(bytes);
  if (data == nullptr) throw std::bad_alloc();
  // Only advice: without huge pages, filling the memory takes 512 times as many page faults.
  if (large) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

}  // namespace occator::internal
