// The kernel of ColumnAssembly. It sums a block column in strips that are a few vectors wide.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COLUMN_STRIP_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COLUMN_STRIP_H_

#include <vector>

#include "internal/device/array.h"
#include "internal/least_squares/linear/assembly/block_columns.h"
#include "internal/least_squares/linear/assembly/partner_lists.h"
#include "internal/least_squares/linear/coupling.h"

namespace occator::internal {

// Some of the layout's entries, all in one column.
struct ColumnRange {
  int column;
  int first;
  int end;
};

template <typename T>
struct StripOperands {
  BlockColumns matrix;
  Coupling<T> coupling;
  // The cells of W that are partners.
  const T* w;
  PartnerLists in_rows;
  PartnerLists in_groups;
  int widest_group;
};

// For one thread.
struct alignas(64) StripWorkspace {
  // The rows of the strip that belong to a block.
  struct Slot {
    int first;
    int count;
  };

  // For each block row.
  std::vector<Slot> slots;
  Array<double> values;
};

// Adds the products of the entries with their partners to `column`, the values of that block
// column.
template <typename T>
void AddColumnProducts(const StripOperands<T>& operands, const ColumnRange& entries,
                       StripWorkspace& workspace, T* column);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COLUMN_STRIP_H_
