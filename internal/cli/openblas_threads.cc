// As OpenBLAS is loaded, it starts a thread with 136 MiB of address space for each core. Under a
// limit on either, it then hangs or ends the process. So the program has one core while its
// libraries are loaded, and OpenBLAS gets threads only when a factorization needs them and there is
// room.

#include <sched.h>

namespace occator::internal {
namespace {

cpu_set_t cores_at_start;

void KeepOneCore(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof(cores_at_start), &cores_at_start) != 0) return;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof(one), &one);
}

// This runs before the constructors of all libraries, and the next after them.
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kKeepOneCore = &KeepOneCore;

[[gnu::constructor(101)]] void RestoreCores() {
  if (CPU_COUNT(&cores_at_start) > 0) sched_setaffinity(0, sizeof(cores_at_start), &cores_at_start);
}

}  // namespace
}  // namespace occator::internal
