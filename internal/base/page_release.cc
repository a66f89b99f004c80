#include "internal/base/page_release.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <memory>

namespace occator::internal {
namespace {

std::atomic<int> num_page_releases = 0;

}  // namespace

ScopedPageRelease::ScopedPageRelease() { ++num_page_releases; }

ScopedPageRelease::~ScopedPageRelease() {
  --num_page_releases;
  malloc_trim(0);
}

void ScopedPageRelease::Offer(void* memory, size_t bytes) noexcept {
  constexpr size_t kWorthASystemCall = 1 << 18;
  if (bytes < kWorthASystemCall || num_page_releases == 0) return;
  // The main heap ends at the break, and is trimmed whole.
  if (std::less<>()(memory, sbrk(0))) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, memory, bytes) != nullptr)
    madvise(memory, bytes / page * page, MADV_DONTNEED);
}

}  // namespace occator::internal
