// What the kernels of the multifrontal factorization read. The host decides all of it in advance.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TABLES_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TABLES_H_

#include <cstdint>

#include "internal/base/integers.h"

namespace occator::internal::multifrontal {

// Fronts are cut into square tiles of this size. A front no higher than that is one tile.
inline constexpr int kTile = 64;
// The columns of a tile that are eliminated, fetched or handed on at a time.
inline constexpr int kStrip = 16;

// An offset into a share's workspace or, made by InFactor, into its part of the packed factor.
using Place = int64_t;
constexpr Place InFactor(int64_t offset) { return INT64_MIN + offset; }

// An update matrix is the lower triangle by columns, without gaps.
constexpr int64_t TriangleSize(int64_t size) { return size * (size + 1) / 2; }
constexpr int64_t TriangleIndex(int size, int row, int column) {
  return int64_t{column} * size - TriangleSize(column) + row;
}

// The rows of a front in blocks of kTile: first those of the pivots, then those below.
struct Tiling {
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

  int width;
  int height;
};

// M replaces L, and is computed from a copy of L11ᵀ. Each block of its rows is a matrix of its own,
// from the diagonal on, with the rows reversed. The diagonal has L's reciprocals.
// The stride is even, so that kernels can load entries in pairs.
constexpr int UpperStride(const Tiling& tiling) { return RoundUp(tiling.num_rows(0), 2); }
constexpr int64_t UpperOffset(const Tiling& tiling, int block) {
  return (int64_t{block} * tiling.width - TriangleSize(block - 1) * kTile) * UpperStride(tiling);
}

constexpr int64_t UpperSize(const Tiling& tiling) {
  const int last = tiling.num_pivot_blocks() - 1;
  return UpperOffset(tiling, last) + int64_t{tiling.num_rows(last)} * UpperStride(tiling);
}

// A front counts its finishing tasks. For each block of rows it also counts the tiles that are
// eliminated and then the strips of the diagonal one, the tiles that are packed, and whether the
// diagonal one is prepared.
constexpr int NumCounters(const Tiling& tiling) {
  return 1 + (tiling.is_one_tile() ? 0 : 2 * tiling.num_blocks() + tiling.num_pivot_blocks());
}

// The tasks that finish tiles of L11 or of the update matrix. The parent and the packing wait for
// all of them.
constexpr int NumFinishingTasks(const Tiling& tiling, bool has_update) {
  if (tiling.is_one_tile()) return 1;
  const int pivots = tiling.num_pivot_blocks();
  return static_cast<int>(1 + TriangleSize(pivots - 1) +
                          (has_update ? TriangleSize(tiling.num_blocks() - pivots) : 0));
}

// A supernode's front, as one wave sees it. A panel has one of these for each wave that adds to it.
struct Front {
  Tiling tiling;
  int first_column;
  int stride;
  // The offset of M in the packed factor.
  int64_t packed;
  // The pivot columns, first of L and then of M. Where the factor is stored in the precision of the
  // arithmetic, this is its place there.
  Place panel;
  Place update;
  // The copy of L11ᵀ.
  Place upper;
  // The panel that the previous wave finished, from this front's first row on. Its width is 0 in
  // the wave that assembles the front.
  Place earlier;
  int earlier_width;
  int earlier_stride;
  // The first of its counters.
  int counters;
  // 0 if no task waits for them.
  int num_finishing;
  // False while the front waits for earlier panels of its supernode.
  bool eliminate;
};

// Consecutive entries of A that land evenly spaced in one tile, as those of a block do.
struct alignas(8) EntryRun {
  static constexpr int kLongest = 9;

  // Where the first is among the share's values.
  int source;
  // Its column in the tile times kTile, plus its row.
  uint16_t position;
  uint8_t length;
  // 1 down a column, and kTile along a row.
  uint8_t step;
};

// Consecutive values of A, on their way to another share.
struct GatheredRun {
  int source;
  int target;
  int length;
};

// A rectangle of a child's update matrix that lands in one tile.
struct Contribution {
  // Its first entry, and the length of that entry's column from the diagonal down.
  Place first;
  int stride;
  // The child's counter of finishing tasks, and its final value: 0 if that is in an earlier wave.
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
  // A tile of M.
  kPack,
};

struct Task {
  TaskKind kind;
  int front;
  int block_row;
  int block_column;
  // What is assembled into the tile.
  IndexRange runs;
  IndexRange contributions;
};

// The tasks of one launch. Each follows all that it waits for.
struct Wave {
  int64_t first_task = 0;
  int num_tasks = 0;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TABLES_H_
