#include "tests/jobs/host_faults.h"

#include <SuiteSparse_config.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <utility>

#include "tests/support/pretend_machine.h"

namespace occator::test {
namespace {

thread_local Allocator failing_allocator = Allocator::kNew;
thread_local int64_t calls_to_skip = -1;

bool Fails(Allocator allocator) {
  return calls_to_skip >= 0 && allocator == failing_allocator &&
         !PretendMachine::Mutex::is_held() && calls_to_skip-- == 0;
}

void* CholmodMalloc(size_t bytes) {
  return Fails(Allocator::kCholmod) ? nullptr : std::malloc(bytes);
}

void* CholmodCalloc(size_t count, size_t bytes) {
  return Fails(Allocator::kCholmod) ? nullptr : std::calloc(count, bytes);
}

void* CholmodRealloc(void* memory, size_t bytes) {
  return Fails(Allocator::kCholmod) ? nullptr : std::realloc(memory, bytes);
}

void ReplaceCholmodsAllocator() {
#if SUITESPARSE_MAIN_VERSION >= 7
  SuiteSparse_config_malloc_func_set(CholmodMalloc);
  SuiteSparse_config_calloc_func_set(CholmodCalloc);
  SuiteSparse_config_realloc_func_set(CholmodRealloc);
#else
  SuiteSparse_config.malloc_func = CholmodMalloc;
  SuiteSparse_config.calloc_func = CholmodCalloc;
  SuiteSparse_config.realloc_func = CholmodRealloc;
#endif
}

}  // namespace

void FailHostAllocation(Allocator allocator, int64_t skipped) {
  ReplaceCholmodsAllocator();
  failing_allocator = allocator;
  calls_to_skip = skipped;
}

int64_t CallOffHostFailure() { return std::exchange(calls_to_skip, -1); }

extern "C" int __real_posix_memalign(void** memory, size_t alignment, size_t bytes);
extern "C" int __wrap_posix_memalign(void** memory, size_t alignment, size_t bytes) {
  return Fails(Allocator::kHostDevice) ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}

}  // namespace occator::test

void* operator new(size_t bytes) {
  const bool fails = occator::test::Fails(occator::test::Allocator::kNew);
  void* memory = fails ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

// Its callers can do without, so it never fails on purpose.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(std::max<size_t>(bytes, 1));
}

// Inlined, these would look to the compiler like a mismatch of new and free.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }

[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}
