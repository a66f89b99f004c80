// Where the blocks of a Jacobian are stored.
//
// Its columns are split as J = [F E]. No residual block involves two blocks of E, so EᵀE is block
// diagonal and E can be eliminated. With an empty E, what remains are the normal equations.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_JACOBIAN_LAYOUT_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_JACOBIAN_LAYOUT_H_

#include <cstdint>
#include <exception>
#include <vector>

#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

// Thrown for a problem that overflows the 32-bit offsets of the tables.
class TooLarge : public std::exception {
 public:
  const char* what() const noexcept override {
    return "the Jacobian or its products have more than 2^31 entries";
  }
};

// The number as an int, or TooLarge.
int CheckedInt(int64_t number);

// Replaces each size by the sum of those before it. The last element becomes the total.
void SizesToOffsets(Buffer<int>& sizes);

// A Jacobian's blocks in the problem's own order. A row is a residual block, a column is a
// parameter block, and a cell is where one depends on the other.
struct BlockPattern {
  int num_rows() const { return static_cast<int>(heights.size()); }
  int num_columns() const { return static_cast<int>(widths.size()); }
  Span<const int> ColumnsOf(int64_t row) const {
    return {cell_columns.data() + row_cells[row], row_cells[row + 1] - row_cells[row]};
  }

  Buffer<int> heights;
  Buffer<int> widths;
  // Row r has the cells from row_cells[r] up to row_cells[r + 1].
  Buffer<int> row_cells;
  Buffer<int> cell_columns;
};

// A block sparse matrix over the columns of F. Its cells are dense, by rows, and follow each other.
struct CellMatrix {
  int num_rows() const { return static_cast<int>(row_cells.size()) - 1; }
  int height(int row) const { return row_offsets[row + 1] - row_offsets[row]; }
  int num_values() const { return cell_values.back(); }

  // These three end with the totals.
  Buffer<int> row_offsets;
  Buffer<int> row_cells;
  Buffer<int> cell_values;
  Buffer<int> cell_columns;
  // Whether each row's cells are in the order of their columns.
  bool sorted = false;

  // The same cells by columns, each column's in the order of their rows.
  struct Entry {
    int row;
    int values;
  };
  std::vector<int> column_entries;
  Buffer<Entry> entries;
};

struct JacobianLayout {
  // The numbers of values in consecutive rows.
  struct Extent {
    int64_t total() const { return residuals + f + e; }
    int64_t residuals;
    int64_t f;
    int64_t e;
  };

  Extent Between(int begin, int end) const {
    return {f.row_offsets[end] - f.row_offsets[begin],
            f.cell_values[f.row_cells[end]] - f.cell_values[f.row_cells[begin]],
            e_values[end] - e_values[begin]};
  }
  int num_rows() const { return f.num_rows(); }
  int num_columns() const { return static_cast<int>(column_order.size()); }
  int num_eliminated() const { return num_columns() - num_kept; }
  int width(int column) const { return column_offsets[column + 1] - column_offsets[column]; }
  int num_residuals() const { return f.row_offsets.back(); }
  int num_unknowns() const { return column_offsets.back(); }
  int num_reduced_unknowns() const { return column_offsets[num_kept]; }
  int64_t num_values() const { return int64_t{f.num_values()} + e_values.back(); }

  // The pattern's index of each row and column. The `num_kept` columns of F come first.
  Buffer<int> row_order;
  Buffer<int> column_order;
  int num_kept = 0;
  // For each column, its first unknown, and its block's place in a block diagonal matrix.
  Buffer<int> column_offsets;
  Buffer<int> diagonal_offsets;

  // A row's cells keep the pattern's order.
  CellMatrix f;
  // The e-th block of E has the rows from group_rows[e] up to group_rows[e + 1], so its cells
  // form one tall dense matrix. The rows with no part in E come last.
  std::vector<int> group_rows;
  // Where each row's cell of E starts, and then their total size.
  Buffer<int> e_values;
};

// `eliminated` flags the columns of E, which must be independent.
JacobianLayout LayOutJacobian(const BlockPattern& pattern, const std::vector<char>& eliminated,
                              int num_threads);

// The cells of EᵀF. Its rows are the blocks of E.
CellMatrix LayOutCoupling(const JacobianLayout& layout, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_JACOBIAN_LAYOUT_H_
