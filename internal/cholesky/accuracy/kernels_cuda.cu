#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/accuracy/refinement_kernels.h"
#include "internal/device/launch.cuh"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(AssignDense<float>);
OCCATOR_FOR_EACH_ON_CUDA(AssignDense<double>);
OCCATOR_FOR_EACH_ON_CUDA(ScaleProbe<float>);
OCCATOR_FOR_EACH_ON_CUDA(ScaleProbe<double>);
OCCATOR_FOR_EACH_ON_CUDA(Residual<float>);
OCCATOR_FOR_EACH_ON_CUDA(Residual<double>);
OCCATOR_FOR_EACH_ON_CUDA(MakeTests<float>);
OCCATOR_FOR_EACH_ON_CUDA(MakeTests<double>);
OCCATOR_FOR_EACH_ON_CUDA(MeasureTests<float>);
OCCATOR_FOR_EACH_ON_CUDA(MeasureTests<double>);
OCCATOR_FOR_EACH_ON_CUDA(FindColumnMaxima<float>);
OCCATOR_FOR_EACH_ON_CUDA(FindColumnMaxima<double>);
OCCATOR_FOR_EACH_ON_CUDA(FindColumnScales);
OCCATOR_FOR_EACH_ON_CUDA(ConvertColumns<float, double>);
OCCATOR_FOR_EACH_ON_CUDA(ConvertColumns<double, float>);
OCCATOR_REDUCE_ON_CUDA(MeasureProbe<float>);
OCCATOR_REDUCE_ON_CUDA(MeasureProbe<double>);

}  // namespace occator::internal
