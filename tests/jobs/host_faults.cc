#include "tests/jobs/host_faults.h"

#include <SuiteSparse_config.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "tests/support/event_log.h"
#include "tests/support/fake_machine.h"

namespace occator::test {
namespace {

std::atomic<bool> armed = false;
Allocator failing_allocator = Allocator::kNew;
bool failure_lasts = false;
std::atomic<int64_t> calls_to_skip = 0;
std::atomic<int64_t> live_blocks = 0;

bool Fails(Allocator allocator) {
  if (!armed || FakeMachine::Mutex::is_held()) return false;
  if (allocator == failing_allocator) LogEvent();
  if (allocator == failing_allocator && calls_to_skip-- == 0) return true;
  return failure_lasts && calls_to_skip < 0;
}

// A stronger order would hide races from the thread sanitizer.
void* Counted(void* memory, int change) {
  if (memory != nullptr) live_blocks.fetch_add(change, std::memory_order_relaxed);
  return memory;
}

void* Allocate(size_t bytes) { return Counted(std::malloc(std::max<size_t>(bytes, 1)), 1); }

void Free(void* memory) { std::free(Counted(memory, -1)); }

void* CholmodMalloc(size_t bytes) { return Fails(Allocator::kCholmod) ? nullptr : Allocate(bytes); }

void* CholmodCalloc(size_t count, size_t bytes) {
  return Fails(Allocator::kCholmod) ? nullptr : Counted(std::calloc(count, bytes), 1);
}

void* CholmodRealloc(void* memory, size_t bytes) {
  return Fails(Allocator::kCholmod) ? nullptr : std::realloc(memory, bytes);
}

void ReplaceCholmodsAllocator() {
#if SUITESPARSE_MAIN_VERSION >= 7
  SuiteSparse_config_malloc_func_set(CholmodMalloc);
  SuiteSparse_config_calloc_func_set(CholmodCalloc);
  SuiteSparse_config_realloc_func_set(CholmodRealloc);
  SuiteSparse_config_free_func_set(Free);
#else
  SuiteSparse_config.malloc_func = CholmodMalloc;
  SuiteSparse_config.calloc_func = CholmodCalloc;
  SuiteSparse_config.realloc_func = CholmodRealloc;
  SuiteSparse_config.free_func = Free;
#endif
}

}  // namespace

void FailHostAllocation(Allocator allocator, int64_t skipped, bool lasts) {
  ReplaceCholmodsAllocator();
  failing_allocator = allocator;
  failure_lasts = lasts;
  calls_to_skip = skipped;
  armed = true;
}

int64_t CallOffHostFailure() {
  armed = false;
  return calls_to_skip;
}

int64_t LiveHostBlocks() {
  ReplaceCholmodsAllocator();
  return live_blocks;
}

extern "C" int __real_posix_memalign(void** memory, size_t alignment, size_t bytes);
extern "C" int __wrap_posix_memalign(void** memory, size_t alignment, size_t bytes) {
  return Fails(Allocator::kHostDevice) ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}

}  // namespace occator::test

void* operator new(size_t bytes) {
  const bool fails = occator::test::Fails(occator::test::Allocator::kNew);
  void* memory = fails ? nullptr : occator::test::Allocate(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

// Its callers can do without, so it never fails on purpose.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return occator::test::Allocate(bytes);
}

// Inlined, these would look to the compiler like a mismatch of new and free.
[[gnu::noinline]] void operator delete(void* memory) noexcept { occator::test::Free(memory); }

[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  occator::test::Free(memory);
}
