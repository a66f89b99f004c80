#include "internal/device/launch.cuh"
#include "internal/least_squares/linear/assembly/coupling_cells.h"
#include "internal/least_squares/linear/assembly/pair_kernels.h"
#include "internal/least_squares/linear/column_kernels.h"
#include "internal/least_squares/linear/envelope_kernel.h"
#include "internal/least_squares/linear/product_sums.h"
#include "internal/least_squares/linear/teams.cuh"
#include "internal/least_squares/linear/vector_kernels.h"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {

#define OCCATOR_LINEAR_KERNELS_ON_CUDA(T)            \
  OCCATOR_TEAMS_ON_CUDA(GradientOfGroups<T>);        \
  OCCATOR_TEAMS_ON_CUDA(FactorizeGroups<T>);         \
  OCCATOR_TEAMS_ON_CUDA(SolveGroups<T>);             \
  OCCATOR_TEAMS_ON_CUDA(AddProductWithGroups<T>);    \
  OCCATOR_TEAMS_ON_CUDA(MultiplyByF<T>);             \
  OCCATOR_TEAMS_ON_CUDA(AddDiagonalBlocks<T>);       \
  OCCATOR_TEAMS_ON_CUDA(ComputeCoupling<T>);         \
  OCCATOR_FOR_EACH_ON_CUDA(DiagonalOfColumns<T>);    \
  OCCATOR_FOR_EACH_ON_CUDA(InvertDiagonalBlocks<T>); \
  OCCATOR_FOR_EACH_ON_CUDA(ScaleAndConvert<double, T>)

OCCATOR_LINEAR_KERNELS_ON_CUDA(double);
OCCATOR_LINEAR_KERNELS_ON_CUDA(float);
OCCATOR_FOR_EACH_ON_CUDA(ScaleAndConvert<float, double>);
OCCATOR_FOR_EACH_ON_CUDA(ApplyInverseBlocks);
OCCATOR_FOR_EACH_ON_CUDA(MultiplyByDiagonal);
OCCATOR_FOR_EACH_ON_CUDA(CombineVectors);
OCCATOR_REDUCE_ON_CUDA(InnerProducts);

OCCATOR_REDUCE_ON_CUDA(CountPieces);
OCCATOR_FOR_EACH_ON_CUDA(ListPieces);
OCCATOR_FOR_EACH_ON_CUDA(DescribeDiagonalBlocks);
OCCATOR_FOR_EACH_ON_CUDA(CountPairs);
OCCATOR_FOR_EACH_ON_CUDA(KeyPairs);
OCCATOR_FOR_EACH_ON_CUDA(GatherPairs);
OCCATOR_FOR_EACH_ON_CUDA(FindPairedBlocks);
OCCATOR_FOR_EACH_ON_CUDA(LocateBlocks);
OCCATOR_FOR_EACH_ON_CUDA(KeyRuns);
OCCATOR_REDUCE_ON_CUDA(SizeCouplingCells);
OCCATOR_FOR_EACH_ON_CUDA(PlaceCouplingCells);
OCCATOR_FOR_EACH_ON_CUDA(FindEnvelope);

}  // namespace occator::internal
