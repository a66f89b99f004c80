// Where the blocks of a Jacobian are stored, in tables on the solver's device.
//
// Its block columns are split as J = [F E]. No row reads two columns of E, so EᵀE is block diagonal
// and E can be eliminated. In bundle adjustment F is the cameras and E the points. With an empty E,
// what remains are the normal equations.
//
// The words, here and in linear/:
//   row, column  a residual block, and a parameter block that varies. Their scalars are residuals
//                and unknowns. The columns of F are "kept"
//   cell         the dense block of one row and one column, as in Ceres
//   group        the rows that read one column of E: a point's observations. Ceres says chunk
//   entry        a cell of F, in the list that is sorted by columns
//   run          the consecutive entries of one column that are in one group. Usually there is one
//
// The rows are sorted by their group, and those with no part in E come last. Cells are stored by
// rows: first those of F, row after row, and then those of E, so that each group's are one tall
// matrix.
//
// A rank's share of a problem has its own rows and its local columns, and every replicated column.
// Those are the first of F, in the same order on all ranks.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_JACOBIAN_LAYOUT_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_JACOBIAN_LAYOUT_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/problem/elimination.h"

namespace occator::internal {

// A block sparse matrix over the columns of F.
struct CellMatrix {
  struct Cell {
    // Where its values start.
    int values;
    int column;
  };

  // Row r has the cells from row_cells[r] up to row_cells[r + 1]. One more cell ends the values.
  const int* row_cells;
  const Cell* cells;
  int num_rows;
  int num_cells;
};

// A term AᵀB of a sum: where A and B start, and their number of rows.
struct ProductTerm {
  int left;
  int right;
  int depth;
};

// The sizes of a whole problem, over all its shares.
struct LayoutTotals {
  int64_t num_kept;
  int64_t num_groups;
  int64_t num_unknowns;
  int64_t num_reduced_unknowns;
  int64_t num_values;
  int64_t num_kept_cells;
  double num_pairs;
};

struct JacobianLayout {
  // The starts of a group's parts. One more group ends the last.
  struct Group {
    int first_residual;
    int first_cell;
    int first_value;
    int first_unknown;
    int diagonal_block;
  };
  // In `entry_groups`: a row with no part in E, and one of the same group as the entry before it.
  static constexpr int kNoGroup = -1;
  static constexpr int kSameGroup = -2;
  // In the last three tables: a constant block, and a row or a cell that reads only such blocks.
  static constexpr int kNotStored = -1;

  OCCATOR_HOST_DEVICE int width(int64_t column) const {
    return column_offsets[column + 1] - column_offsets[column];
  }

  // The `num_kept` columns of F come first, and then one for each group. For each: its first
  // unknown, and the place of its diagonal block, which for E is a packed triangle.
  const int* column_offsets;
  const int* diagonal_offsets;
  // The first residual of each row.
  const int* row_offsets;
  CellMatrix f;
  const Group* groups;

  // The cells of F by columns, each column's in the order of their rows. An entry's left operand is
  // its row's residuals, and its right one the cell.
  const int* column_entries;
  const ProductTerm* entries;
  // The group of each entry that starts a run, and else kSameGroup or kNoGroup.
  const int* entry_groups;

  // In the problem's own order: each block's first unknown, each row's first residual, and each
  // cell's first value.
  const int* block_starts;
  const int* row_starts;
  const int* cell_starts;

  int num_kept;
  int num_groups;
  int num_unknowns;
  int num_reduced_unknowns;
  int num_residuals;
  int num_grouped_residuals;
  int num_grouped_rows;
  int num_values;
  // Of the diagonal blocks of F, and of all.
  int num_kept_diagonal_values;
  int num_diagonal_values;
  int widest_kept;
  int widest_group;
  // The most cells of F in a row.
  int longest_row;
  // The number of residuals in every row, or 0 if they differ.
  int common_height;
  // The replicated columns, their unknowns, and the values of their diagonal blocks.
  int num_replicated;
  int num_replicated_unknowns;
  int num_replicated_diagonal_values;
  // The first unknown that this rank adds to a sum over all ranks' unknowns.
  int first_counted_unknown;
  // The pairs of rows within a group, each row with itself too.
  double num_pairs;
  LayoutTotals totals;
};

// The tables are in `arena`. The problem has at least one row. Collective for a share.
JacobianLayout LayOutJacobian(const DeviceProblem& problem, const EliminationRule& rule,
                              Arena& arena);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_JACOBIAN_LAYOUT_H_
