// How the supernodal factor stores L. The words of this folder:
//   panel   a supernode, or a run of the columns of a wide one
//   front   the rows of a panel: its pivots, and those below. A position counts within them
//   block   8 rows of a panel, stored by columns. The blocks of a panel follow each other
//   chunk   consecutive blocks of a panel, which one thread works on at a time
//
// Blocks are the form into which a matrix product would pack its operands, so none is ever copied,
// and a solve reads L as one stream. A block ends with the column of its last diagonal entry. It
// has zeros above the diagonal and below the front, and the diagonal holds reciprocals.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_H_

#include <algorithm>
#include <cstdint>

#include "internal/base/integers.h"

namespace occator::internal::supernodal {

inline constexpr int kBlockRows = 8;
// Three blocks of this width stay in the L1 cache, and a chunk in the L2 cache.
inline constexpr int kMaxWidth = 96;
inline constexpr int kChunkRows = 2 * kMaxWidth;

struct Panel {
  int row(int position) const {
    return position < width ? first_column + position : below[position - width];
  }
  int padded_height() const { return RoundUp(height, kBlockRows); }
  // The first position of the first block that has a row below the pivots.
  int first_full_block() const { return width & -kBlockRows; }

  // Where the block that starts at a position is, from the start of the panel.
  int64_t BlockOffset(int position) const {
    const int triangle = std::min(position, first_full_block());
    return triangle * (triangle + kBlockRows) / 2 + int64_t{position - triangle} * width;
  }
  // The same for the entry of any position in the first column. Those of the other columns follow
  // kBlockRows apart.
  int64_t RowOffset(int position) const {
    return BlockOffset(position & -kBlockRows) + (position & (kBlockRows - 1));
  }
  int64_t num_values() const { return BlockOffset(padded_height()); }

  // The first chunk has all the pivots. If there are more it is short, since they wait for it.
  int ChunkOf(int position) const {
    return position < first_chunk_rows ? 0 : 1 + (position - first_chunk_rows) / chunk_rows;
  }
  int num_chunks() const { return ChunkOf(height - 1) + 1; }
  int chunk_begin(int chunk) const { return chunk == 0 ? 0 : chunk_end(chunk - 1); }
  int chunk_end(int chunk) const { return std::min(height, first_chunk_rows + chunk * chunk_rows); }

  // Forward, a solve keeps an entry for each position from first_full_block() to padded_height().
  // Backward, it keeps the sums of each chunk after the first, from here on.
  int BackwardWork(int chunk) const { return (chunk - 1) * RoundUp(width, kBlockRows); }
  int work_size() const {
    return std::max(padded_height() - first_full_block(), BackwardWork(num_chunks()));
  }

  // Its place in the factor's values.
  int64_t values;
  // Its place in a solve's work vector.
  int64_t work;
  // The rows below the pivots, ascending.
  const int* below;
  int first_column;
  int width;
  int height;
  int parent;
  // The numbers of its first chunk and of that chunk's task, among those of all panels.
  int first_chunk;
  int first_task;
  // Multiples of kBlockRows, up to kChunkRows.
  int16_t first_chunk_rows;
  int16_t chunk_rows;
};

// The shape of a chunk while one thread sums it, by columns. It has a spare row and a spare column,
// which take the terms of a product that belong to other chunks.
struct ChunkSums {
  int spare_row() const { return RoundUp(rows, kBlockRows) + kBlockRows; }
  int spare_column() const { return RoundUp(width, kBlockRows); }
  int stride() const { return spare_row() + kBlockRows; }
  int size() const { return stride() * (spare_column() + 1); }

  int rows;
  int width;
};

// The positions [begin, end) of an earlier panel are pivots of the panel that it updates.
struct Update {
  int panel;
  int begin;
  int end;
};

// Consecutive values of A's pattern that are next to each other in a panel, down a column or along
// a row. A matrix of blocks has far fewer of these than entries.
struct EntryRun {
  // Only a panel's first and last chunk can have fewer rows, so a run is in two chunks at most.
  static constexpr int kMaxLength = 3 * kBlockRows;

  struct Shape {
    uint8_t length : 7;
    bool is_along_row : 1;
  };
  // Within the chunk in which it starts.
  struct Place {
    int end_row() const { return row + (shape.is_along_row ? 1 : shape.length); }

    uint8_t row;
    uint8_t column;
    Shape shape;
  };

  // The index of its first value.
  int source;
  union {
    // While the plan is being made.
    int row_of_factor;
    Place place;
  };
};

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_H_
