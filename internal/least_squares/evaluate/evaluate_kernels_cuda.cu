#include "internal/device/launch.cuh"
#include "internal/least_squares/evaluate/chunk.h"
#include "internal/least_squares/evaluate/pivot_kernels.h"
#include "internal/least_squares/evaluate/step_kernels.h"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(GatherStep);
OCCATOR_REDUCE_ON_CUDA(ApplyStep);
OCCATOR_REDUCE_ON_CUDA(MeasureStep);
OCCATOR_FOR_EACH_ON_CUDA(DampNearBounds);
OCCATOR_FOR_EACH_ON_CUDA(CheckPlusJacobians);
OCCATOR_REDUCE_ON_CUDA(SumRemoteness);
OCCATOR_REDUCE_ON_CUDA(VoteOnCluster);
OCCATOR_REDUCE_ON_CUDA(VoteOnMagnitude);
OCCATOR_FOR_EACH_ON_CUDA(WriteTurn);
OCCATOR_FOR_EACH_ON_CUDA(PivotStep);
OCCATOR_FOR_EACH_ON_CUDA(DifferentiatePivot);
OCCATOR_FOR_EACH_ON_CUDA(PrepareLoss);
OCCATOR_REDUCE_ON_CUDA(StoreResiduals);
OCCATOR_FOR_EACH_ON_CUDA(StoreJacobians<double, double>);
OCCATOR_FOR_EACH_ON_CUDA(StoreJacobians<double, float>);
OCCATOR_FOR_EACH_ON_CUDA(StoreJacobians<float, float>);

}  // namespace occator::internal
