#include "internal/base/buffer.h"

#include <sys/mman.h>

#include <new>

namespace occator::internal {
namespace {

constexpr size_t kBytesOfAHugePage = 2 << 20;

}  // namespace

void* AllocateBuffer(size_t bytes) {
  if (bytes < kBytesOfAHugePage) return ::operator new(bytes);
  // The buffer starts on a huge page, after the address of its block, and takes the last page
  // whole if it fills half of it. The rest of the block is never touched.
  const size_t advised = (bytes + kBytesOfAHugePage / 2) / kBytesOfAHugePage * kBytesOfAHugePage;
  const size_t needed = advised > bytes ? advised : bytes;
  size_t space = needed + kBytesOfAHugePage;
  auto* const block = static_cast<void**>(::operator new(sizeof(void*) + space));
  void* memory = block + 1;
  std::align(kBytesOfAHugePage, needed, memory, space);
  static_cast<void**>(memory)[-1] = block;
  AdviseHugePages(memory, advised);
  return memory;
}

void FreeBuffer(void* memory, size_t bytes) noexcept {
  ::operator delete(bytes < kBytesOfAHugePage ? memory : static_cast<void**>(memory)[-1]);
}

void AdviseHugePages(void* memory, size_t bytes) noexcept {
  if (std::align(kBytesOfAHugePage, kBytesOfAHugePage, memory, bytes) == nullptr) return;
  madvise(memory, bytes / kBytesOfAHugePage * kBytesOfAHugePage, MADV_HUGEPAGE);
}

}  // namespace occator::internal
