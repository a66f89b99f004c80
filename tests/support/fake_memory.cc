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

// Opens some bytes of a closed arena while it lives. Opening all of it takes far longer.
class OpenPages {
 public:
  OpenPages(char* begin, int64_t bytes) {
    const auto offset = reinterpret_cast<uintptr_t>(begin) % sysconf(_SC_PAGESIZE);
    begin_ = begin - offset;
    bytes_ = bytes + offset;
    mprotect(begin_, bytes_, PROT_READ | PROT_WRITE);
  }
  OpenPages(const OpenPages&) = delete;
  OpenPages& operator=(const OpenPages&) = delete;
  ~OpenPages() { mprotect(begin_, bytes_, PROT_NONE); }

 private:
  char* begin_;
  size_t bytes_;
};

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
      base_(static_cast<char*>(mmap(nullptr, mapped_bytes_, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (base_ == MAP_FAILED) throw std::bad_alloc();
}

Arena::~Arena() { munmap(base_, mapped_bytes_); }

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
  const OpenPages open(memory, Footprint(bytes));
  std::memset(memory, kPoisonByte, Footprint(bytes));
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
  const OpenPages open(static_cast<char*>(memory), Footprint(bytes));
  if (std::any_of(begin + bytes, begin + Footprint(bytes),
                  [](char byte) { return byte != static_cast<char>(kPoisonByte); })) {
    ADD_FAILURE() << "something wrote past the end of an allocation of " << bytes << " bytes";
  }
  std::memset(memory, kPoisonByte, bytes);
  live_bytes_ -= bytes;
  allocations_.erase(found);
}

void Arena::SetOpen(bool open) {
  if (open != open_) mprotect(base_, used_bytes_, open ? PROT_READ | PROT_WRITE : PROT_NONE);
  open_ = open;
}

bool Arena::Contains(const void* address) const {
  const std::less<const void*> before;
  return !before(address, base_) && before(address, base_ + mapped_bytes_);
}

}  // namespace occator::test
