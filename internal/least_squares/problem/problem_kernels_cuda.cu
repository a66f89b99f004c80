#include "internal/device/launch.cuh"
#include "internal/least_squares/problem/import_kernels.h"
#include "internal/least_squares/problem/layout_kernels.h"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(PublishTally);
OCCATOR_FOR_EACH_ON_CUDA(FindStarts);
OCCATOR_FOR_EACH_ON_CUDA(ImportIndices);
OCCATOR_FOR_EACH_ON_CUDA(RequireFinite);
OCCATOR_FOR_EACH_ON_CUDA(SetWidths);
OCCATOR_FOR_EACH_ON_CUDA(ListCells);
OCCATOR_FOR_EACH_ON_CUDA(Contest);
OCCATOR_FOR_EACH_ON_CUDA(Elect);
OCCATOR_FOR_EACH_ON_CUDA(ExcludeNeighbours);
OCCATOR_REDUCE_ON_CUDA(CountTracks);
OCCATOR_REDUCE_ON_CUDA(ClassifyBlocks);
OCCATOR_FOR_EACH_ON_CUDA(SizeColumns);
OCCATOR_FOR_EACH_ON_CUDA(PlaceBlocks);
OCCATOR_FOR_EACH_ON_CUDA(KeyRows);
OCCATOR_FOR_EACH_ON_CUDA(SizeRows);
OCCATOR_FOR_EACH_ON_CUDA(PlaceGroups);
OCCATOR_FOR_EACH_ON_CUDA(PlaceRows);
OCCATOR_FOR_EACH_ON_CUDA(ListEntries);

}  // namespace occator::internal
