#include "internal/cholesky/schur/kernels.h"
#include "internal/device/launch.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(TransposeCoupling);
OCCATOR_FOR_EACH_ON_CUDA(MultiplyCoupling);

}  // namespace occator::internal
