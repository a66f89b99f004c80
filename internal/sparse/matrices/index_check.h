#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_INDEX_CHECK_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_INDEX_CHECK_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/faults.h"
#include "occator/views.h"

namespace occator::internal {

// A caller's CSR arrays on the queue's device as a RowIndex. Fails unless they are one.
RowIndex CheckRowIndex(const Queue& queue, int64_t num_rows, int64_t num_columns,
                       Span<const int> offsets, Span<const int> columns);

struct FindBadOffset {
  RowIndex index;
  AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    const int offset = index.offsets[row];
    if ((row == 0 ? offset != 0 : offset < index.offsets[row - 1]) ||
        (row == index.num_rows && offset != index.num_entries)) {
      AtomicMin(fault, row);
    }
  }
};

struct FindBadColumn {
  RowIndex index;
  AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const auto entry = static_cast<int>(k);
    const int column = index.columns[entry];
    const bool descends = entry > 0 && column <= index.columns[entry - 1];
    if (column < 0 || column >= index.num_columns ||
        (descends && index.offsets[index.RowOf(entry)] != entry)) {
      AtomicMin(fault, entry);
    }
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_INDEX_CHECK_H_
