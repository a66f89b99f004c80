#ifndef OCCATOR_INTERNAL_BASE_CORES_H_
#define OCCATOR_INTERNAL_BASE_CORES_H_

#include <sched.h>

#include <optional>
#include <string>

namespace occator::internal {

// The cores that the calling thread and its workers may run on: its affinity, unless OMP_PROC_BIND
// has made an OpenMP runtime bind it, and then all of that runtime's places. Empty if not known.
std::optional<cpu_set_t> UsableCores();
int CountCores();

// The cores' worth of CPU time that the process's cgroup allows, rounded up, or kMaxThreads. /proc
// and /sys are looked for in `root`.
int CgroupCores(const std::string& root = "");

// OMP_NUM_THREADS as it was at the first call, or else CountCores.
int DefaultNumThreads();

// Whether that many more threads can run at once. It tries.
bool CanStartThreads(int count);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_CORES_H_
