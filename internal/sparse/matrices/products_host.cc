#include <algorithm>
#include <array>
#include <numeric>

#include "internal/base/parallel.h"
#include "internal/sparse/matrices/products.h"

namespace occator::internal {
namespace {

// The rows that hold about 32,768 values.
int64_t Grain(const RowIndex& index, int block_size) {
  const int64_t values_per_row =
      (index.num_entries / index.num_rows + 1) * int64_t{block_size} * block_size;
  return std::max<int64_t>(1, (1 << 15) / values_per_row);
}

template <typename T>
void AddBlockProduct(const T* block, int size, const T* x, T* y) {
  for (int r = 0; r < size; ++r, block += size) {
    y[r] += std::inner_product(block, block + size, x, T{0});
  }
}

}  // namespace

template <typename T>
void LaunchProduct(const HostQueue& queue, const CsrTable<T>& a, const ProductVectors<T>& vectors) {
  queue.Run([=, threads = queue.num_threads()] {
    ParallelFor(threads, a.index.num_rows, Grain(a.index, 1), [&](int64_t row) {
      T sum = 0;
      for (int entry = a.index.offsets[row]; entry < a.index.offsets[row + 1]; ++entry) {
        sum += a.Value(entry) * vectors.x[a.index.columns[entry]];
      }
      vectors.y[row] = vectors.add ? vectors.y[row] + sum : sum;
    });
  });
}

template <typename T>
void LaunchBlockProduct(const HostQueue& queue, const BlockTable<T>& a, const T* diagonal,
                        const ProductVectors<T>& vectors) {
  queue.Run([=, threads = queue.num_threads()] {
    const int size = a.block_size;
    const int64_t area = int64_t{size} * size;
    ParallelFor(threads, a.index.num_rows, Grain(a.index, size), [&](int64_t row) {
      T* y = vectors.y + row * size;
      if (!vectors.add) std::fill_n(y, size, T{0});
      std::array<T, kMaxBlockSize> unscaled;
      T* sums = diagonal != nullptr ? unscaled.data() : y;
      if (diagonal != nullptr) std::fill_n(sums, size, T{0});
      for (int entry = a.index.offsets[row]; entry < a.index.offsets[row + 1]; ++entry) {
        AddBlockProduct(a.values + entry * area, size, vectors.x + a.index.columns[entry] * size,
                        sums);
      }
      if (diagonal != nullptr) AddBlockProduct(diagonal + row * area, size, sums, y);
    });
  });
}

template void LaunchProduct(const HostQueue&, const CsrTable<float>&, const ProductVectors<float>&);
template void LaunchProduct(const HostQueue&, const CsrTable<double>&,
                            const ProductVectors<double>&);
template void LaunchBlockProduct(const HostQueue&, const BlockTable<float>&, const float*,
                                 const ProductVectors<float>&);
template void LaunchBlockProduct(const HostQueue&, const BlockTable<double>&, const double*,
                                 const ProductVectors<double>&);

}  // namespace occator::internal
