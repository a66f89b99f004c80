// Finding the square blocks in a pattern, and copying a matrix into them.

#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_BLOCK_STRUCTURE_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_BLOCK_STRUCTURE_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/queue.h"
#include "internal/primitives/row_index.h"

namespace occator::internal {

inline constexpr int kMaxFoundBlockSize = 16;

// The block size that stores the matrix in the fewest bytes.
int MostCompactBlockSize(const Queue& queue, const RowIndex& index, int value_bytes);

// The largest block size whose blocks are mostly full, and small beside the matrix. It is a
// multiple of the largest whose blocks are all full.
int LargestDenseBlockSize(const Queue& queue, const RowIndex& index);

// Fails unless the size is in [1, largest] and divides both dimensions.
void CheckBlockSize(int block_size, int largest, int64_t num_rows, int64_t num_columns);

// Counts the entries in the block of a sampled entry, for each sample and block size.
struct CountBlockEntries {
  static constexpr int kSamples = 1024;

  RowIndex index;
  int* counts;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int size = static_cast<int>(k / kSamples) + 1;
    counts[k] = 0;
    if (index.num_rows % size != 0 || index.num_columns % size != 0) return;
    // Multiples of the golden ratio spread evenly, and keep step with no period in the pattern.
    const uint32_t fraction = static_cast<uint32_t>(k % kSamples) * 0x9e3779b9U;
    const auto entry = static_cast<int>(uint64_t{fraction} * index.num_entries >> 32);
    const int top = index.RowOf(entry) / size * size;
    const int left = index.columns[entry] / size * size;
    for (int row = top; row < top + size; ++row) {
      counts[k] += index.Seek(row, left + size) - index.Seek(row, left);
    }
  }
};

// For each value of the blocks at (rows[e], columns[e]). Without those arrays, they are those of
// the diagonal.
template <typename T>
struct ReadBlocks {
  CsrTable<T> matrix;
  int block_size;
  const int* rows;
  const int* columns;
  T* values;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int area = block_size * block_size;
    const auto block = static_cast<int>(k / area);
    const auto place = static_cast<int>(k % area);
    values[k] =
        matrix.At((rows != nullptr ? rows[block] : block) * block_size + place / block_size,
                  (rows != nullptr ? columns[block] : block) * block_size + place % block_size);
  }
};

// For each value of the diagonal blocks.
template <typename T>
struct ReadDiagonalBlocks {
  BlockTable<T> matrix;
  T* values;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int64_t area = int64_t{matrix.block_size} * matrix.block_size;
    const auto row = static_cast<int>(k / area);
    const int entry = matrix.index.Find(row, row);
    values[k] = entry == RowIndex::kAbsent ? 0 : matrix.values[entry * area + k % area];
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_BLOCK_STRUCTURE_H_
