#include "internal/device/launch.cuh"
#include "internal/iterative/convert.h"
#include "internal/iterative/incomplete_kernels.h"
#include "internal/iterative/level_kernels.h"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(FindLevel);
OCCATOR_FOR_EACH_ON_CUDA(PutLevels);
OCCATOR_FOR_EACH_ON_CUDA(RankRows);
OCCATOR_FOR_EACH_ON_CUDA(FindMirrors);
OCCATOR_FOR_EACH_ON_CUDA(ConvertVector<float, double>);
OCCATOR_FOR_EACH_ON_CUDA(ConvertVector<double, float>);
OCCATOR_FOR_EACH_ON_CUDA(FindBadDiagonal<float>);
OCCATOR_FOR_EACH_ON_CUDA(FindBadDiagonal<double>);
OCCATOR_FOR_EACH_ON_CUDA(LoadFactor<float>);
OCCATOR_FOR_EACH_ON_CUDA(LoadFactor<double>);
OCCATOR_FOR_EACH_ON_CUDA(SubtractEarlierRows<float>);
OCCATOR_FOR_EACH_ON_CUDA(SubtractEarlierRows<double>);
OCCATOR_FOR_EACH_ON_CUDA(DivideByPivots<float>);
OCCATOR_FOR_EACH_ON_CUDA(DivideByPivots<double>);
OCCATOR_FOR_EACH_ON_CUDA(FinishFactor<float>);
OCCATOR_FOR_EACH_ON_CUDA(FinishFactor<double>);

}  // namespace occator::internal
