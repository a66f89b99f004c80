#include "tests/support/fake_memory.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "internal/base/integers.h"

namespace occator::test {
namespace {

constexpr int64_t kAlignment = 256;

// With the margin in which a write past the end shows.
int64_t Footprint(int64_t bytes) { return internal::RoundUp(bytes, kAlignment) + kAlignment; }

// Opening and closing take time for each page, so all but the start of an arena is huge pages.
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kSmallPart = 128 << 10;

// The start of the page of a place in an arena.
int64_t PageAt(int64_t place) {
  if (place < kSmallPart) return place - place % sysconf(_SC_PAGESIZE);
  return place - (place - kSmallPart) % kHugePage;
}

int64_t EndOfPageAt(int64_t place) {
  return PageAt(place) + (place < kSmallPart ? sysconf(_SC_PAGESIZE) : kHugePage);
}

}  // namespace

bool Holds(const Allocations& allocations, const void* address, int64_t bytes) {
  const auto* begin = static_cast<const char*>(address);
  auto after = allocations.upper_bound(begin);
  if (after == allocations.begin()) return false;
  --after;
  return begin + bytes <= after->first + after->second;
}

// The addresses go well beyond the capacity, so that margins and holes never make it run out.
Arena::Arena(int64_t capacity)
    : capacity_(capacity),
      mapped_bytes_(2 * capacity + (int64_t{1} << 30)),
      mapping_(mmap(nullptr, mapped_bytes_ + 2 * kHugePage,
                    guarded_ ? PROT_NONE : PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<int64_t>(mapping_) + kSmallPart;
  base_ = static_cast<char*>(mapping_) + (internal::RoundUp(address, kHugePage) - address);
  if (guarded_) madvise(base_ + kSmallPart, mapped_bytes_ - kSmallPart, MADV_HUGEPAGE);
}

Arena::~Arena() { munmap(mapping_, mapped_bytes_ + 2 * kHugePage); }

void Arena::Protect(const char* begin, int64_t bytes, bool open) const {
  if (!guarded_ || bytes == 0) return;
  const int64_t first = PageAt(begin - base_);
  mprotect(base_ + first, EndOfPageAt(begin - base_ + bytes - 1) - first,
           open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void* Arena::Allocate(int64_t bytes) {
  if (bytes > free_bytes()) return nullptr;
  char* memory = base_;
  for (const auto& [begin, size] : allocations_) {
    if (begin - memory >= Footprint(bytes)) break;
    memory = base_ + (begin - base_) + Footprint(size);
  }
  const int64_t end = memory - base_ + Footprint(bytes);
  if (end > mapped_bytes_) return nullptr;
  SetOpen(false);
  used_bytes_ = std::max(used_bytes_, end);
  Protect(memory, Footprint(bytes), /*open=*/true);
  std::memset(memory, kPoisonByte, Footprint(bytes));
  Protect(memory, Footprint(bytes), /*open=*/false);
  allocations_.emplace(memory, bytes);
  live_bytes_ += bytes;
  return memory;
}

void Arena::Free(void* memory) {
  const auto found = allocations_.find(static_cast<char*>(memory));
  if (found == allocations_.end()) {
    ADD_FAILURE() << "a GPU was asked to free memory that it did not allocate";
    return;
  }
  const auto [begin, bytes] = *found;
  SetOpen(false);
  Protect(begin, Footprint(bytes), /*open=*/true);
  if (std::any_of(begin + bytes, begin + Footprint(bytes),
                  [](char byte) { return byte != static_cast<char>(kPoisonByte); })) {
    ADD_FAILURE() << "something wrote past the end of an allocation of " << bytes << " bytes";
  }
  std::memset(memory, kPoisonByte, bytes);
  Protect(begin, Footprint(bytes), /*open=*/false);
  live_bytes_ -= bytes;
  allocations_.erase(found);
}

void Arena::SetOpen(bool open) {
  if (open != open_) Protect(base_, used_bytes_, open);
  open_ = open;
}

bool Arena::Contains(const void* address) const {
  const std::less<const void*> before;
  return !before(address, base_) && before(address, base_ + mapped_bytes_);
}

}  // namespace occator::test
