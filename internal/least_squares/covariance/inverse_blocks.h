#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_INVERSE_BLOCKS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_INVERSE_BLOCKS_H_

#include <cstdint>

#include "internal/device/for_each.h"

namespace occator::internal {

// The blocks of Z = S⁻¹ on the lower triangle of the pattern of S, on the solver's device. Each is
// whole, and stored by rows.
struct InverseBlocks {
  struct Block {
    int row;
    int values;
  };

  OCCATOR_HOST_DEVICE int width(int column) const {
    return column_offsets[column + 1] - column_offsets[column];
  }
  // Null if it is outside the pattern. row ≥ column.
  OCCATOR_HOST_DEVICE const double* Find(int row, int column) const {
    int first = column_blocks[column];
    for (int count = column_blocks[column + 1] - first; count > 1; count -= count / 2) {
      if (blocks[first + count / 2].row <= row) first += count / 2;
    }
    return blocks[first].row == row ? values + blocks[first].values : nullptr;
  }

  const int* column_offsets;
  // For each column, its first block. Its blocks are sorted by row.
  const int* column_blocks;
  const Block* blocks;
  double* values;
};

// Where a block is in a CSC matrix: its block column, and that column's rows above it.
struct PlaceInColumn {
  int column;
  int depth;
};

// For each block: copies it out of the lower triangle of a CSC matrix.
struct GatherInverseBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const PlaceInColumn place = places[index];
    const int height = z.width(z.blocks[index].row);
    const int width = z.width(place.column);
    const int* starts = column_starts + z.column_offsets[place.column];
    double* block = z.values + z.blocks[index].values;
    for (int j = 0; j < width; ++j) {
      for (int i = 0; i < height; ++i) {
        const int below = place.depth + i - j;
        block[i * width + j] = below >= 0 ? entries[starts[j] + below] : entries[starts[i] - below];
      }
    }
  }

  InverseBlocks z;
  const PlaceInColumn* places;
  const int* column_starts;
  const double* entries;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_INVERSE_BLOCKS_H_
