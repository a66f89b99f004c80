// What the kernels of the multifrontal factorization read. The host decides all of it in advance.
//
// A supernode's front is the dense matrix [F11 F21ᵀ; F21 F22] of its pivots and the rows below
// them. It is assembled from entries of A and from the update matrices (contribution blocks) of its
// children. Elimination turns F11 and F21 into L11 and L21, and F22 into its own update matrix.
// Inversion then overwrites L11 and L21 with M, as in FactorLayout.
//
// The words of this folder:
//   share   one device's part of the factor
//   panel   consecutive columns of a wide supernode, which are inverted by themselves. The plan
//           joins those that follow each other on one share: see FrontLayout
//   node    a supernode before it was cut into panels
//   task    the work on one tile, for one thread block or CPU thread
//   round   a step of the memory plan: the nodes at one depth of the tree, or a batch of them
//   launch  consecutive rounds that run as one kernel, in which tasks wait through counters

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TABLES_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TABLES_H_

#include <cstdint>

#include "internal/analysis/stored_columns.h"
#include "internal/base/integers.h"

namespace occator::internal::multifrontal {

// Fronts are cut into square tiles of this size. A front no higher than that is one tile.
inline constexpr int kTile = 64;
// Only a front of one tile has no need of its block of M as a place for L.
static_assert(kTile == kMostPackedRows);
// The columns of a tile that are eliminated, loaded or published to other tasks at a time.
inline constexpr int kStrip = 16;
// The most rows of a small front, which a single warp can take.
inline constexpr int kSmallFront = 56;
inline constexpr int kSmallFrontsInTask = 4;
// Longer lists of contributions are summed this many at a time, with compensation.
inline constexpr int kAddendsAtOnce = 16;

// An offset into a share's workspace or, made by InFactor, into its part of the partitioned
// inverse.
using Location = int64_t;
constexpr Location InFactor(int64_t offset) { return INT64_MIN + offset; }

constexpr uint64_t FirstBits(int count) { return ~uint64_t{0} >> (64 - count); }

// An update matrix is the lower triangle by columns, without gaps.
constexpr int64_t TriangleSize(int64_t size) { return size * (size + 1) / 2; }
constexpr int64_t TriangleIndex(int size, int row, int column) {
  return int64_t{column} * size - TriangleSize(column) + row;
}

// How the rows of a front are cut into blocks of kTile: first the pivots, then the rows below. Tile
// (i, j) has the rows of block i and the columns of block j.
//
// The pivot blocks make up panels of `panel_blocks` each, and fewer in the last. A panel is stored
// from its own first row down, right after the one before it.
struct FrontShape {
  FrontShape() = default;
  constexpr FrontShape(int pivots, int rows, int blocks_in_panel)
      : width(pivots),
        height(rows),
        panel_blocks(blocks_in_panel),
        panel_reciprocal((1U << 31) / blocks_in_panel + 1) {}

  constexpr bool is_one_tile() const { return height <= kTile; }
  constexpr int num_pivot_blocks() const { return DivideUp(width, kTile); }
  constexpr int num_blocks() const { return num_pivot_blocks() + DivideUp(height - width, kTile); }
  constexpr int first_row(int block) const {
    const int below = block - num_pivot_blocks();
    return below < 0 ? block * kTile : width + below * kTile;
  }
  constexpr int num_rows(int block) const {
    const int left = (block < num_pivot_blocks() ? width : height) - first_row(block);
    return left < kTile ? left : kTile;
  }

  // These take a pivot block, and return its panel and the range of that panel's blocks.
  constexpr int panel(int block) const {
    return static_cast<int>(static_cast<uint32_t>(block) * uint64_t{panel_reciprocal} >> 31);
  }
  constexpr int panel_begin(int block) const { return panel(block) * panel_blocks; }
  constexpr int panel_end(int block) const {
    const int end = panel_begin(block) + panel_blocks;
    return end < num_pivot_blocks() ? end : num_pivot_blocks();
  }
  constexpr int num_panels() const { return panel(num_pivot_blocks() - 1) + 1; }

  // Given the stride of the first panel: that of a pivot block, and where row 0 of its first column
  // would be.
  constexpr int BlockStride(int stride, int block) const {
    return stride - panel_begin(block) * kTile;
  }
  constexpr int64_t BlockOffset(int stride, int block) const {
    const int first = panel_begin(block) * kTile;
    return int64_t{block * kTile} * (stride - first) +
           int64_t{first} * ((first + panel_blocks * kTile) / 2 - 1);
  }
  constexpr int64_t StoredSize(int stride) const {
    if (is_one_tile()) return PackedColumnOffset(stride, width - 1) + stride;
    const int last = num_pivot_blocks() - 1;
    return BlockOffset(stride, last) + panel_begin(last) * kTile +
           int64_t{num_rows(last)} * BlockStride(stride, last);
  }

