#include "internal/iterative/cg_steps.h"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {

OCCATOR_REDUCE_ON_CUDA(ChooseScale<float>);
OCCATOR_REDUCE_ON_CUDA(ChooseScale<double>);
OCCATOR_REDUCE_ON_CUDA(ComputeResidual<float>);
OCCATOR_REDUCE_ON_CUDA(ComputeResidual<double>);
OCCATOR_REDUCE_ON_CUDA(ComputeBeta<float>);
OCCATOR_REDUCE_ON_CUDA(ComputeBeta<double>);
OCCATOR_REDUCE_ON_CUDA(ComputeStep<float>);
OCCATOR_REDUCE_ON_CUDA(ComputeStep<double>);
OCCATOR_REDUCE_ON_CUDA(TakeStep<float>);
OCCATOR_REDUCE_ON_CUDA(TakeStep<double>);
OCCATOR_REDUCE_ON_CUDA(AcrossRanks<ChooseScale<double>>);
OCCATOR_REDUCE_ON_CUDA(AcrossRanks<ComputeResidual<double>>);
OCCATOR_REDUCE_ON_CUDA(AcrossRanks<ComputeBeta<double>>);
OCCATOR_REDUCE_ON_CUDA(AcrossRanks<ComputeStep<double>>);
OCCATOR_REDUCE_ON_CUDA(AcrossRanks<TakeStep<double>>);
OCCATOR_FOR_EACH_ON_CUDA(UpdateDirection<float>);
OCCATOR_FOR_EACH_ON_CUDA(UpdateDirection<double>);

}  // namespace occator::internal
