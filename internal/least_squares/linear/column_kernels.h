// The work on the rows of F, and on the diagonal block of each of its columns.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_COLUMN_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_COLUMN_KERNELS_H_

#include <cstdint>
#include <limits>

#include "internal/device/kernel_flag.h"
#include "internal/least_squares/linear/group_kernels.h"
#include "internal/least_squares/linear/small_matrices.h"
#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

// For each row: u = F x. The lanes share its residuals.
template <typename T>
struct MultiplyByF {
  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t row, const Team& team) const {
    const int first = row_offsets[row];
    const int height = row_offsets[row + 1] - first;
    const int first_cell = f.row_cells[row];
    const int end_cell = f.row_cells[row + 1];
    for (int i = team.lane(); i < height; i += team.size()) {
      double sum = 0;
      for (int c = first_cell; c < end_cell; ++c) {
        const CellMatrix::Cell cell = f.cells[c];
        const int unknown = column_offsets[cell.column];
        WithWidth<9, 6, 3>(column_offsets[cell.column + 1] - unknown, [&](auto width) {
          sum += small::Dot(width, values + cell.values + i * width, x + unknown);
        });
      }
      u[first + i] = sum;
    }
  }

  CellMatrix f;
  const int* row_offsets;
  const int* column_offsets;
  const T* values;
  const double* x;
  double* u;
};

// The square blocks on the diagonal of a matrix over the columns of F.
struct DiagonalBlocks {
  OCCATOR_HOST_DEVICE int width(int64_t column) const {
    return column_offsets[column + 1] - column_offsets[column];
  }

  const int* column_offsets;
  const int* diagonal_offsets;
};

// For each column: D, from the diagonal blocks of FᵀF.
template <typename T>
struct DiagonalOfColumns : DiagonalBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int n = width(column);
    for (int i = 0; i < n; ++i) {
      update(column_offsets[column] + i, blocks[diagonal_offsets[column] + i * n + i]);
    }
  }

  const T* blocks;
  DiagonalUpdate update;
};

// For each column: adds its damped block to a lower triangular CSC matrix. The lanes share it.
template <typename T>
struct AddDiagonalBlocks : DiagonalBlocks {
  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t column, const Team& team) const {
    const int n = width(column);
    const T* block = blocks + diagonal_offsets[column];
    for (int j = team.lane(); j < n; j += team.size()) {
      const int unknown = column_offsets[column] + j;
      T* __restrict__ out = values + column_starts[unknown];
      out[0] += static_cast<T>(block[j * n + j] + damping[unknown]);
      for (int i = j + 1; i < n; ++i) out[i - j] += block[j * n + i];
    }
  }

  const T* blocks;
  Damping damping;
  const int* column_starts;
  T* values;
};

// For each column: the packed inverse Cholesky factor of its damped block.
template <typename T>
struct InvertDiagonalBlocks : DiagonalBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const T* block = blocks + diagonal_offsets[column];
    double* inverse = inverses + diagonal_offsets[column];
    WithWidth<9, 6>(width(column), [&](auto n) {
      Local<decltype(n), true> l(inverse);
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j <= i; ++j) l.values[Packed(i, j)] = block[i * n + j];
      }
      small::InvertFactor(n, {damping.diagonal + column_offsets[column], damping.lambda},
                          std::numeric_limits<T>::epsilon(), l.values);
      for (int k = 0; k < Packed(n, 0); ++k) inverse[k] = l.values[k];
    });
  }

  const T* blocks;
  Damping damping;
  double* inverses;
};

// For each column: y = L⁻ᵀL⁻¹x.
struct ApplyInverseBlocks : DiagonalBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int first = column_offsets[column];
    WithWidth<9, 6, 3>(width(column), [&](auto n) {
      Local<decltype(n)> t(y + first);
      for (int j = 0; j < n; ++j) t.values[j] = x[first + j];
      small::ApplyInverse(n, inverses + diagonal_offsets[column], t.values);
      for (int j = 0; j < n; ++j) y[first + j] = t.values[j];
    });
  }

  const double* inverses;
  const double* x;
  double* y;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_COLUMN_KERNELS_H_
