// W = L⁻¹EᵀF, with which the Schur complement is FᵀF + λD − WᵀW. It has a block row for each group,
// and there a cell for each column of F that the group's rows read.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_COUPLING_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_COUPLING_H_

#include <cstdint>

#include "internal/least_squares/linear/teams.h"
#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

// Small blocks are computed in square tiles of this side, which a GPU thread holds in registers.
inline constexpr int kProductTile = 3;

// Computes cells of W. Each comes from a run of entries: those of one group in one column of F.
template <typename T>
struct Coupling {
  // Adds to w[k][c] the element of the run's cell in row first_row + k and column columns[c], for
  // the kProductTile rows from first_row on. Those past the cell's last row stay as they are.
  template <int kColumns>
  OCCATOR_HOST_DEVICE void AddTile(int first_entry, const JacobianLayout::Group& group,
                                   int group_width, int width, int first_row, const int* columns,
                                   T (*w)[kColumns]) const {
    const double* inverse = inverses + group.diagonal_block;
    WithWidth<kProductTile>(group_width, [&](auto n) {
      // The constant lets a point's loops unroll.
      const int top = std::is_same_v<decltype(n), int> ? first_row : 0;
      int entry = first_entry;
      do {
        const ProductTerm term = entries[entry];
        const T* e = values + group.first_value + (term.left - group.first_residual) * n;
        const T* f = values + term.right;
        for (int i = 0; i < term.depth; ++i, e += n, f += width) {
          for (int k = 0; k < kProductTile && top + k < n; ++k) {
            const auto q = static_cast<T>(small::Dot(top + k + 1, e, inverse + Packed(top + k, 0)));
            for (int c = 0; c < kColumns; ++c) w[k][c] += q * f[columns[c]];
          }
        }
      } while (entry_groups[++entry] == JacobianLayout::kSameGroup);
    });
  }

  // Writes the columns from `first` on of the run's cell, kColumns of them or up to its last.
  template <int kColumns>
  OCCATOR_HOST_DEVICE void StoreColumns(int entry, int width, int first, T* cell) const {
    const JacobianLayout::Group* group = groups + entry_groups[entry];
    const int height = group[1].first_unknown - group->first_unknown;
    int columns[kColumns];
    for (int c = 0; c < kColumns; ++c) columns[c] = first + c < width ? first + c : width - 1;
    for (int row = 0; row < height; row += kProductTile) {
      T w[kProductTile][kColumns] = {};
      AddTile<kColumns>(entry, *group, height, width, row, columns, w);
      for (int k = 0; k < kProductTile; ++k) {
        for (int c = 0; c < kColumns; ++c) {
          if (row + k < height && first + c < width) cell[(row + k) * width + first + c] = w[k][c];
        }
      }
    }
  }

  // Writes the run's cell. The lanes share its columns.
  template <typename Team>
  OCCATOR_HOST_DEVICE void StoreCell(int entry, int width, const Team& team, T* cell) const {
#ifndef __CUDA_ARCH__
    if (width == 9) return StoreColumns<9>(entry, 9, 0, cell);
    if (width == 6) return StoreColumns<6>(entry, 6, 0, cell);
#endif
    for (int first = team.lane() * kProductTile; first < width;
         first += team.size() * kProductTile) {
      StoreColumns<kProductTile>(entry, width, first, cell);
    }
  }

  const JacobianLayout::Group* groups;
  const ProductTerm* entries;
  const int* entry_groups;
  // J, and each group's L⁻¹.
  const T* values;
  const double* inverses;
};

// For each of some consecutive cells of W. `w` holds the values from `first_value` on.
template <typename T>
struct ComputeCoupling {
  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t index, const Team& team) const {
    const CellMatrix::Cell cell = cells[index];
    coupling.StoreCell(cell_entries[index],
                       column_offsets[cell.column + 1] - column_offsets[cell.column], team,
                       w + (cell.values - first_value));
  }

  Coupling<T> coupling;
  const CellMatrix::Cell* cells;
  // The first entry of each cell's run.
  const int* cell_entries;
  const int* column_offsets;
  T* w;
  int64_t first_value;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_COUPLING_H_
