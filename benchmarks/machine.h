// What a run happens on: the hardware, and the peers that are there.

#ifndef OCCATOR_BENCHMARKS_MACHINE_H_
#define OCCATOR_BENCHMARKS_MACHINE_H_

#include <optional>
#include <string>

#include "internal/device/device.h"

namespace occator::benchmark {

inline constexpr bool kBuiltWithCudss = OCCATOR_WITH_CUDSS;

// Nothing if the peer's library is missing. The first call loads it, and says on standard error how
// that went.
const std::optional<std::string>& CudssVersion();
const std::optional<std::string>& PardisoVersion();

// Prints lines of a key, a tab and a value.
void DescribeMachine(const internal::Device& device);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_MACHINE_H_
