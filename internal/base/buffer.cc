#include "internal/base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "internal/base/page_release.h"

namespace occator::internal {
namespace {

constexpr size_t kBytesOfAHugePage = 2 << 20;

// A large buffer takes its last huge page whole if it fills half of it.
size_t BytesInHugePages(size_t bytes) {
  return (bytes + kBytesOfAHugePage / 2) / kBytesOfAHugePage * kBytesOfAHugePage;
}

}  // namespace

void* AllocateBuffer(size_t bytes) {
  if (bytes < kBytesOfAHugePage) return ::operator new(bytes);
  // The buffer starts on a huge page, after the address of its block. The rest of the block is
  // never touched.
  const size_t advised = BytesInHugePages(bytes);
  const size_t needed = std::max(advised, bytes);
  size_t space = needed + kBytesOfAHugePage;
  auto* const block = static_cast<void**>(::operator new(sizeof(void*) + space));
  void* memory = block + 1;
  std::align(kBytesOfAHugePage, needed, memory, space);
  static_cast<void**>(memory)[-1] = block;
  AdviseHugePages(memory, advised);
  return memory;
}

void FreeBuffer(void* memory, size_t bytes) noexcept {
  const bool is_large = bytes >= kBytesOfAHugePage;
  ScopedPageRelease::Offer(memory, is_large ? std::max(BytesInHugePages(bytes), bytes) : bytes);
  ::operator delete(is_large ? static_cast<void**>(memory)[-1] : memory);
}

void AdviseHugePages(void* memory, size_t bytes) noexcept {
  if (std::align(kBytesOfAHugePage, kBytesOfAHugePage, memory, bytes) == nullptr) return;
  madvise(memory, bytes / kBytesOfAHugePage * kBytesOfAHugePage, MADV_HUGEPAGE);
}

}  // namespace occator::internal
