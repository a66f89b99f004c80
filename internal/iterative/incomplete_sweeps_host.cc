#include <numeric>

#include "internal/base/parallel.h"
#include "internal/iterative/incomplete_sweeps.h"

namespace occator::internal {
namespace {

// As in the CUDA kernel, a kSize of 0 is the factor's, and 1 spares scalars the divisions.
template <int kSize, typename T>
void SweepChunkRows(const IncompleteSweeps<T>& sweeps, const SweepChunk& chunk, const T* x, T* z) {
  const int size = kSize != 0 ? kSize : sweeps.factor.block_size;
  for (int i = chunk.first_row; i < chunk.first_row + chunk.num_rows; ++i) {
    const SweepRow<T> row(sweeps.factor, size, i, chunk.is_backward);
    T sum = 0;
    for (int block = 0; block < row.num_blocks; ++block) {
      const T* values = row.Values(block);
      sum = std::inner_product(values, values + size, sweeps.work + row.Source(block), sum);
    }
    if (chunk.is_backward) {
      z[row.original] = sweeps.work[row.target] = -sum;
    } else {
      sweeps.work[row.target] = x[row.original] - sum;
    }
  }
}

}  // namespace

template <typename T>
void LaunchSweeps(const HostQueue& queue, const IncompleteSweeps<T>& sweeps, const T* x, T* z) {
  constexpr int kGrain = 16;
  const auto sweep = sweeps.factor.block_size == 1 ? SweepChunkRows<1, T> : SweepChunkRows<0, T>;
  queue.Run([=, threads = queue.num_threads()] {
    for (int step = 0; step < sweeps.num_steps; ++step) {
      const int first = sweeps.step_starts[step];
      ParallelFor(threads, sweeps.step_starts[step + 1] - first, kGrain,
                  [&](int64_t k) { sweep(sweeps, sweeps.chunks[first + k], x, z); });
    }
  });
}

template void LaunchSweeps(const HostQueue&, const IncompleteSweeps<float>&, const float*, float*);
template void LaunchSweeps(const HostQueue&, const IncompleteSweeps<double>&, const double*,
                           double*);

}  // namespace occator::internal
