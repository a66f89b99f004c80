#ifndef OCCATOR_TESTS_SUPPORT_FAKE_MEMORY_H_
#define OCCATOR_TESTS_SUPPORT_FAKE_MEMORY_H_

#include <cstdint>
#include <map>

namespace occator::test {

// The bytes of allocations, by their first address.
using Allocations = std::map<const char*, int64_t>;

// Whether the range lies inside one allocation.
bool Holds(const Allocations& allocations, const void* address, int64_t bytes);

// As a float or a double, NaN. As an index, -1.
inline constexpr int kPoisonByte = 0xff;

// Arenas that are made while one of these lives never close. That saves most of the time of a test
// that repeats a run many times, whose accesses the first run has checked.
class UnguardedMemory {
 public:
  UnguardedMemory() { ++count_; }
  UnguardedMemory(const UnguardedMemory&) = delete;
  UnguardedMemory& operator=(const UnguardedMemory&) = delete;
  ~UnguardedMemory() { --count_; }

  static bool exists() { return count_ > 0; }

 private:
  static inline int count_ = 0;
};

// The memory of one fake GPU. Touching it while it is closed is a segmentation fault.
class Arena {
 public:
  explicit Arena(int64_t capacity);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Null if it does not fit.
  void* Allocate(int64_t bytes);
  // Fails the test if something wrote past the allocation's end.
  void Free(void* memory);
  void SetOpen(bool open);

  // Safe to call at any time from any thread, unlike the rest.
  bool Contains(const void* address) const;
  const Allocations& allocations() const { return allocations_; }
  int64_t live_bytes() const { return live_bytes_; }
  int64_t free_bytes() const { return capacity_ - live_bytes_; }

 private:
  // Whole pages.
  void Protect(const char* begin, int64_t bytes, bool open) const;

  const bool guarded_ = !UnguardedMemory::exists();
  int64_t capacity_;
  int64_t mapped_bytes_;
  void* mapping_;
  char* base_;
  // No allocation has ever reached beyond this.
  int64_t used_bytes_ = 0;
  int64_t live_bytes_ = 0;
  bool open_ = false;
  Allocations allocations_;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_FAKE_MEMORY_H_
