#include "internal/base/cores.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <locale>
#include <mutex>
#include <thread>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/openmp.h"
#include "internal/base/system_files.h"
#include "internal/base/thread_pool.h"

namespace occator::internal {

std::optional<cpu_set_t> UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return std::nullopt;
  AddOpenMpPlaces(cores);
  return cores;
}

int CountCores() {
  if (const std::optional<cpu_set_t> cores = UsableCores()) return CPU_COUNT(&*cores);
  return std::max<int>(1, std::thread::hardware_concurrency());
}

int CgroupCores(const std::string& root) {
  int64_t cores = kMaxThreads;
  for (const Cgroup& cgroup : ListCgroups("cpu", root)) {
    int64_t quota = 0;
    int64_t period = 0;
    if (cgroup.is_version_2) {
      std::ifstream words(cgroup.folder + "/cpu.max");
      words.imbue(std::locale::classic());
      words >> quota >> period;
    } else {
      quota = ReadSystemNumber(cgroup.folder + "/cpu.cfs_quota_us").value_or(0);
      period = ReadSystemNumber(cgroup.folder + "/cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) cores = std::min(cores, DivideUp(quota, period));
  }
  return static_cast<int>(cores);
}

int DefaultNumThreads() {
  static std::atomic<int> from_environment = -1;
  if (from_environment < 0) {
    const char* text = std::getenv("OMP_NUM_THREADS");
    const int64_t number = text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
    from_environment = static_cast<int>(std::clamp<int64_t>(number, 0, kMaxThreads));
  }
  return from_environment > 0 ? from_environment.load() : std::min(CountCores(), kMaxThreads);
}

bool CanStartThreads(int count) {
  std::vector<pthread_t> threads(count);
  std::mutex all_started;
  const auto wait = [](void* mutex) -> void* {
    const std::lock_guard lock(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  int started = 0;
  {
    const std::lock_guard lock(all_started);
    while (started < count && pthread_create(&threads[started], nullptr, wait, &all_started) == 0) {
      ++started;
    }
  }
  for (int k = 0; k < started; ++k) pthread_join(threads[k], nullptr);
  return started == count;
}

}  // namespace occator::internal
