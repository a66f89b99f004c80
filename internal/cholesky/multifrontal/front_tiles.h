#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_TILES_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_TILES_H_

#include <cstdint>

#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/multifrontal/tile_worker.h"

namespace occator::internal::multifrontal {

OCCATOR_ON_WORKER int Least(int a, int b) { return a < b ? a : b; }

// Where the tiles and the counters of one front are, in the memory of its share.
template <typename Real>
struct FrontTiles {
  OCCATOR_ON_WORKER const FrontShape& shape() const { return front.shape; }
  OCCATOR_ON_WORKER bool IsPivotBlock(int block) const {
    return block < shape().num_pivot_blocks();
  }
  // Whether a block of rows has pivots of the panel of an earlier block of columns.
  OCCATOR_ON_WORKER bool IsInPanel(int block_row, int block_column) const {
    return block_row < shape().panel_end(block_column);
  }
  OCCATOR_ON_WORKER bool StartsPanel(int block) const {
    return block == shape().panel_begin(block);
  }
  // Whether M is stored in float, while the arithmetic is in double.
  OCCATOR_ON_WORKER bool RoundsFactor() const { return sizeof(Real) > 4 && data.rounds_factor; }

  // The counters. NumCounters says what each counts.
  OCCATOR_ON_WORKER int* Finished() const { return data.counters + front.counters; }
  OCCATOR_ON_WORKER int* Eliminated(int block) const { return Finished() + 1 + block; }
  OCCATOR_ON_WORKER int* Prepared(int block) const {
    return Eliminated(shape().num_blocks() + block);
  }
  OCCATOR_ON_WORKER int* Measured(int block) const {
    return Prepared(shape().num_pivot_blocks() + block);
  }
  OCCATOR_ON_WORKER int* Inverted(int block_row, int block_column) const {
    return Measured(shape().num_pivot_blocks() +
                    shape().panel(block_column) * shape().num_blocks() + block_row);
  }

  // Consecutive tiles of one panel, in one block of rows.
  OCCATOR_ON_WORKER Rectangle<Real> Panel(int block_row, int first_block, int end_block) const {
    const int64_t offset = shape().BlockOffset(front.stride, first_block);
    return {data.At(front.panel) + offset + shape().first_row(block_row),
            shape().BlockStride(front.stride, first_block), shape().num_rows(block_row),
            NumColumns(first_block, end_block)};
  }
  OCCATOR_ON_WORKER Rectangle<Real> PanelTile(int block_row, int block_column) const {
    return Panel(block_row, block_column, block_column + 1);
  }
  // One block of rows, in the panel of Front::earlier that starts with `first_block`.
  OCCATOR_ON_WORKER Rectangle<Real> EarlierPanel(int block_row, int first_block) const {
    const FrontShape& earlier = front.earlier_shape;
    const int64_t offset = earlier.BlockOffset(front.earlier_stride, first_block);
    return {data.At(front.earlier) + offset + shape().first_row(block_row),
            earlier.BlockStride(front.earlier_stride, first_block), shape().num_rows(block_row),
            Least(earlier.panel_blocks * kTile, earlier.width - first_block * kTile)};
  }
  // Consecutive tiles of the copy of L11ᵀ, in one block of rows.
  OCCATOR_ON_WORKER Rectangle<Real> Upper(int block_row, int first_block, int end_block) const {
    const int stride = UpperStride(shape());
    const int offset = (first_block - block_row) * kTile * stride;
    return {data.At(front.upper) + UpperOffset(shape(), block_row) + offset, stride,
            shape().num_rows(block_row), NumColumns(first_block, end_block)};
  }
  // Rows of one block of columns of M, in the factor's own type, with the columns reversed.
  template <typename T>
  OCCATOR_ON_WORKER Rectangle<T> Inverse(int first_row, int rows, int block_column) const {
    const int64_t offset = front.inverse + shape().BlockOffset(front.stride, block_column);
    return Rectangle<T>{static_cast<T*>(data.factor) + offset + first_row,
                        shape().BlockStride(front.stride, block_column), rows,
                        shape().num_rows(block_column)}
        .Reversed();
  }

  // Tile (i, j) of the pivot columns or of the update matrix, for Add and StoreSums.
  OCCATOR_ON_WORKER ScatteredBlock<Real> Block(int i, int j, bool reversed = false) const {
    ScatteredBlock<Real> tile = {nullptr,
                                 0,
                                 !IsPivotBlock(j),
                                 i == j,
                                 FirstBits(shape().num_rows(i)),
                                 FirstBits(shape().num_rows(j))};
    if (IsPivotBlock(j)) {
      const Rectangle<Real> part = reversed ? PanelTile(i, j).Reversed() : PanelTile(i, j);
      tile.data = part.data;
      tile.stride = part.stride;
    } else {
      const int size = shape().height - shape().width;
      const int row = shape().first_row(i) - shape().width;
      const int column = shape().first_row(j) - shape().width;
      tile.data = data.At(front.update) + TriangleIndex(size, row, column);
      tile.stride = size - column;
    }
    return tile;
  }

  OCCATOR_ON_WORKER int NumColumns(int first_block, int end_block) const {
    return Least(end_block * kTile, shape().width) - first_block * kTile;
  }

  const ShareData<Real>& data;
  const Front& front;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_TILES_H_
