// Compressed rows in a device's memory, as kernels read them.

#ifndef OCCATOR_INTERNAL_PRIMITIVES_ROW_INDEX_H_
#define OCCATOR_INTERNAL_PRIMITIVES_ROW_INDEX_H_

#include <cstdint>

#include "internal/device/array.h"
#include "internal/device/for_each.h"

namespace occator::internal {

// The first place in [begin, end) of an ascending array that holds at least `value`, or `end`.
template <typename Element>
OCCATOR_HOST_DEVICE int LowerBound(const Element* array, int begin, int end, Element value) {
  while (begin < end) {
    const int middle = begin + (end - begin) / 2;
    if (array[middle] < value) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

// The columns of a row ascend without repeats.
struct RowIndex {
  static constexpr int kAbsent = -1;

  OCCATOR_HOST_DEVICE int RowOf(int entry) const {
    return LowerBound(offsets, 0, num_rows, entry + 1) - 1;
  }
  // The row's first entry that is not left of the column.
  OCCATOR_HOST_DEVICE int Seek(int row, int column) const {
    return LowerBound(columns, offsets[row], offsets[row + 1], column);
  }
  OCCATOR_HOST_DEVICE int Find(int row, int column) const {
    const int entry = Seek(row, column);
    return entry < offsets[row + 1] && columns[entry] == column ? entry : kAbsent;
  }

  int num_rows = 0;
  int num_columns = 0;
  int num_entries = 0;
  const int* offsets = nullptr;
  const int* columns = nullptr;
};

struct OwnedRowIndex {
  RowIndex view() const {
    return {num_rows, num_columns, static_cast<int>(columns.size()), offsets.data(),
            columns.data()};
  }

  int num_rows = 0;
  int num_columns = 0;
  Array<int> offsets;
  Array<int> columns;
};

template <typename T>
struct CsrTable {
  OCCATOR_HOST_DEVICE T Value(int entry) const {
    return values[sources != nullptr ? sources[entry] : entry];
  }
  OCCATOR_HOST_DEVICE T At(int row, int column) const {
    const int entry = index.Find(row, column);
    return entry == RowIndex::kAbsent ? 0 : Value(entry);
  }

  RowIndex index;
  const T* values = nullptr;
  // Unless null, where each entry's value is: a transpose shares its matrix's values.
  const int* sources = nullptr;
};

// Entry k of the index is the square block at values[k * block_size²], stored by rows.
template <typename T>
struct BlockTable {
  RowIndex index;
  int block_size = 1;
  const T* values = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_ROW_INDEX_H_
