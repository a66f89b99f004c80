#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_BLOCK_COLUMNS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_BLOCK_COLUMNS_H_

#include <cstdint>

#include "internal/least_squares/linear/pair_kernels.h"

namespace occator::internal {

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

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_BLOCK_COLUMNS_H_
