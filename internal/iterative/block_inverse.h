#ifndef OCCATOR_INTERNAL_ITERATIVE_BLOCK_INVERSE_H_
#define OCCATOR_INTERNAL_ITERATIVE_BLOCK_INVERSE_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/queue.h"
#include "internal/sparse/faults.h"

namespace occator::internal {

inline constexpr int kMaxInvertedBlockSize = 32;

// Inverts symmetric blocks in place, reading their lower triangles. Block k, for k in
// [begin, end), is the places[k]-th of `values`, or the k-th if there are no places. A pivot that
// is not positive is reported as k * block_size + its row.
template <typename T>
struct BlockInversion {
  OCCATOR_HOST_DEVICE T* Block(int k) const {
    return values + int64_t{places != nullptr ? places[k] : k} * block_size * block_size;
  }
  OCCATOR_HOST_DEVICE void CheckPivot(int k, int row, double pivot) const {
    if (!(pivot > 0 && IsFinite(pivot) && IsFinite(static_cast<T>(1 / pivot)))) {
      AtomicMin(fault, int64_t{k} * block_size + row);
    }
  }

  T* values;
  int block_size;
  const int* places;
  int begin;
  int end;
  AtomicWord* fault;
};

// Entry (r, c) after the symmetric Gauss-Jordan step on pivot p. Its pivots are those of
// Cholesky's method, and the steps on all of them leave minus the inverse.
OCCATOR_HOST_DEVICE inline double EliminatedEntry(const double* block, int size, int p, int r,
                                                  int c) {
  const double reciprocal = 1 / block[p * size + p];
  if (r == p) return c == p ? -reciprocal : block[p * size + c] * reciprocal;
  if (c == p) return block[p * size + r] * reciprocal;
  // The same order on both sides of the diagonal keeps the block exactly symmetric.
  const int low = r < c ? r : c;
  return block[r * size + c] - block[p * size + low] * reciprocal * block[p * size + r + c - low];
}

template <typename T>
void LaunchInversion(const HostQueue& queue, const BlockInversion<T>& inversion);
template <typename T>
void LaunchInversion(const CudaQueue& queue, const BlockInversion<T>& inversion);

template <typename T>
void InvertBlocks(const Queue& queue, const BlockInversion<T>& inversion) {
  if (inversion.begin == inversion.end) return;
  Dispatch(queue, [&](const auto& q) { LaunchInversion(q, inversion); });
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_BLOCK_INVERSE_H_
