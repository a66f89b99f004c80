// The kernels that take one thread for each row or column of the Jacobian.
//
// For a block of E, L is the Cholesky factor of its damped EᵀE, and Q = E L⁻ᵀ. Eliminating the
// block then amounts to applying I − QQᵀ to its rows.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_BLOCK_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_BLOCK_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "internal/base/parallel.h"
#include "internal/device/for_each.h"
#include "internal/device/queue.h"
#include "internal/least_squares/small_matrices.h"

namespace occator::internal {

// ForEach, in ranges short enough to keep the host's threads busy with bodies this heavy.
template <typename Body>
void ForEachBlock(const Queue& queue, int64_t count, const Body& body) {
  if (queue.device().is_cuda()) return ForEach(queue, count, body);
  constexpr int64_t kGrain = 256;
  HostQueue(queue).Run(
      [=, threads = queue.num_threads()] { ParallelFor(threads, count, kGrain, body); });
}

// A JacobianLayout, on the device.
struct LayoutView {
  // One block of E.
  struct Group {
    int width;
    int first_unknown;
    int diagonal_block;
    int first_value;
    int first_residual;
    int num_residuals;
  };

  OCCATOR_HOST_DEVICE int width(int64_t column) const {
    return column_offsets[column + 1] - column_offsets[column];
  }
  OCCATOR_HOST_DEVICE Group group(int64_t index) const {
    const int64_t column = num_kept + index;
    const int row = group_rows[index];
    return {width(column),
            column_offsets[column],
            diagonal_offsets[column],
            e_values[row],
            row_offsets[row],
            row_offsets[group_rows[index + 1]] - row_offsets[row]};
  }

  int num_kept;
  const int* column_offsets;
  const int* diagonal_offsets;
  const int* row_offsets;
  const int* row_cells;
  const int* cell_columns;
  const int* cell_values;
  const int* group_rows;
  const int* e_values;
};

// For each row: u = F x.
struct MultiplyByF {
  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    double* out = u + layout.row_offsets[row];
    const int height = layout.row_offsets[row + 1] - layout.row_offsets[row];
    for (int i = 0; i < height; ++i) out[i] = 0;
    for (int cell = layout.row_cells[row]; cell < layout.row_cells[row + 1]; ++cell) {
      const int column = layout.cell_columns[cell];
      WithWidth<3, 6, 9>(layout.width(column), [&](auto width) {
        small::AddProduct(height, width, 1, f + layout.cell_values[cell],
                          x + layout.column_offsets[column], out);
      });
    }
  }

  LayoutView layout;
  const double* f;
  const double* x;
  double* u;
};

// For each block of E: u += E x.
struct AddProductWithE {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const LayoutView::Group group = layout.group(index);
    small::AddProduct(group.num_residuals, group.width, 1, e + group.first_value,
                      x + group.first_unknown, u + group.first_residual);
  }

  LayoutView layout;
  const double* e;
  const double* x;
  double* u;
};

// For each block of E: the lower triangle of EᵀE, and Eᵀr.
struct NormalEquationsOfE {
  template <typename Width>
  OCCATOR_HOST_DEVICE static void Gram(int height, Width n, const double* __restrict__ a,
                                       double* __restrict__ gram) {
    for (int i = 0; i < n * n; ++i) gram[i] = 0;
    for (int k = 0; k < height; ++k, a += n) {
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j <= i; ++j) gram[i * n + j] += a[i] * a[j];
      }
    }
  }

  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const LayoutView::Group group = layout.group(index);
    const double* r = residuals + group.first_residual;
    WithWidth<3>(group.width, [&](auto width) {
      Gram(group.num_residuals, width, e + group.first_value, blocks + group.diagonal_block);
      small::MultiplyTransposed(
          group.num_residuals, width, e + group.first_value, [r](int i) { return r[i]; },
          gradient + group.first_unknown);
    });
  }

  LayoutView layout;
  const double* e;
  const double* residuals;
  double* blocks;
  double* gradient;
};

// For each column: D. Ceres scales the columns of J by s, and clamps their squared norms. Dividing
// those by s² instead gives the same step, with no pass over J.
struct ComputeDiagonal {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int width = layout.width(column);
    for (int i = 0; i < width; ++i) {
      const double squared_norm = blocks[layout.diagonal_offsets[column] + i * width + i];
      const int unknown = layout.column_offsets[column] + i;
      if (set_scales) {
        const double scale = 1 / (1 + sqrt(squared_norm));
        squared_scales[unknown] = scale * scale;
      }
      const double scaled = squared_scales[unknown] * squared_norm;
      const double clamped = scaled < least ? least : (scaled > most ? most : scaled);
      diagonal[unknown] = clamped / squared_scales[unknown];
    }
  }

  LayoutView layout;
  const double* blocks;
  double least;
  double most;
  bool set_scales;
  double* squared_scales;
  double* diagonal;
};

