#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_PROBLEM_BLOCKS_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_PROBLEM_BLOCKS_H_

#include <vector>

#include "ceres/problem.h"
#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

// A Jacobian's blocks, on the host. A row is a residual block, a column is a parameter block, and a
// cell is where one depends on the other.
struct RowPattern {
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

// A ceres::Problem as flat tables. Constant and unused parameter blocks are not columns of the
// Jacobian, and residual blocks with only constant arguments are not rows.
struct ProblemBlocks {
  static constexpr int kNotAColumn = -1;

  struct Parameter {
    double* values;
    const ceres::Manifold* manifold;
    int size;
    int tangent_size;
    // Columns are numbered in the order of their first use, so that no result depends on addresses.
    int column;
    bool constant;
    bool bounded;
  };
  struct Residual {
    const ceres::CostFunction* cost;
    const ceres::LossFunction* loss;
  };

  Span<const int> ArgumentsOf(int residual) const {
    const int first = argument_offsets[residual];
    return {arguments.data() + first, argument_offsets[residual + 1] - first};
  }

  Buffer<Parameter> parameters;
  Buffer<Residual> residuals;
  // Indices into `parameters`.
  Buffer<int> argument_offsets;
  Buffer<int> arguments;

  RowPattern pattern;
  // Indices into `residuals` and `parameters`.
  Buffer<int> row_residuals;
  std::vector<int> fixed_residuals;
  std::vector<int> column_parameters;
  // Those of the fixed blocks too.
  int num_residuals = 0;
  bool has_bounds = false;
};

// Fails with kInvalidInput if a parameter is not finite, its bounds cannot be met, or a
// residual block lists a variable twice. Unless it `heeds_bounds`, there are none.
ProblemBlocks ReadProblem(const ceres::Problem& problem, int num_threads, bool heeds_bounds = true);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_PROBLEM_BLOCKS_H_
