#include "internal/device/launch.cuh"
#include "internal/least_squares/linear/assembly/coupling_cells.h"
#include "internal/least_squares/linear/assembly/pair_kernels.h"
#include "internal/least_squares/linear/column_kernels.h"
#include "internal/least_squares/linear/envelope_kernel.h"
#include "internal/least_squares/linear/product_sums.h"
#include "internal/least_squares/linear/vector_kernels.h"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {
namespace {

constexpr int kTeamThreads = 256;

struct WarpTeam {
  __device__ int size() const { return lanes; }
  __device__ int lane() const { return threadIdx.x & (lanes - 1); }
  __device__ double Sum(double value) const {
    const unsigned mask = (kWholeWarp >> (kWarpSize - lanes)) << (threadIdx.x % kWarpSize - lane());
    for (int offset = lanes / 2; offset > 0; offset /= 2)
      value += __shfl_xor_sync(mask, value, offset);
    return value;
  }

  int lanes;
};

template <typename Body>
__global__ void __launch_bounds__(kTeamThreads)
    TeamKernel(int64_t count, int log_lanes, Body body) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  const int64_t index = (int64_t{blockIdx.x} * kTeamThreads + threadIdx.x) >> log_lanes;
  if (index < count) body(index, WarpTeam{1 << log_lanes});
}

}  // namespace

template <typename Body>
void LaunchTeams(const CudaQueue& queue, int64_t count, int lanes, const Body& body) {
  const auto blocks = static_cast<unsigned>(DivideUp(count * lanes, kTeamThreads));
  Launch(queue, {blocks, kTeamThreads, 0, /*overlap=*/true}, TeamKernel<Body>, count,
         __builtin_ctz(lanes), body);
}

#define OCCATOR_TEAMS_ON_CUDA(...) \
  template void LaunchTeams(const CudaQueue&, int64_t, int, const __VA_ARGS__&)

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