// For each block of E: L⁻¹ and Q.
struct FactorizeE {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const LayoutView::Group group = layout.group(index);
    double* inverse = inverses + group.diagonal_block;
    WithWidth<3>(group.width, [&](auto width) {
      small::InvertFactor(width, blocks + group.diagonal_block,
                          {damping.diagonal + group.first_unknown, damping.lambda}, inverse);
      for (int i = 0, at = group.first_value; i < group.num_residuals; ++i, at += width) {
        small::MultiplyLower(width, inverse, e + at, q + at);
      }
    });
  }

  LayoutView layout;
  const double* e;
  const double* blocks;
  Damping damping;
  double* inverses;
  double* q;
};

// For each block of E: u −= QQᵀu. `scratch` has an element for each unknown.
struct ProjectOutE {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const LayoutView::Group group = layout.group(index);
    double* rows = u + group.first_residual;
    double* t = scratch + group.first_unknown;
    WithWidth<3>(group.width, [&](auto width) {
      small::MultiplyTransposed(
          group.num_residuals, width, q + group.first_value, [rows](int i) { return rows[i]; }, t);
      small::AddProduct(group.num_residuals, width, -1, q + group.first_value, t, rows);
    });
  }

  LayoutView layout;
  const double* q;
  double* scratch;
  double* u;
};

// For each block of E, given u = F step: its own step −L⁻ᵀQᵀ(r + u), whose effect is added to u.
struct BackSubstituteE {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const LayoutView::Group group = layout.group(index);
    const double* r = residuals + group.first_residual;
    double* rows = u + group.first_residual;
    double* t = step + group.first_unknown;
    WithWidth<3>(group.width, [&](auto width) {
      small::MultiplyTransposed(
          group.num_residuals, width, q + group.first_value,
          [r, rows](int i) { return -(r[i] + rows[i]); }, t);
      small::AddProduct(group.num_residuals, width, 1, q + group.first_value, t, rows);
      small::MultiplyLowerTransposed(width, inverses + group.diagonal_block, t);
    });
  }

  LayoutView layout;
  const double* q;
  const double* inverses;
  const double* residuals;
  double* step;
  double* u;
};

// For each column of F: adds its damped diagonal block to a lower triangular CSC matrix.
struct AddDiagonalBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int width = layout.width(column);
    const double* block = blocks + layout.diagonal_offsets[column];
    for (int j = 0; j < width; ++j) {
      const int unknown = layout.column_offsets[column] + j;
      double* out = values + column_starts[unknown];
      out[0] += block[j * width + j] + damping[unknown];
      for (int i = j + 1; i < width; ++i) out[i - j] += block[j * width + i];
    }
  }

  LayoutView layout;
  const double* blocks;
  Damping damping;
  const int* column_starts;
  double* values;
};

// For each column of F: the inverse Cholesky factor of its damped diagonal block.
struct InvertDiagonalBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int at = layout.diagonal_offsets[column];
    small::InvertFactor(layout.width(column), blocks + at,
                        {damping.diagonal + layout.column_offsets[column], damping.lambda},
                        inverses + at);
  }

  LayoutView layout;
  const double* blocks;
  Damping damping;
  double* inverses;
};

// For each column of F: y = L⁻ᵀL⁻¹x.
struct ApplyInverseBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const double* inverse = inverses + layout.diagonal_offsets[column];
    const int first = layout.column_offsets[column];
    WithWidth<3, 6, 9>(layout.width(column), [&](auto width) {
      small::MultiplyLower(width, inverse, x + first, y + first);
      small::MultiplyLowerTransposed(width, inverse, y + first);
    });
  }

  LayoutView layout;
  const double* inverses;
  const double* x;
  double* y;
};

struct Negate {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const { y[i] = -x[i]; }

  const double* x;
  double* y;
};

struct MultiplyByDiagonal {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const { y[i] = diagonal[i] * x[i]; }

  Damping diagonal;
  const double* x;
  double* y;
};

// The body of a reduction that finds the model's slope and curvature along v, from u = J v.
struct ModelAlong {
  static constexpr int kNumSums = 2;
  struct Derivatives {
    double slope;
    double curvature;
  };

  OCCATOR_HOST_DEVICE static bool Begin() { return true; }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    sums[0] += u[i] * residuals[i];
    sums[1] += u[i] * u[i];
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const { *result = {sums[0], sums[1]}; }

  const double* u;
  const double* residuals;
  Derivatives* result;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_BLOCK_KERNELS_H_
