#include <algorithm>

#include "internal/device/launch.cuh"
#include "internal/iterative/block_inverse.h"
#include "internal/primitives/lanes.h"

namespace occator::internal {
namespace {

constexpr int kMaxThreads = kMaxInvertedBlockSize * kMaxInvertedBlockSize;

// A thread for each entry of a few blocks.
template <typename T>
__global__ void __launch_bounds__(kMaxThreads) InversionKernel(BlockInversion<T> inversion) {
  __shared__ double entries[kMaxThreads];
  LetNextKernelStart();
  WaitForPreviousKernel();
  const int size = inversion.block_size;
  const int area = size * size;
  const int r = threadIdx.x % area / size;
  const int c = threadIdx.x % size;
  const int64_t k =
      inversion.begin + int64_t{blockIdx.x} * (blockDim.x / area) + threadIdx.x / area;
  T* block = k < inversion.end ? inversion.Block(k) : nullptr;
  const double* shared = entries + threadIdx.x / area * area;

  double entry = block != nullptr ? block[max(r, c) * size + min(r, c)] : 1;
  for (int p = 0; p < size; ++p) {
    entries[threadIdx.x] = entry;
    __syncthreads();
    if (block != nullptr && r == p && c == p) inversion.CheckPivot(k, p, entry);
    entry = EliminatedEntry(shared, size, p, r, c);
    __syncthreads();
  }
  if (block != nullptr) block[r * size + c] = static_cast<T>(-entry);
}

}  // namespace

template <typename T>
void LaunchInversion(const CudaQueue& queue, const BlockInversion<T>& inversion) {
  const unsigned area = inversion.block_size * inversion.block_size;
  const unsigned together = std::max(1U, kBlockThreads / area);
  const unsigned count = inversion.end - inversion.begin;
  Launch(queue, {DivideUp(count, together), together * area, 0, /*overlap=*/true},
         InversionKernel<T>, inversion);
}

template void LaunchInversion(const CudaQueue&, const BlockInversion<float>&);
template void LaunchInversion(const CudaQueue&, const BlockInversion<double>&);

}  // namespace occator::internal