  int width;
  int height;
  int panel_blocks;
  // Spares the kernel a division.
  uint32_t panel_reciprocal;
};

// Inversion overwrites a panel's L11 while it still needs it, so elimination also stores a copy of
// that L11ᵀ, the "upper" factor. Each block of rows of the copy is a matrix of its own, from the
// diagonal tile to the end of the panel, with its rows reversed. The diagonal holds the reciprocals
// of L's. The stride is even, so that kernels can load entries in pairs.
constexpr int UpperStride(const FrontShape& shape) { return RoundUp(shape.num_rows(0), 2); }
constexpr int64_t UpperOffset(const FrontShape& shape, int block) {
  const int first = shape.panel_begin(block);
  const int left = shape.width - first * kTile;
  const int columns = left < shape.panel_blocks * kTile ? left : shape.panel_blocks * kTile;
  const int before = block - first;
  return (int64_t{first} * (shape.panel_blocks + 1) * (kTile / 2) +
          int64_t{before} * (columns - (before - 1) * (kTile / 2))) *
         UpperStride(shape);
}

constexpr int64_t UpperSize(const FrontShape& shape) {
  const int last = shape.num_pivot_blocks() - 1;
  return UpperOffset(shape, last) + int64_t{shape.num_rows(last)} * UpperStride(shape);
}

// The norms that the GrowthMeter keeps of a front of several tiles. They follow the copy of
// L11ᵀ, in arrays with one entry for each pivot.
constexpr int64_t NormsSize(const FrontShape& shape) {
  return int64_t{4 + shape.num_blocks()} * shape.width;
}

// Tasks wait for each other through the counters of their front, which are:
//   Finished        the finishing tasks that are done
// and, unless the front is one tile, for each block of rows:
//   Eliminated      its finished tiles of L, and then the finished strips of its diagonal tile
//   Inverted        for each panel: its finished tiles of M
//   Prepared        for a pivot block: 1 once its diagonal tile lacks only the last product
//   Measured        for a pivot block: its tiles of M that the GrowthMeter has added up
constexpr int NumCounters(const FrontShape& shape) {
  if (shape.is_one_tile()) return 1;
  return 1 + (1 + shape.num_panels()) * shape.num_blocks() + 2 * shape.num_pivot_blocks();
}

// The tasks that finish tiles of L11 or of the update matrix. The parent and the inversion wait for
// all of them.
constexpr int NumFinishingTasks(const FrontShape& shape, bool has_update) {
  if (shape.is_one_tile()) return 1;
  const int pivots = shape.num_pivot_blocks();
  return static_cast<int>(1 + TriangleSize(pivots - 1) +
                          (has_update ? TriangleSize(shape.num_blocks() - pivots) : 0));
}

// A supernode's front, as one launch sees it. Where a node has several supernodes, each has one of
// these for each launch that updates it.
struct Front {
  FrontShape shape;
  int first_column;
  int stride;
  // The offset of M in the partitioned inverse.
  int64_t inverse;
  // The pivot columns, first of L and then of M. Where the factor is stored in the precision of the
  // arithmetic, this is its place there.
  Location panel;
  Location update;
  // The copy of L11ᵀ.
  Location upper;
  // The pivot columns of the node's supernode that the previous launch finished, from this front's
  // first row on. Their product is subtracted now. Their width is 0 in the launch that assembles
  // the front.
  Location earlier;
  FrontShape earlier_shape;
  int earlier_stride;
  // The index of its first counter.
  int counters;
  // NumFinishingTasks, or 0 if no task waits for them.
  int num_finishing;
  // If false, only add the earlier panels' updates; do not factorize yet.
  bool eliminate;
};

// Consecutive entries of A that land evenly spaced in one tile, as those of a block do.
struct alignas(8) EntryRun {
  static constexpr int kLongest = 9;

  // The index of the first entry among the share's values of A.
  int source;
  // Its column in the tile times kTile, plus its row.
  uint16_t position;
  uint8_t length;
  // 1 down a column, and kTile along a row.
  uint8_t step;
};

// Consecutive values of A that are copied from `source` to `target` in the message for another
// share.
struct GatheredRun {
  int source;
  int target;
  int length;
};

// A rectangle of a child's update matrix that lands in one tile.
struct Contribution {
  // Its first entry, and the length of that entry's column from the diagonal down.
  Location first;
  int stride;
  // The block is ready once the child's Finished counter reaches `count`, which is 0 if the child
  // ended in an earlier launch.
  int counter;
  int count;
  // The rows and columns of the tile in which it lands, a bit for each.
  uint64_t rows;
  uint64_t columns;
};

struct IndexRange {
  int begin;
  int end;
};

enum class TaskKind : int {
  // All of a front of one tile.
  kWholeFront,
  // A tile of L or of the update matrix.
  kEliminate,
  // A kEliminate task that first sums the products of its own tile and of the next in its row,
  // which
  // share an operand. It goes on as the task of that next tile, whose kind is kSecondOfPair.
  kFirstOfPair,
  kSecondOfPair,
  // A tile of M.
  kInvert,
  // Several kWholeFront tasks of small fronts, one for each warp of a block. They lie
  // after the tasks of all launches, and `runs` is their range.
  kSmallFronts,
  // Sums some of a tile's contributions into a new one. Its empty `runs` lie at that one's index.
  kPartialSum,
};

struct alignas(16) Task {
  constexpr Task SecondOfPair() const {
    return {TaskKind::kSecondOfPair, front, block_row, block_column + 1, next_runs,
            next_contributions,      {},    {}};
  }

  TaskKind kind;
  int front;
  int block_row;
  int block_column;
  // What is assembled into the tile.
  IndexRange runs;
  IndexRange contributions;
  // The same for the second tile of a pair.
  IndexRange next_runs;
  IndexRange next_contributions;
};

// The tasks of one launch, in an order in which each comes after all that it waits for.
struct TaskRange {
  int64_t first = 0;
  int count = 0;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TABLES_H_
