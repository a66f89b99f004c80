#ifndef OCCATOR_INTERNAL_BASE_HOST_MEMORY_H_
#define OCCATOR_INTERNAL_BASE_HOST_MEMORY_H_

#include <cstdint>
#include <limits>
#include <string>

namespace occator::internal {

struct MemoryLeft {
  int64_t bytes = std::numeric_limits<int64_t>::max();
  // Such as " under ulimit -v of 2.0 GiB", for the end of a message. Empty if no limit decides.
  std::string under_limit;
};

// What this process can still allocate and fill: the least of the machine's available memory and
// the two below. The file cache counts as free, since the kernel gives it up on demand.
MemoryLeft HostMemoryLeft();

// Under `ulimit -v` and `ulimit -d`, beyond which an allocation fails. Quick if neither is set.
MemoryLeft AddressSpaceLeft();

// Under the limits of the process's cgroup and its ancestors, version 1 or 2, beyond which the
// process is killed. A cgroup that has no limit at the first call is not read again.
MemoryLeft CgroupMemoryLeft();
// The same, with /proc and /sys in another folder.
MemoryLeft CgroupMemoryLeft(const std::string& root);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_HOST_MEMORY_H_
