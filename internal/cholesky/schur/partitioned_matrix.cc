#include "internal/cholesky/schur/partitioned_matrix.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/analysis/symbolic_analysis.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"

namespace occator::internal {

PartitionedMatrix::PartitionedMatrix(const LowerPattern& pattern, const double* lower,
                                     Span<const int> keep)
    : position(pattern.num_rows(), 0) {
  const auto num_kept = static_cast<int>(keep.size());
  for (int k = 0; k < num_kept; ++k) {
    Require(position[keep[k]] == 0, "row ", keep[k], " is in the rows to keep twice");
    position[keep[k]] = ~k;
  }
  for (int row = 0; row < pattern.num_rows(); ++row) {
    if (position[row] < 0) continue;
    position[row] = num_eliminated();
    eliminated.push_back(row);
    const double diagonal = lower[pattern.offsets[row]];
    scales.push_back(std::isnormal(diagonal) ? std::ldexp(1.0, -std::ilogb(diagonal) / 2) : 1);
  }

  std::vector<int> coupling_rows;
  std::vector<std::pair<int, double>> coupling;
  for (int column = 0; column < pattern.num_rows(); ++column) {
    const int j = position[column];
    for (int entry = pattern.offsets[column]; entry < pattern.offsets[column + 1]; ++entry) {
      const int i = position[pattern.rows[entry]];
      if (i >= 0 && j >= 0) {
        a11.rows.push_back(i);
        // An entry far above the diagonal's shows that A11 is indefinite, and must not overflow.
        constexpr double kLargest = 1e30;
        a11_values.push_back(std::clamp(lower[entry] * scales[i] * scales[j], -kLargest, kLargest));
      } else if (i < 0 && j < 0) {
        a22.push_back({~i, ~j, lower[entry]});
      } else {
        coupling_rows.push_back(~std::min(i, j));
        coupling.emplace_back(std::max(i, j), lower[entry] * scales[std::max(i, j)]);
      }
    }
    if (j >= 0) a11.offsets.push_back(static_cast<int>(a11.rows.size()));
  }

  const Grouping by_row(coupling_rows, num_kept);
  for (int row = 0; row < num_kept; ++row) {
    if (by_row[row].empty()) continue;
    for (const int entry : by_row[row]) {
      a21_columns.push_back(coupling[entry].first);
      a21_values.push_back(coupling[entry].second);
    }
    coupled.push_back(row);
    a21_offsets.push_back(static_cast<int>(a21_columns.size()));
  }
}

SparseCholeskyOptions PartitionedMatrix::Restrict(SparseCholeskyOptions options) const {
  CheckSymbolicOptions(
      {options.ordering, options.workload, options.permutation, options.block_sizes},
      static_cast<int>(position.size()));
  for (const int row : std::exchange(options.permutation, {})) {
    if (position[row] >= 0) options.permutation.push_back(position[row]);
  }
  auto first = position.begin();
  for (const int size : std::exchange(options.block_sizes, {})) {
    const auto count = std::count_if(first, first + size, [](int row) { return row >= 0; });
    if (count > 0) options.block_sizes.push_back(static_cast<int>(count));
    first += size;
  }
  return options;
}

}  // namespace occator::internal
