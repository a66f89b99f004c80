#include "internal/device/launch.cuh"
#include "internal/least_squares/covariance/marginal_kernels.h"
#include "internal/least_squares/covariance/whitening_kernels.h"
#include "internal/least_squares/linear/teams.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(WhitenRows);
OCCATOR_FOR_EACH_ON_CUDA(CheckColumnRanks);
OCCATOR_FOR_EACH_ON_CUDA(GatherInverseBlocks);
OCCATOR_TEAMS_ON_CUDA(PairsFromInverse);
OCCATOR_FOR_EACH_ON_CUDA(SetRightHandSides);
OCCATOR_FOR_EACH_ON_CUDA(PairsFromSolutions);
OCCATOR_FOR_EACH_ON_CUDA(UnwhitenPairs);
OCCATOR_FOR_EACH_ON_CUDA(ListMarginals);
OCCATOR_FOR_EACH_ON_CUDA(MeasureInflation);
OCCATOR_FOR_EACH_ON_CUDA(StoreMarginals);

}  // namespace occator::internal
