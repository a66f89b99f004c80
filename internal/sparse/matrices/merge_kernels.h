#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_MERGE_KERNELS_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_MERGE_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/matrices/entry_merger.h"

namespace occator::internal {

// 1 at the first of each run of equal keys, leaving out the dropped ones, which sort last.
struct MarkRuns {
  const uint64_t* keys;
  uint64_t dropped;
  int* marks;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    marks[k] = keys[k] != dropped && (k == 0 || keys[k] != keys[k - 1]) ? 1 : 0;
  }
};

// For k up to and including `count`, given the running sum of the marks.
struct WriteRuns {
  const uint64_t* keys;
  const int* runs_so_far;
  int count;
  uint64_t dropped;
  int column_bits;
  int* rows;
  int* columns;
  int* first;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const uint64_t key = k < count ? keys[k] : dropped;
    if (k > 0 && key == keys[k - 1]) return;
    const int entry = k > 0 ? runs_so_far[k - 1] : 0;
    first[entry] = static_cast<int>(k);
    if (key == dropped) return;
    rows[entry] = static_cast<int>(key >> column_bits);
    columns[entry] = static_cast<int>(key & ((uint64_t{1} << column_bits) - 1));
  }
};

struct FindRowStarts {
  const int* rows;
  int num_entries;
  int* offsets;

  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    offsets[row] = LowerBound(rows, 0, num_entries, static_cast<int>(row));
  }
};

struct PutReindexed {
  RowIndex index;
  Reindexing how;
  PositionWriter writer;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const auto entry = static_cast<int>(k);
    const int row = index.RowOf(entry);
    const int column = index.columns[entry];
    const bool is_both = how.copies == Reindexing::kBoth;
    if ((how.keep == Triangle::kLower && column > row) ||
        (how.keep == Triangle::kUpper && column < row)) {
      writer.Drop(k);
      if (is_both) writer.Drop(k + index.num_entries);
      return;
    }
    const int i = Renumber(row);
    const int j = Renumber(column);
    if (how.copies != Reindexing::kTransposed) writer.Put(k, i, j, entry);
    if (how.copies != Reindexing::kStraight) {
      writer.Put(is_both ? k + index.num_entries : k, j, i, entry);
    }
  }

  OCCATOR_HOST_DEVICE int Renumber(int old) const {
    const int block = old / how.block_size;
    return how.rank != nullptr ? how.rank[block] : block;
  }
};

// to[k] = from[places[k]].
template <typename From, typename To>
struct Pick {
  const From* from;
  const int* places;
  To* to;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const { to[k] = static_cast<To>(from[places[k]]); }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_MERGE_KERNELS_H_
