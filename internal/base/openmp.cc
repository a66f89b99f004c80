#include "internal/base/openmp.h"

#include <dlfcn.h>

#include <array>

namespace occator::internal {
namespace {

template <typename Function>
Function* FindFunction(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

struct OpenMpRuntime {
  // These are in OpenMP 3.0, so a runtime that has the first has the rest.
  int (*get_active_level)() = FindFunction<int()>("omp_get_active_level");
  int (*get_max_active_levels)() = FindFunction<int()>("omp_get_max_active_levels");
  void (*set_max_active_levels)(int) = FindFunction<void(int)>("omp_set_max_active_levels");
  int (*get_max_threads)() = FindFunction<int()>("omp_get_max_threads");
  void (*set_num_threads)(int) = FindFunction<void(int)>("omp_set_num_threads");
  // These came with OpenMP 4.5.
  int (*get_num_places)() = FindFunction<int()>("omp_get_num_places");
  int (*get_place_num_procs)(int) = FindFunction<int(int)>("omp_get_place_num_procs");
  void (*get_place_proc_ids)(int, int*) = FindFunction<void(int, int*)>("omp_get_place_proc_ids");
  int (*get_proc_bind)() = FindFunction<int()>("omp_get_proc_bind");
};

// Found before the program's own statics are made, which may solve.
[[gnu::init_priority(101)]] const OpenMpRuntime kOpenMp;

// Null if there is none.
const OpenMpRuntime* OpenMp() { return kOpenMp.get_active_level != nullptr ? &kOpenMp : nullptr; }

}  // namespace

void AddOpenMpPlaces(cpu_set_t& cores) {
  const OpenMpRuntime* omp = OpenMp();
  if (omp == nullptr || omp->get_num_places == nullptr || omp->get_proc_bind() == 0) return;
  std::array<int, CPU_SETSIZE> ids = {};
  for (int place = 0; place < omp->get_num_places(); ++place) {
    const int count = omp->get_place_num_procs(place);
    if (count > CPU_SETSIZE) continue;
    omp->get_place_proc_ids(place, ids.data());
    for (int k = 0; k < count; ++k) CPU_SET(ids[k], &cores);
  }
}

bool IsInInnermostOpenMpRegion() {
  const OpenMpRuntime* omp = OpenMp();
  const int level = omp != nullptr ? omp->get_active_level() : 0;
  return level > 0 && level >= omp->get_max_active_levels();
}

ScopedOpenMpThreads::ScopedOpenMpThreads(int num_threads) {
  const OpenMpRuntime* omp = OpenMp();
  if (omp == nullptr) return;
  programs_threads_ = omp->get_max_threads();
  omp->set_num_threads(num_threads);
  if (num_threads != 1) return;
  programs_levels_ = omp->get_max_active_levels();
  omp->set_max_active_levels(0);
}

ScopedOpenMpThreads::~ScopedOpenMpThreads() {
  const OpenMpRuntime* omp = OpenMp();
  if (omp == nullptr) return;
  // In an old libgomp, such as PyTorch brings, all threads share this number. A 0 may then be
  // another scope's, and to restore it would leave the program serial for good.
  if (programs_levels_ > 0) omp->set_max_active_levels(programs_levels_);
  omp->set_num_threads(programs_threads_);
}

}  // namespace occator::internal
