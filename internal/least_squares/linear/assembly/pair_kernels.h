// List the products that make up the lower triangle of MᵀM, for a block sparse M: one for each pair
// of cells in a row of M. A pair's key is its block of MᵀM, by column and then by row.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/linear/assembly/block_columns.h"
#include "internal/least_squares/linear/product_kernels.h"
#include "internal/least_squares/problem/tables.h"

namespace occator::internal {

// Consecutive rows of M. A cell pairs with those before it in its row, and with itself if
// `with_squares` is 1.
struct PairedRows {
  // From the first of the rows on.
  const int* row_cells;
  const CellMatrix::Cell* cells;
  int first_cell;
  int with_squares;
};

// For each row: the pairs of each of its cells.
struct CountPairs {
  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    const int first = rows.row_cells[row];
    for (int cell = first; cell < rows.row_cells[row + 1]; ++cell) {
      SetSize(cell_pairs, cell - rows.first_cell, cell - first + rows.with_squares);
    }
  }

  PairedRows rows;
  int* cell_pairs;
};

// For each cell: the key and the term of each of its pairs. A term's offsets count from
// `first_value`.
struct KeyPairs {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const CellMatrix::Cell* cell = rows.cells + rows.first_cell + index;
    const int depth = (cell[1].values - cell->values) /
                      (column_offsets[cell->column + 1] - column_offsets[cell->column]);
    const CellMatrix::Cell* other = cell - 1 + rows.with_squares;
    for (int pair = cell_pairs[index]; pair < cell_pairs[index + 1]; ++pair, --other) {
      const CellMatrix::Cell left = other->column < cell->column ? *other : *cell;
      const CellMatrix::Cell right = other->column < cell->column ? *cell : *other;
      keys[pair] = block_keys.Of(left.column, right.column);
      items[pair] = pair;
      terms[pair] = {left.values - first_value, right.values - first_value, depth};
    }
  }

  PairedRows rows;
  const int* cell_pairs;
  const int* column_offsets;
  BlockKeys block_keys;
  uint64_t* keys;
  int* items;
  ProductTerm* terms;
  int first_value;
};

// For each sorted pair: its term, and whether it is the first of its block.
struct GatherPairs {
  OCCATOR_HOST_DEVICE void operator()(int64_t pair) const {
    sorted[pair] = terms[items[pair]];
    SetSize(blocks_before, pair, pair == 0 || keys[pair] != keys[pair - 1] ? 1 : 0);
  }

  const uint64_t* keys;
  const int* items;
  const ProductTerm* terms;
  ProductTerm* sorted;
  int* blocks_before;
};

// For each sorted pair: if it is the first of its block, records the start and the key of that
// block.
struct FindPairedBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t pair) const {
    const int block = blocks_before[pair];
    if (pair + 1 == num_pairs) starts[blocks_before[pair + 1]] = static_cast<int>(num_pairs);
    if (blocks_before[pair + 1] == block) return;
    starts[block] = static_cast<int>(pair);
    block_keys[block] = keys[pair];
  }

  const uint64_t* keys;
  const int* blocks_before;
  int* starts;
  uint64_t* block_keys;
  int64_t num_pairs;
};

// The blocks of a lower triangular CSC matrix over the columns of F.
struct BlockDirectory {
  // Sorted, each with the place of its first value.
  const uint64_t* keys;
  const int* offsets;
  int64_t num_blocks;
  const int* column_starts;
};

// For each of some blocks: where it is in that matrix.
struct LocateBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    const uint64_t key = keys[block];
    int64_t low = 0;
    for (int64_t high = directory.num_blocks - 1; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (directory.keys[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const int column = block_keys.column(key);
    const int row = block_keys.row(key);
    const int* starts = directory.column_starts + column_offsets[column];
    blocks[block] = {directory.offsets[low], starts[1] - starts[0],
                     column_offsets[column + 1] - column_offsets[column],
                     column_offsets[row + 1] - column_offsets[row],
                     row == column ? ProductBlock::kTriangle : ProductBlock::kTrapezoid};
  }

  const uint64_t* keys;
  BlockKeys block_keys;
  BlockDirectory directory;
  const int* column_offsets;
  ProductBlock* blocks;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_KERNELS_H_
