#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/accuracy/refinement_kernels.h"
#include "internal/device/launch.cuh"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {

// `lanes` consecutive threads share one row and column.
template <typename Body>
__global__ void RowProductsKernel(Body body, int lanes) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  const int64_t index = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> (__ffs(lanes) - 1);
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  const bool is_inside = index < int64_t{body.a.num_rows} * body.num_columns;
  const auto row = static_cast<int>(index / body.num_columns);
  const auto column = static_cast<int>(index - int64_t{row} * body.num_columns);
  CompensatedSum product;
  if (is_inside) product = SumRowTerms(body, row, column, lane, lanes);
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    product.Merge({__shfl_xor_sync(kWholeWarp, product.sum, distance),
                   __shfl_xor_sync(kWholeWarp, product.lost, distance),
                   __shfl_xor_sync(kWholeWarp, product.magnitude, distance)});
  }
  if (is_inside && lane == 0) body.Finish(row, column, product);
}

template <typename Body>
void LaunchRowProducts(const CudaQueue& queue, const Body& body) {
  constexpr int kThreads = 256;
  // The threads of several columns read a row together already.
  int lanes = body.a.lanes;
  while (lanes > 1 && lanes * body.num_columns > kWarpSize) lanes /= 2;
  const int64_t threads = int64_t{body.a.num_rows} * body.num_columns * lanes;
  const auto blocks = static_cast<unsigned>(DivideUp(threads, kThreads));
  Launch(queue, {blocks, kThreads, 0, /*overlap=*/true}, RowProductsKernel<Body>, body, lanes);
}

template void LaunchRowProducts(const CudaQueue&, const Residual<float>&);
template void LaunchRowProducts(const CudaQueue&, const Residual<double>&);
template void LaunchRowProducts(const CudaQueue&, const MakeTests<float>&);
template void LaunchRowProducts(const CudaQueue&, const MakeTests<double>&);
template void LaunchRowProducts(const CudaQueue&, const MeasureTests<float>&);
template void LaunchRowProducts(const CudaQueue&, const MeasureTests<double>&);

OCCATOR_FOR_EACH_ON_CUDA(AssignDense<float>);
OCCATOR_FOR_EACH_ON_CUDA(AssignDense<double>);
OCCATOR_FOR_EACH_ON_CUDA(ScaleProbe<float>);
OCCATOR_FOR_EACH_ON_CUDA(ScaleProbe<double>);
OCCATOR_FOR_EACH_ON_CUDA(MakeTestSolutions<float>);
OCCATOR_FOR_EACH_ON_CUDA(MakeTestSolutions<double>);
OCCATOR_FOR_EACH_ON_CUDA(FindColumnMaxima<float>);
OCCATOR_FOR_EACH_ON_CUDA(FindColumnMaxima<double>);
OCCATOR_FOR_EACH_ON_CUDA(FindColumnScales);
OCCATOR_FOR_EACH_ON_CUDA(ConvertColumns<float, double>);
OCCATOR_FOR_EACH_ON_CUDA(ConvertColumns<double, float>);
OCCATOR_REDUCE_ON_CUDA(MeasureForwardProbe<float>);
OCCATOR_REDUCE_ON_CUDA(MeasureForwardProbe<double>);
OCCATOR_REDUCE_ON_CUDA(MeasureProbe<float>);
OCCATOR_REDUCE_ON_CUDA(MeasureProbe<double>);

}  // namespace occator::internal
