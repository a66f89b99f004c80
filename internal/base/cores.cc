#include "internal/base/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "internal/base/thread_pool.h"

namespace occator::internal {

int CountCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return std::max<int>(1, std::thread::hardware_concurrency());
}

int DefaultNumThreads() {
  static const int64_t from_environment = [] {
    const char* text = std::getenv("OMP_NUM_THREADS");
    return text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
  }();
  return std::min<int64_t>(from_environment > 0 ? from_environment : CountCores(), kMaxThreads);
}

}  // namespace occator::internal
