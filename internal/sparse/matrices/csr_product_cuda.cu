#include "internal/device/launch.cuh"
#include "internal/primitives/lanes.cuh"
#include "internal/sparse/matrices/products.h"

namespace occator::internal {
namespace {

// A row that would keep its lanes busy for more loads than this is left to the whole block.
constexpr int kMaxLoadsPerLane = 16 * kLoadsPerLane;

// One lane's part of a row: every `lanes`-th of its `length` entries from `begin`.
template <typename T>
__device__ T LaneSum(const CsrTable<T>& a, const T* x, int begin, int length, int lanes) {
  T sum = 0;
  for (unsigned first = threadIdx.x & (lanes - 1); first < length; first += kLoadsPerLane * lanes) {
    int columns[kLoadsPerLane];
    T values[kLoadsPerLane];
#pragma unroll
    for (int u = 0; u < kLoadsPerLane; ++u) {
      const unsigned k = first + u * lanes;
      columns[u] = k < length ? a.index.columns[begin + k] : -1;
      values[u] = k < length ? a.Value(begin + k) : 0;
    }
#pragma unroll
    for (int u = 0; u < kLoadsPerLane; ++u) sum += values[u] * (columns[u] < 0 ? 0 : x[columns[u]]);
  }
  return sum;
}

template <typename T>
__global__ void __launch_bounds__(kBlockThreads)
    ProductKernel(CsrTable<T> a, ProductVectors<T> vectors, int lane_bits) {
  LetNextKernelStart();
  const int lanes = 1 << lane_bits;
  const int first_row = blockIdx.x * (kBlockThreads >> lane_bits);
  const int num_rows = min(kBlockThreads >> lane_bits, a.index.num_rows - first_row);
  const int* offsets = a.index.offsets + first_row;
  const int own = threadIdx.x >> lane_bits;
  const int begin = own < num_rows ? offsets[own] : 0;
  const int length = own < num_rows ? offsets[own + 1] - begin : 0;
  const int longest = kMaxLoadsPerLane * lanes;
  WaitForPreviousKernel();

  T* y = vectors.y + first_row;
  const T sum =
      SumOverLanes(LaneSum(a, vectors.x, begin, length > longest ? 0 : length, lanes), lanes);
  if (own < num_rows && (threadIdx.x & (lanes - 1)) == 0) y[own] = vectors.add ? y[own] + sum : sum;

  if (__syncthreads_or(length > longest) == 0) return;
  for (int row = 0; row < num_rows; ++row) {
    const int entries = offsets[row + 1] - offsets[row];
    if (entries <= longest) continue;
    const T total =
        SumOverLanes(LaneSum(a, vectors.x, offsets[row], entries, kBlockThreads), kBlockThreads);
    if (threadIdx.x == 0) y[row] += total;
  }
}

}  // namespace

template <typename T>
void LaunchProduct(const CudaQueue& queue, const CsrTable<T>& a, const ProductVectors<T>& vectors) {
  const int lanes = LanesForRow(DivideUp(int64_t{a.index.num_entries}, a.index.num_rows));
  const auto blocks =
      static_cast<unsigned>(DivideUp(int64_t{a.index.num_rows}, kBlockThreads / lanes));
  Launch(queue, {blocks, kBlockThreads, 0, /*overlap=*/true}, ProductKernel<T>, a, vectors,
         __builtin_ctz(lanes));
}

template void LaunchProduct(const CudaQueue&, const CsrTable<float>&, const ProductVectors<float>&);
template void LaunchProduct(const CudaQueue&, const CsrTable<double>&,
                            const ProductVectors<double>&);

}  // namespace occator::internal
