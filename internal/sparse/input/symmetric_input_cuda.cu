#include <cstdint>

#include "internal/device/launch.cuh"
#include "internal/sparse/input/gather.h"
#include "internal/sparse/input/pattern_fingerprint.h"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(GatherValues<float>);
OCCATOR_FOR_EACH_ON_CUDA(GatherValues<double>);
OCCATOR_FOR_EACH_ON_CUDA(ReportFirstFault<float>);
OCCATOR_FOR_EACH_ON_CUDA(ReportFirstFault<double>);
OCCATOR_FOR_EACH_ON_CUDA(HashIndices<int>);
OCCATOR_FOR_EACH_ON_CUDA(HashIndices<int64_t>);

}  // namespace occator::internal
