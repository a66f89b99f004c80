// Products of sparse matrices with vectors, all in one device's memory.

#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_PRODUCTS_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_PRODUCTS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/device/queue.h"
#include "internal/primitives/row_index.h"

namespace occator::internal {

inline constexpr int kMaxBlockSize = 1024;

// y = A x, or y += A x.
template <typename T>
struct ProductVectors {
  const T* x;
  T* y;
  KernelFlag add;
};

template <typename T>
void LaunchProduct(const HostQueue& queue, const CsrTable<T>& a, const ProductVectors<T>& vectors);
template <typename T>
void LaunchProduct(const CudaQueue& queue, const CsrTable<T>& a, const ProductVectors<T>& vectors);

// With the blocks of a block diagonal D that is not null, the matrix is D A.
template <typename T>
void LaunchBlockProduct(const HostQueue& queue, const BlockTable<T>& a, const T* diagonal,
                        const ProductVectors<T>& vectors);
template <typename T>
void LaunchBlockProduct(const CudaQueue& queue, const BlockTable<T>& a, const T* diagonal,
                        const ProductVectors<T>& vectors);

template <typename T>
void Multiply(const Queue& queue, const CsrTable<T>& a, const ProductVectors<T>& vectors) {
  if (a.index.num_rows > 0) Dispatch(queue, [&](const auto& q) { LaunchProduct(q, a, vectors); });
}

template <typename T>
void Multiply(const Queue& queue, const BlockTable<T>& a, const T* diagonal,
              const ProductVectors<T>& vectors) {
  if (a.index.num_rows == 0) return;
  Dispatch(queue, [&](const auto& q) { LaunchBlockProduct(q, a, diagonal, vectors); });
}

// For each row of a block diagonal matrix.
template <typename T>
struct MultiplyDiagonal {
  const T* blocks;
  int block_size;
  ProductVectors<T> vectors;

  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    const T* entries = blocks + row * block_size;
    const T* x = vectors.x + (row - static_cast<int>(row) % block_size);
    T sum = vectors.add ? vectors.y[row] : 0;
    for (int c = 0; c < block_size; ++c) sum += entries[c] * x[c];
    vectors.y[row] = sum;
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_PRODUCTS_H_
