#include <nvtx3/nvToolsExt.h>

#include "internal/device/trace.h"

namespace occator::internal {

void ScopedTrace::Begin(const char* name) { nvtxRangePushA(name); }

void ScopedTrace::End() { nvtxRangePop(); }

}  // namespace occator::internal
