#ifndef OCCATOR_INTERNAL_DEVICE_TRACE_H_
#define OCCATOR_INTERNAL_DEVICE_TRACE_H_

#include "internal/device/queue.h"

namespace occator::internal {

// Names a phase in the timeline of a profiler, as an NVTX range. Starts nothing of CUDA.
class ScopedTrace {
 public:
  explicit ScopedTrace([[maybe_unused]] const char* name) {
    if constexpr (kBuiltWithCuda) Begin(name);
  }
  ScopedTrace(const ScopedTrace&) = delete;
  ScopedTrace& operator=(const ScopedTrace&) = delete;
  ~ScopedTrace() {
    if constexpr (kBuiltWithCuda) End();
  }

 private:
  static void Begin(const char* name);
  static void End();
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_TRACE_H_
