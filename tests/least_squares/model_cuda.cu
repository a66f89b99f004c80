#include "internal/device/launch.cuh"
#include "tests/least_squares/model_kernel.h"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(test::EvaluateModel);

}  // namespace occator::internal
