// Occator does not use or link OpenMP, but the program, CHOLMOD or OpenBLAS may. This is their
// runtime, found by name. Without one, nothing here has any effect.

#ifndef OCCATOR_INTERNAL_BASE_OPENMP_H_
#define OCCATOR_INTERNAL_BASE_OPENMP_H_

#include <sched.h>

namespace occator::internal {

// Adds the cores among which the runtime binds its threads, if it does. It then binds the main
// thread to one of them as it is loaded.
void AddOpenMpPlaces(cpu_set_t& cores);

// Whether the calling thread is in a parallel region of the program's, which allows none inside it.
bool IsInInnermostOpenMpRegion();

// While it lives, regions that the calling thread opens have `num_threads` by default. With 1, they
// are serial even if they ask for more, as CHOLMOD's do.
class ScopedOpenMpThreads {
 public:
  explicit ScopedOpenMpThreads(int num_threads);
  ScopedOpenMpThreads(const ScopedOpenMpThreads&) = delete;
  ScopedOpenMpThreads& operator=(const ScopedOpenMpThreads&) = delete;
  ~ScopedOpenMpThreads();

 private:
  int programs_levels_ = 0;
  int programs_threads_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_OPENMP_H_
