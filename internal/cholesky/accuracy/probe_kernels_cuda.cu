#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/device/launch.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(AssignDense<float>);
OCCATOR_FOR_EACH_ON_CUDA(AssignDense<double>);
OCCATOR_FOR_EACH_ON_CUDA(ScaleNoise<float>);
OCCATOR_FOR_EACH_ON_CUDA(ScaleNoise<double>);
OCCATOR_FOR_EACH_ON_CUDA(SampleInverse<float>);
OCCATOR_FOR_EACH_ON_CUDA(SampleInverse<double>);
OCCATOR_FOR_EACH_ON_CUDA(Residual<float>);
OCCATOR_FOR_EACH_ON_CUDA(Residual<double>);
OCCATOR_FOR_EACH_ON_CUDA(ProductWithSmallSolution<float>);
OCCATOR_FOR_EACH_ON_CUDA(ProductWithSmallSolution<double>);
OCCATOR_FOR_EACH_ON_CUDA(SampleError<float>);
OCCATOR_FOR_EACH_ON_CUDA(SampleError<double>);

}  // namespace occator::internal
