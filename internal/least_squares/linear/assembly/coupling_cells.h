// Lay out W of coupling.h as a CellMatrix: a cell for each run of entries, sorted by group.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COUPLING_CELLS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COUPLING_CELLS_H_

#include <cstdint>

#include "internal/least_squares/problem/jacobian_layout.h"
#include "internal/least_squares/problem/tables.h"

namespace occator::internal {

// For each entry: its group as its key if it starts a run, and else the number of groups.
struct KeyRuns {
  OCCATOR_HOST_DEVICE void operator()(int64_t entry) const {
    keys[entry] = entry_groups[entry] >= 0 ? entry_groups[entry] : num_groups;
    items[entry] = static_cast<int>(entry);
  }

  const int* entry_groups;
  uint64_t* keys;
  int* items;
  int64_t num_groups;
};

// For each run in the order of the groups: its column and its size. The sum is that of the sizes.
struct SizeCouplingCells : TallySums<1> {
  OCCATOR_HOST_DEVICE void operator()(int64_t cell, double* sums) const {
    const int entry = items[cell];
    int column = 0;
    for (int last = layout.num_kept - 1; column < last;) {
      const int middle = (column + last + 1) / 2;
      if (layout.column_entries[middle] <= entry) {
        column = middle;
      } else {
        last = middle - 1;
      }
    }
    const int size = layout.width(column) * layout.width(layout.num_kept + keys[cell]);
    cell_entries[cell] = entry;
    cells[cell].column = column;
    SetSize(offsets, cell, size);
    sums[0] += size;
  }

  JacobianLayout layout;
  const uint64_t* keys;
  const int* items;
  int* cell_entries;
  CellMatrix::Cell* cells;
  int* offsets;
};

// For each cell, and one more.
struct PlaceCouplingCells {
  OCCATOR_HOST_DEVICE void operator()(int64_t cell) const { cells[cell].values = offsets[cell]; }

  const int* offsets;
  CellMatrix::Cell* cells;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COUPLING_CELLS_H_
