// A team of block_size² threads walks along a block row, each thread keeping to one place in the
// blocks. So the loads of values are contiguous, and nothing is exchanged until the row ends.

#include <algorithm>

#include "internal/device/launch.cuh"
#include "internal/primitives/lanes.cuh"
#include "internal/primitives/prefetch.cuh"
#include "internal/sparse/matrices/products.h"

namespace occator::internal {
namespace {

// The largest blocks whose team fits in a thread block.
constexpr int kMaxTeamBlockSize = 16;
// The blocks that a team loads before it uses the first of them.
constexpr int kBlocksInFlight = 8;
// Rows get more teams only while those average at least this many blocks each.
constexpr int kBlocksPerTeam = 4 * kBlocksInFlight;
// A row that would give its teams more blocks each than this is left to the whole thread block.
constexpr int kMaxBlocksPerTeam = 8 * kBlocksPerTeam;

template <typename T>
struct Product {
  BlockTable<T> a;
  const T* diagonal;
  ProductVectors<T> vectors;
};

// The sum over every `stride`-th of `count` blocks of one of their values times its element of x.
template <typename T>
__device__ T ThreadSum(const int* columns, const T* values, const T* x, int size, int count,
                       int stride) {
  T sum = 0;
  for (; count > 0; count -= kBlocksInFlight * stride) {
    int places[kBlocksInFlight];
    T factors[kBlocksInFlight];
#pragma unroll
    for (int u = 0; u < kBlocksInFlight; ++u) {
      places[u] = u * stride < count ? columns[u * stride] : 0;
    }
#pragma unroll
    for (int u = 0; u < kBlocksInFlight; ++u) {
      factors[u] = u * stride < count ? values[u * stride * size * size] : 0;
    }
#pragma unroll
    for (int u = 0; u < kBlocksInFlight; ++u) {
      sum += factors[u] * (u * stride < count ? x[places[u] * size] : 0);
    }
    columns += kBlocksInFlight * stride;
    values += kBlocksInFlight * stride * size * size;
  }
  return sum;
}

// The product for `num_rows` block rows, with `teams` teams on each. Rows longer than `longest`
// count as empty. Returns whether there is one.
template <typename T>
__device__ __forceinline__ bool MultiplyRows(const Product<T>& product, int size, int first_row,
                                             int num_rows, int teams, int longest, bool add) {
  // Rows of odd length put the threads that sum them in different banks.
  __shared__ T partial[kBlockThreads * 3 / 2];
  __shared__ T diagonal[kBlockThreads];
  __shared__ T sums[kBlockThreads];
  const int pitch = size | 1;
  const int area = size * size;
  const int thread = threadIdx.x;
  const int row = thread / area / teams;
  const int team = thread / area % teams;
  const int* offsets = product.a.index.offsets + first_row;
  const int begin = row < num_rows ? offsets[row] : 0;
  const int length = row < num_rows ? offsets[row + 1] - begin : 0;
  WaitForPreviousKernel();

  const bool writes = thread < num_rows * size;
  const bool scales = product.diagonal != nullptr;
  T* y = product.vectors.y + first_row * size + thread;
  const T old = writes && add ? *y : 0;
  const T scale =
      scales && thread < num_rows * area ? product.diagonal[int64_t{first_row} * area + thread] : 0;
  const int64_t first = int64_t{begin} + team;
  partial[thread / size * pitch + thread % size] = ThreadSum(
      product.a.index.columns + first, product.a.values + first * area + thread % area,
      product.vectors.x + thread % size, size, length > longest ? 0 : length - team, teams);
  if (scales) diagonal[thread] = scale;
  const bool has_long_row = __syncthreads_or(length > longest) != 0;

  T sum = 0;
  if (writes) {
    const T* parts = partial + (thread / size * teams * size + thread % size) * pitch;
    for (int other = 0; other < teams; ++other, parts += size * pitch) {
      for (int c = 0; c < size; ++c) sum += parts[c];
    }
  }
  if (scales) {
    sums[thread] = sum;
    __syncthreads();
    sum = 0;
    if (writes) {
      for (int c = 0; c < size; ++c) {
        sum += diagonal[thread * size + c] * sums[thread - thread % size + c];
      }
    }
  }
  if (writes) *y = old + sum;
  return has_long_row;
}

template <typename T>
__device__ __noinline__ void AddLongRows(Product<T> product, int first_row, int num_rows,
                                         int longest) {
  const int size = product.a.block_size;
  const int* offsets = product.a.index.offsets;
  for (int row = first_row; row < first_row + num_rows; ++row) {
    if (offsets[row + 1] - offsets[row] <= longest) continue;
    __syncthreads();
    MultiplyRows(product, size, row, 1, kBlockThreads / (size * size), INT_MAX, /*add=*/true);
  }
}

// A kSize of 0 takes the size and the number of teams from the arguments. Otherwise a row has one.
template <typename T, int kSize>
__global__ void __launch_bounds__(kBlockThreads)
    TeamKernel(Product<T> product, int any_teams, Prefetcher prefetcher) {
  LetNextKernelStart();
  const int size = kSize != 0 ? kSize : product.a.block_size;
  const int teams = kSize != 0 ? 1 : any_teams;
  const int rows_per_block = kBlockThreads / (size * size) / teams;
  const int first_row = blockIdx.x * rows_per_block;
  const int num_rows = min(rows_per_block, product.a.index.num_rows - first_row);
  const int longest = kMaxBlocksPerTeam * teams;
  // Smaller blocks are bound by their many loads of columns and x, and only lose by more work.
  if (size >= 3)
    prefetcher.Run(product.a.index, product.a.values, product.diagonal, first_row, num_rows);
  if (MultiplyRows(product, size, first_row, num_rows, teams, longest, product.vectors.add)) {
    AddLongRows(product, first_row, num_rows, longest);
  }
}

// For larger blocks: a thread block for each block row, and a warp for each row in it.
template <typename T>
__global__ void __launch_bounds__(kBlockThreads) WarpKernel(Product<T> product) {
  __shared__ T sums[kMaxBlockSize];
  LetNextKernelStart();
  WaitForPreviousKernel();
  const BlockTable<T>& a = product.a;
  const int64_t size = a.block_size;
  const int lane = threadIdx.x % kWarpSize;
  for (int r = threadIdx.x / kWarpSize; r < size; r += kBlockThreads / kWarpSize) {
    T sum = 0;
    for (int k = a.index.offsets[blockIdx.x]; k < a.index.offsets[blockIdx.x + 1]; ++k) {
      const T* values = a.values + (k * size + r) * size;
      const T* x = product.vectors.x + a.index.columns[k] * size;
      for (int c = lane; c < size; c += kWarpSize) sum += values[c] * x[c];
    }
    sum = SumOverLanes(sum, kWarpSize);
    if (lane == 0) sums[r] = sum;
  }
  __syncthreads();
  for (int r = threadIdx.x; r < size; r += kBlockThreads) {
    const int64_t row = blockIdx.x * size + r;
    T sum = sums[r];
    if (product.diagonal != nullptr) {
      sum = 0;
      for (int c = 0; c < size; ++c) sum += product.diagonal[row * size + c] * sums[c];
    }
    product.vectors.y[row] = product.vectors.add ? product.vectors.y[row] + sum : sum;
  }
}

template <typename T>
auto TeamKernelFor(int block_size, int teams) {
  switch (teams == 1 ? block_size : 0) {
    case 2:
      return TeamKernel<T, 2>;
    case 3:
      return TeamKernel<T, 3>;
    case 4:
      return TeamKernel<T, 4>;
    case 6:
      return TeamKernel<T, 6>;
    case 9:
      return TeamKernel<T, 9>;
    case 16:
      return TeamKernel<T, 16>;
    default:
      return TeamKernel<T, 0>;
  }
}

}  // namespace

template <typename T>
void LaunchBlockProduct(const CudaQueue& queue, const BlockTable<T>& a, const T* diagonal,
                        const ProductVectors<T>& vectors) {
  if (a.block_size == 1 && diagonal == nullptr) {
    return LaunchProduct(queue, CsrTable<T>{a.index, a.values}, vectors);
  }
  const Product<T> product = {a, diagonal, vectors};
  const unsigned num_rows = a.index.num_rows;
  if (a.block_size > kMaxTeamBlockSize) {
    return Launch(queue, {num_rows, kBlockThreads, 0, /*overlap=*/true}, WarpKernel<T>, product);
  }
  const int all_teams = kBlockThreads / (a.block_size * a.block_size);
  const int rows_per_block =
      all_teams / std::clamp<int>(a.index.num_entries / num_rows / kBlocksPerTeam, 1, all_teams);
  const int teams = all_teams / rows_per_block;
  Launch(queue, {DivideUp(num_rows, all_teams / teams), kBlockThreads, 0, /*overlap=*/true},
         TeamKernelFor<T>(a.block_size, teams), product, teams,
         Prefetcher(queue.device(), a.index, a.block_size * a.block_size * sizeof(T)));
}

template void LaunchBlockProduct(const CudaQueue&, const BlockTable<float>&, const float*,
                                 const ProductVectors<float>&);
template void LaunchBlockProduct(const CudaQueue&, const BlockTable<double>&, const double*,
                                 const ProductVectors<double>&);

}  // namespace occator::internal
