#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_ENTRY_MERGER_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_ENTRY_MERGER_H_

#include <cstdint>

#include "internal/device/array.h"
#include "internal/device/for_each.h"
#include "internal/primitives/key_sort.h"
#include "internal/primitives/row_index.h"
#include "occator/views.h"

namespace occator::internal {

// Which items fell on each entry of an index: items[first[e]] to items[first[e + 1] - 1].
struct EntryMap {
  // The row of each entry.
  Array<int> rows;
  Array<int> first;
  Array<int> items;
};

struct MergedEntries {
  OwnedRowIndex index;
  EntryMap map;
};

// How a kernel gives an EntryMerger its positions.
struct PositionWriter {
  OCCATOR_HOST_DEVICE void Put(int64_t k, int row, int column, int item) const {
    keys[k] = static_cast<uint64_t>(row) << column_bits | static_cast<uint64_t>(column);
    items[k] = item;
  }
  OCCATOR_HOST_DEVICE void Drop(int64_t k) const { Put(k, num_rows, 0, 0); }

  uint64_t* keys;
  int* items;
  int num_rows;
  int column_bits;
};

// Turns positions in any order, with repeats, into compressed rows. The items of one position stay
// in the order of their k.
class EntryMerger {
 public:
  EntryMerger(const Queue& queue, int num_rows, int num_columns, int64_t count);

  // Every k in [0, count) must be put or dropped before Merge.
  PositionWriter writer();
  // Waits for the queue.
  MergedEntries Merge() &&;

 private:
  Queue queue_;
  int num_rows_;
  int num_columns_;
  KeySort sort_;
};

// How to make one pattern from another, in this order.
struct Reindexing {
  enum Copies { kStraight, kTransposed, kBoth };

  // Drops the entries outside a triangle.
  Triangle keep = Triangle::kAsGiven;
  // Divides the indices.
  int block_size = 1;
  // Unless null, the new number of each row and column, on the device.
  const int* rank = nullptr;
  Copies copies = kStraight;
};

// The items are the entries of `index`.
MergedEntries Reindex(const Queue& queue, const RowIndex& index, const Reindexing& how);

// An index whose entries take their values from those of another.
struct SharingIndex {
  OwnedRowIndex index;
  Array<int> sources;
};

// For a reindexing that brings no two entries together.
SharingIndex ReindexSharingValues(const Queue& queue, const RowIndex& index, const Reindexing& how);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_ENTRY_MERGER_H_
