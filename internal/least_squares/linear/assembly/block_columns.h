#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_BLOCK_COLUMNS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_BLOCK_COLUMNS_H_

#include <cstdint>

#include "internal/least_squares/problem/jacobian_layout.h"
#include "internal/primitives/key_sort.h"

namespace occator::internal {

// Packs the place of a block of the reduced matrix into a key that sorts by column, and then by
// row.
struct BlockKeys {
  static BlockKeys For(const JacobianLayout& layout) { return {BitsFor(layout.num_kept - 1)}; }

  OCCATOR_HOST_DEVICE uint64_t Of(int column, int row) const {
    return static_cast<uint64_t>(column) << bits | static_cast<uint64_t>(row);
  }
  OCCATOR_HOST_DEVICE int column(uint64_t key) const { return static_cast<int>(key >> bits); }
  OCCATOR_HOST_DEVICE int row(uint64_t key) const {
    return static_cast<int>(key & ((uint64_t{1} << bits) - 1));
  }

  int64_t bits;
};

// The blocks of the reduced matrix, in tables on the host. Its values are a lower triangle in CSC.
struct BlockColumns {
  int width(int64_t column) const { return column_offsets[column + 1] - column_offsets[column]; }
  int RowOf(int block) const { return block_keys.row(keys[block]); }
  int num_unknowns() const { return column_offsets[num_columns]; }
  int num_entries() const { return column_starts[num_unknowns()]; }

  int num_columns;
  // For each block column: its first unknown, and its first block, which is on the diagonal.
  const int* column_offsets;
  const int* column_blocks;
  const uint64_t* keys;
  BlockKeys block_keys;
  // For each unknown: its first value.
  const int* column_starts;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_BLOCK_COLUMNS_H_
