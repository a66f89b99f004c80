#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <cstdint>

#include "internal/base/fork.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

// NVTX sets itself up in its first call, and others wait for that. If a fork comes in the middle,
// they would wait for ever in the child, which therefore marks nothing.
bool CanUseNvtx() {
  static std::atomic<bool> is_set_up = false;
  static std::atomic<int64_t> forks_at_first_call = -1;
  if (is_set_up) return true;
  if (forks_at_first_call < 0) forks_at_first_call = CountForks();
  if (forks_at_first_call != CountForks()) return false;
  nvtxInitialize(nullptr);
  is_set_up = true;
  return true;
}

}  // namespace

void ScopedTrace::Begin(const char* name) {
  if (CanUseNvtx()) nvtxRangePushA(name);
}

void ScopedTrace::End() {
  if (CanUseNvtx()) nvtxRangePop();
}

}  // namespace occator::internal
