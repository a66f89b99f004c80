#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ENVELOPE_KERNEL_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ENVELOPE_KERNEL_H_

#include <cstdint>

#include "internal/least_squares/problem/jacobian_layout.h"
#include "internal/primitives/integer_atomics.h"

namespace occator::internal {

// Finds the envelope (the skyline) of the reduced matrix without forming it. It runs for each
// group, and then for each row that is in none. All the columns of F that one of those reads are
// coupled, so the envelope of each reaches back to the lowest of them.
struct FindEnvelope {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const bool grouped = index < layout.num_groups;
    const int* row = layout.f.row_cells + layout.num_grouped_rows;
    const int begin = grouped ? layout.groups[index].first_cell : row[index - layout.num_groups];
    const int end =
        grouped ? layout.groups[index + 1].first_cell : row[index - layout.num_groups + 1];
    int lowest = layout.num_kept;
    for (int cell = begin; cell < end; ++cell) {
      if (layout.f.cells[cell].column < lowest) lowest = layout.f.cells[cell].column;
    }
    for (int cell = begin; cell < end; ++cell) {
      const int column = layout.f.cells[cell].column;
      AtomicMax(&reach[column], layout.column_offsets[column + 1] - layout.column_offsets[lowest]);
    }
  }

  JacobianLayout layout;
  // For each column: the unknowns from the first that it is coupled with up to its own last.
  AtomicWord* reach;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ENVELOPE_KERNEL_H_
