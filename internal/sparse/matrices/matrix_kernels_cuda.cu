#include "internal/device/launch.cuh"
#include "internal/sparse/faults.h"
#include "internal/sparse/matrices/assembly_kernels.h"
#include "internal/sparse/matrices/block_structure.h"
#include "internal/sparse/matrices/index_check.h"
#include "internal/sparse/matrices/merge_kernels.h"
#include "internal/sparse/matrices/products.h"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(MarkRuns);
OCCATOR_FOR_EACH_ON_CUDA(WriteRuns);
OCCATOR_FOR_EACH_ON_CUDA(FindRowStarts);
OCCATOR_FOR_EACH_ON_CUDA(PutReindexed);
OCCATOR_FOR_EACH_ON_CUDA(PutTriplets);
OCCATOR_FOR_EACH_ON_CUDA(LocateTriplets);
OCCATOR_FOR_EACH_ON_CUDA(FindFirstTriplets);
OCCATOR_FOR_EACH_ON_CUDA(FindBadOffset);
OCCATOR_FOR_EACH_ON_CUDA(FindBadColumn);
OCCATOR_FOR_EACH_ON_CUDA(CountBlockEntries);
OCCATOR_FOR_EACH_ON_CUDA(Pick<int, int>);
OCCATOR_FOR_EACH_ON_CUDA(Pick<double, float>);
OCCATOR_FOR_EACH_ON_CUDA(Pick<double, double>);
OCCATOR_FOR_EACH_ON_CUDA(FindNotFinite<float>);
OCCATOR_FOR_EACH_ON_CUDA(FindNotFinite<double>);
OCCATOR_FOR_EACH_ON_CUDA(SumTriplets<float>);
OCCATOR_FOR_EACH_ON_CUDA(SumTriplets<double>);
OCCATOR_FOR_EACH_ON_CUDA(ReadBlocks<float>);
OCCATOR_FOR_EACH_ON_CUDA(ReadBlocks<double>);
OCCATOR_FOR_EACH_ON_CUDA(ReadDiagonalBlocks<float>);
OCCATOR_FOR_EACH_ON_CUDA(ReadDiagonalBlocks<double>);
OCCATOR_FOR_EACH_ON_CUDA(MultiplyDiagonal<float>);
OCCATOR_FOR_EACH_ON_CUDA(MultiplyDiagonal<double>);

}  // namespace occator::internal
