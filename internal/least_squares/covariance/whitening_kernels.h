// The kernels of BlockWhitening. jacobian_layout.h defines the words.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_WHITENING_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_WHITENING_KERNELS_H_

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "internal/least_squares/linear/small_matrices.h"
#include "internal/least_squares/problem/jacobian_layout.h"
#include "internal/least_squares/problem/solver_device.h"

namespace occator::internal {

// What is known of an unknown. kInvisible: no residual depends on it beyond rounding.
enum Observability : char { kInvisible = 0, kVisible = 1, kDependent = 2 };

// For each row: multiplies each cell by its column's Tᵀ, and marks the unknowns that it sees.
struct WhitenRows {
  // A derivative below this fraction of the largest in its residual may be all rounding error.
  static constexpr double kRoundingNoise = 16 * DBL_EPSILON;

  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    const int first = layout.row_offsets[row];
    const int group = first < layout.num_grouped_residuals ? GroupOf(first) : -1;
    for (int i = 0; i < layout.row_offsets[row + 1] - first; ++i) {
      double largest = 0;
      ForEachCell(row, group, i, [&](int /*column*/, auto width, const double* derivatives) {
        for (int j = 0; j < width; ++j) {
          const double size = fabs(derivatives[j]);
          largest = size > largest ? size : largest;
        }
      });
      ForEachCell(row, group, i, [&](int column, auto width, double* derivatives) {
        const double* t = transforms + layout.diagonal_offsets[column];
        for (int j = width - 1; j >= 0; --j) {
          if (fabs(derivatives[j]) > kRoundingNoise * largest) {
            MarkVisible(layout.column_offsets[column] + j);
          }
          derivatives[j] = small::Dot(j + 1, derivatives, t + Packed(j, 0));
        }
      });
    }
  }

  OCCATOR_HOST_DEVICE int GroupOf(int residual) const {
    int group = 0;
    for (int last = layout.num_groups - 1; group < last;) {
      const int middle = group + (last - group + 1) / 2;
      if (layout.groups[middle].first_residual <= residual) {
        group = middle;
      } else {
        last = middle - 1;
      }
    }
    return group;
  }

  // Calls body(column, width, derivatives) for the part of the row's residual i in each cell.
  template <typename Body>
  OCCATOR_HOST_DEVICE void ForEachCell(int64_t row, int group, int i, const Body& body) const {
    const auto visit = [&](int column, int first_value, int skipped) {
      WithWidth<9, 6, 3>(layout.width(column), [&](auto width) {
        body(column, width, values + first_value + skipped * width);
      });
    };
    for (int c = layout.f.row_cells[row]; c < layout.f.row_cells[row + 1]; ++c) {
      visit(layout.f.cells[c].column, layout.f.cells[c].values, i);
    }
    if (group < 0) return;
    visit(layout.num_kept + group, layout.groups[group].first_value,
          layout.row_offsets[row] + i - layout.groups[group].first_residual);
  }

  // Many rows may mark the same unknown at once.
  OCCATOR_HOST_DEVICE void MarkVisible(int unknown) const {
#ifdef __CUDA_ARCH__
    if (states[unknown] != kVisible) states[unknown] = kVisible;
#else
    if (__atomic_load_n(&states[unknown], __ATOMIC_RELAXED) == kVisible) return;
    __atomic_store_n(&states[unknown], char{kVisible}, __ATOMIC_RELAXED);
#endif
  }

  JacobianLayout layout;
  const double* transforms;
  double* values;
  char* states;
};

// For each column: fails unless its own cells have full rank, and then marks the unknowns to hold.
//
// `inverses` has L⁻¹ for the Cholesky factor L of each whitened diagonal block. It becomes
// U = L⁻¹T, so that UᵀU is the block's covariance given all other blocks. A group takes U as its T.
struct CheckColumnRanks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int n = layout.width(column);
    const double* norms = squared_norms + layout.column_offsets[column];
    char* state = states + layout.column_offsets[column];
    double* t = transforms + layout.diagonal_offsets[column];
    double* u = inverses + layout.diagonal_offsets[column];
    bool failed = false;
    for (int j = 0; j < n; ++j) failed = failed || state[j] == kInvisible;
    if (failed) return tally->Fail(column);

    for (int i = 0; i < n; ++i) {
      for (int j = 0; j <= i; ++j) {
        double sum = 0;
        for (int k = j; k <= i; ++k) sum += u[Packed(i, k)] * t[Packed(k, j)];
        u[Packed(i, j)] = sum;
      }
    }
    // 1 / U(j, j) is the distance of column j from those before it.
    for (int j = 0; j < n; ++j) {
      if (norms[j] * u[Packed(j, j)] * u[Packed(j, j)] <= most_inflation) continue;
      state[j] = kDependent;
      failed = true;
    }
    // Without pivoting, a block can be singular although no such distance is small.
    for (int j = n - 1; j >= 0 && !failed; --j) {
      double variance = 0;
      for (int i = j; i < n; ++i) variance += u[Packed(i, j)] * u[Packed(i, j)];
      failed = !(norms[j] * variance <= most_inflation);
      if (failed) state[j] = kDependent;
    }
    if (failed) tally->Fail(column);
    for (int k = 0; column >= layout.num_kept && k < Packed(n, 0); ++k) t[k] = u[k];
  }

  JacobianLayout layout;
  const double* squared_norms;
  double* transforms;
  double* inverses;
  char* states;
  Tally* tally;
  // The limit on a variance times the squared norm of its column.
  double most_inflation;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_WHITENING_KERNELS_H_
