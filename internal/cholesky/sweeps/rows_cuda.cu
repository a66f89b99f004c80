#include "internal/cholesky/sweeps/permute.h"
#include "internal/cholesky/sweeps/sweep.h"
#include "internal/device/launch.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(SumRows<float>);
OCCATOR_FOR_EACH_ON_CUDA(SumRows<double>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<float, 1>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<float, 4>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<double, 1>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<double, 4>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<const float, 1>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<const float, 4>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<const double, 1>);
OCCATOR_FOR_EACH_ON_CUDA(Permute<const double, 4>);

}  // namespace occator::internal
