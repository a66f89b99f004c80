// The covariance of a pair of columns, from Z = S⁻¹.
//
// In whitened variables the kept columns y have the covariance Z, and a group is −W y plus
// independent noise of unit variance, with W of coupling.h. So with G = −W for a group, and G a
// block row of the identity for a kept column, the pair (a, b) has Gₐ Z G_bᵀ, plus the identity if
// both are the same group.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_PAIR_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_PAIR_KERNELS_H_

#include <cstdint>

#include "internal/least_squares/covariance/inverse_blocks.h"
#include "internal/least_squares/linear/coupling.h"

namespace occator::internal {

// Two columns, and where their block starts among the results. It is stored by rows.
struct ColumnPair {
  int a;
  int b;
  int64_t values;
};

// W, and the rest of G.
struct Sensitivities {
  OCCATOR_HOST_DEVICE bool is_kept(int column) const { return column < num_kept; }
  OCCATOR_HOST_DEVICE int width(int column) const {
    return column_offsets[column + 1] - column_offsets[column];
  }
  // Of a column that is a group.
  OCCATOR_HOST_DEVICE const CellMatrix::Cell* begin(int column) const {
    return w.cells + w.row_cells[column - num_kept];
  }
  OCCATOR_HOST_DEVICE const CellMatrix::Cell* end(int column) const { return begin(column + 1); }

  const int* column_offsets;
  CellMatrix w;
  const double* w_values;
  int64_t num_kept;
};

// For each pair, with a ≤ b: its block. If that takes a block of Z outside the pattern, it sets
// `missing` instead. That may be null for pairs of a column with itself, which never do.
struct PairsFromInverse {
  using Tile = double[kProductTile][kProductTile];

  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t index, const Team& team) const {
    const ColumnPair pair = pairs[index];
    double* out = values + pair.values;
    bool found = true;
    if (!g.is_kept(pair.a)) {
      found = OfGroups(pair.a, pair.b, team, out);
    } else if (team.lane() == 0) {
      found = g.is_kept(pair.b) ? OfKept(pair.a, pair.b, out) : OfBoth(pair.a, pair.b, out);
    }
    if (missing != nullptr && team.lane() == 0) missing[index] = found ? 0 : 1;
  }

  OCCATOR_HOST_DEVICE bool OfKept(int a, int b, double* out) const {
    const double* block = z.Find(b, a);
    if (block == nullptr) return false;
    const int height = g.width(a);
    const int width = g.width(b);
    for (int i = 0; i < height; ++i) {
      for (int j = 0; j < width; ++j) out[i * width + j] = block[j * height + i];
    }
    return true;
  }

  OCCATOR_HOST_DEVICE bool OfBoth(int kept, int group, double* out) const {
    const int height = g.width(kept);
    const int width = g.width(group);
    for (int k = 0; k < height * width; ++k) out[k] = 0;
    for (const CellMatrix::Cell* cell = g.begin(group); cell != g.end(group); ++cell) {
      const bool below = kept >= cell->column;
      const double* block = below ? z.Find(kept, cell->column) : z.Find(cell->column, kept);
      if (block == nullptr) return false;
      const int depth = g.width(cell->column);
      const double* w = g.w_values + cell->values;
      for (int i = 0; i < height; ++i) {
        for (int k = 0; k < depth; ++k) {
          const double element = block[below ? i * depth + k : k * height + i];
          for (int j = 0; j < width; ++j) out[i * width + j] -= element * w[j * depth + k];
        }
      }
    }
    return true;
  }

  template <typename Team>
  OCCATOR_HOST_DEVICE bool OfGroups(int a, int b, const Team& team, double* out) const {
    const int height = g.width(a);
    const int width = g.width(b);
    for (int top = 0; top < height; top += kProductTile) {
      for (int left = 0; left < width; left += kProductTile) {
        Tile tile = {};
        if (team.Sum(SumTile(a, b, top, left, team, tile) ? 0.0 : 1.0) != 0) return false;
        for (int i = 0; i < kProductTile; ++i) {
          for (int j = 0; j < kProductTile; ++j) {
            const double sum = team.Sum(tile[i][j]);
            if (team.lane() != 0 || top + i >= height || left + j >= width) continue;
            out[(top + i) * width + left + j] = sum;
          }
        }
      }
    }
    for (int i = 0; a == b && team.lane() == 0 && i < width; ++i) {
      for (int j = 0; j <= i; ++j) {
        const double sum = out[i * width + j] + out[j * width + i] + (i == j ? 1 : 0);
        out[i * width + j] = out[j * width + i] = sum;
      }
    }
    return true;
  }

  // One lane's share of a tile of Wₐ Z W_bᵀ. If a = b, it is of the half of that which comes from
  // the lower triangle of Z.
  template <typename Team>
  OCCATOR_HOST_DEVICE bool SumTile(int a, int b, int top, int left, const Team& team,
                                   Tile& tile) const {
    const CellMatrix::Cell* a_cells = g.begin(a);
    const CellMatrix::Cell* b_cells = g.begin(b);
    const auto a_count = static_cast<int>(g.end(a) - a_cells);
    const auto b_count = static_cast<int>(g.end(b) - b_cells);
    const auto partners = [&](int c) { return a == b ? c + 1 : b_count; };
    for (int c = 0, d = team.lane();; d += team.size()) {
      while (c < a_count && d >= partners(c)) d -= partners(c++);
      if (c == a_count) return true;
      const Operand first = {a_cells[c], top, g.width(a)};
      const Operand second = {b_cells[d], left, g.width(b)};
      const bool below = first.cell.column >= second.cell.column;
      Tile term = {};
      if (!Multiply(below ? first : second, below ? second : first, term)) return false;
      const double weight = a == b && c == d ? 0.5 : 1;
      for (int i = 0; i < kProductTile; ++i) {
        for (int j = 0; j < kProductTile; ++j) {
          tile[i][j] += weight * (below ? term[i][j] : term[j][i]);
        }
      }
    }
  }

