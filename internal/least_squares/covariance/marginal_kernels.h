// The kernels that only marginal covariances need: those of each column with itself.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_MARGINAL_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_MARGINAL_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "internal/least_squares/covariance/pair_kernels.h"

namespace occator::internal {

// Where the square block of a column starts, given its diagonal offset and its first unknown. The
// diagonal blocks of E are packed triangles, and n² = 2 · n(n + 1)/2 − n.
OCCATOR_HOST_DEVICE inline int64_t MarginalOffset(const JacobianLayout& layout,
                                                  int64_t diagonal_offset, int unknown) {
  if (unknown <= layout.num_reduced_unknowns) return diagonal_offset;
  return 2 * diagonal_offset - layout.num_kept_diagonal_values -
         (unknown - layout.num_reduced_unknowns);
}

// For each column: its pair with itself, and its number at its first unknown.
struct ListMarginals {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const auto column = static_cast<int>(index);
    const int unknown = layout.column_offsets[column];
    pairs[column] = {column, column,
                     MarginalOffset(layout, layout.diagonal_offsets[column], unknown)};
    unknown_columns[unknown] = column;
  }

  JacobianLayout layout;
  ColumnPair* pairs;
  int* unknown_columns;
};

// For each column: finds the largest variance times the squared norm of its unknown's column, as
// maxima[0]. A variance that is not positive and finite counts as infinite.
struct MeasureInflation {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int n = layout.width(column);
    const double* block = values + pairs[column].values;
    const double* norms = squared_norms + layout.column_offsets[column];
    double largest = 0;
    for (int j = 0; j < n; ++j) {
      const double inflation = block[j * n + j] * (column < num_scaled_columns ? norms[j] : 1);
      if (!(inflation > 0)) largest = HUGE_VAL;
      if (inflation > largest) largest = inflation;
    }
    AtomicMax(&tally->maxima[0], OrderedBits(largest));
  }

  JacobianLayout layout;
  const ColumnPair* pairs;
  const double* values;
  // Those of the columns from `num_scaled_columns` on are taken to be 1.
  const double* squared_norms;
  int64_t num_scaled_columns;
  Tally* tally;
};

// For each row of each block of one parameter array: writes it as Problem::ComputeCovariances
// promises.
struct StoreMarginals {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t block = index / size;
    const auto i = static_cast<int>(index % size);
    const HeldMask mask = held != nullptr ? held[block] : 0;
    const int start = block_starts[block];
    double* row = out + index * size;
    for (int j = 0; j < size; ++j) row[j] = 0;
    if ((mask & kConstantBlock) != 0) return;
    const double* plus =
        plus_jacobians != nullptr ? plus_jacobians + block * size * tangent_size : nullptr;
    const int width = tangent_size - CountBits(mask);
    if (start == JacobianLayout::kNotStored) {
      if (plus != nullptr ? width > 0 : VariableCoordinate(mask, i) >= 0) row[i] = HUGE_VAL;
      return;
    }
    const double* x = values + pairs[unknown_columns[start]].values;
    const auto at = [&](int k, int l) {
      const int p = VariableCoordinate(mask, k);
      const int q = VariableCoordinate(mask, l);
      return p < 0 || q < 0 ? 0 : x[p * width + q];
    };
    for (int j = 0; j < size; ++j) {
      if (plus == nullptr) {
        row[j] = at(i, j);
        continue;
      }
      // Entries (i, j) and (j, i) get the same bits.
      const double* left = plus + (i < j ? i : j) * tangent_size;
      const double* right = plus + (i < j ? j : i) * tangent_size;
      for (int k = 0; k < tangent_size; ++k) {
        for (int l = 0; l < tangent_size; ++l) row[j] += left[k] * at(k, l) * right[l];
      }
    }
  }

  const ColumnPair* pairs;
  const int* unknown_columns;
  const double* values;
  // For each block of the array. The last two may be null.
  const int* block_starts;
  const HeldMask* held;
  const double* plus_jacobians;
  double* out;
  // The side of a block of `out`.
  int size;
  int tangent_size;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_MARGINAL_KERNELS_H_