  // The rows of a cell of W from `first` on. Its last stands in for those that it lacks.
  struct Operand {
    OCCATOR_HOST_DEVICE int RowStart(int i, int width) const {
      return cell.values + (first + i < height ? first + i : height - 1) * width;
    }

    CellMatrix::Cell cell;
    int first;
    int height;
  };

  // tile += L Z Rᵀ, where L's column is not before R's.
  OCCATOR_HOST_DEVICE bool Multiply(const Operand l, const Operand r, Tile& tile) const {
    const double* block = z.Find(l.cell.column, r.cell.column);
    if (block == nullptr) return false;
    const int height = g.width(l.cell.column);
    WithWidth<9, 6>(g.width(r.cell.column), [&](auto width) {
      for (int k = 0; k < height; ++k) {
        for (int j = 0; j < kProductTile; ++j) {
          const double dot =
              small::Dot(width, block + k * width, g.w_values + r.RowStart(j, width));
          for (int i = 0; i < kProductTile; ++i) {
            tile[i][j] += g.w_values[l.RowStart(i, height) + k] * dot;
          }
        }
      }
    });
    return true;
  }

  Sensitivities g;
  InverseBlocks z;
  const ColumnPair* pairs;
  double* values;
  char* missing;
};

// A pair whose block comes from Y = Z G_bᵀ. That is some columns of a matrix that is stored by
// rows, from `slot` on.
struct SolvedPair : ColumnPair {
  int64_t slot;
};

// For one pair of each b: writes G_bᵀ into a matrix of zeros.
struct SetRightHandSides {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const SolvedPair pair = pairs[index];
    const auto row = [&](int column, int k) {
      return y + (g.column_offsets[column] + k) * stride + pair.slot;
    };
    const int width = g.width(pair.b);
    if (g.is_kept(pair.b)) {
      for (int j = 0; j < width; ++j) row(pair.b, j)[j] = 1;
      return;
    }
    for (const CellMatrix::Cell* cell = g.begin(pair.b); cell != g.end(pair.b); ++cell) {
      const int depth = g.width(cell->column);
      for (int k = 0; k < depth; ++k) {
        for (int j = 0; j < width; ++j) {
          row(cell->column, k)[j] = -g.w_values[cell->values + j * depth + k];
        }
      }
    }
  }

  Sensitivities g;
  const SolvedPair* pairs;
  double* y;
  int64_t stride;
};

// For each pair, with a ≠ b: its block, Gₐ Y.
struct PairsFromSolutions {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const SolvedPair pair = pairs[index];
    const auto row = [&](int column, int k) {
      return y + (g.column_offsets[column] + k) * stride + pair.slot;
    };
    const int width = g.width(pair.b);
    for (int i = 0; i < g.width(pair.a); ++i) {
      double* out = values + pair.values + i * width;
      for (int j = 0; j < width; ++j) out[j] = g.is_kept(pair.a) ? row(pair.a, i)[j] : 0;
      if (g.is_kept(pair.a)) continue;
      for (const CellMatrix::Cell* cell = g.begin(pair.a); cell != g.end(pair.a); ++cell) {
        const int depth = g.width(cell->column);
        for (int k = 0; k < depth; ++k) {
          const double w = g.w_values[cell->values + i * depth + k];
          for (int j = 0; j < width; ++j) out[j] -= w * row(cell->column, k)[j];
        }
      }
    }
  }

  Sensitivities g;
  const SolvedPair* pairs;
  const double* y;
  int64_t stride;
  double* values;
};

// For each pair: undoes the whitening, so that its block X becomes Tₐᵀ X T_b.
struct UnwhitenPairs {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const ColumnPair pair = pairs[index];
    const int height = layout.width(pair.a);
    const int width = layout.width(pair.b);
    double* x = values + pair.values;
    for (int j = 0; j < width; ++j) MultiplyByTransposed(pair.a, x + j, width);
    for (int i = 0; i < height; ++i) MultiplyByTransposed(pair.b, x + i * width, 1);
    for (int i = 0; pair.a == pair.b && i < width; ++i) {
      for (int j = 0; j < i; ++j) x[j * width + i] = x[i * width + j];
    }
  }

  OCCATOR_HOST_DEVICE void MultiplyByTransposed(int column, double* v, int stride) const {
    const double* t = transforms + layout.diagonal_offsets[column];
    const int n = layout.width(column);
    for (int i = 0; i < n; ++i) {
      double sum = 0;
      for (int k = i; k < n; ++k) sum += t[Packed(k, i)] * v[k * stride];
      v[i * stride] = sum;
    }
  }

  JacobianLayout layout;
  const double* transforms;
  const ColumnPair* pairs;
  double* values;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_PAIR_KERNELS_H_
