#include "internal/cholesky/supernodal/inversion_kernels.h"

#include <algorithm>
#include <array>

#include "internal/base/simd.h"

namespace occator::internal::supernodal {
namespace {

// NOLINTBEGIN(*-c-arrays): std::array drops the attributes of a vector.

// Solves X L11 = B in place for a block of rows, from its last column to its first.
void DivideFromRight(const Panel& panel, const double* values, int num_columns, double* x) {
  constexpr int kAtOnce = 4;
  using Half = Simd<double, kBlockRows / 2>;
  const auto half = [x](int column, int h) -> auto& {
    return Half::At(x + column * kBlockRows + h * kBlockRows / 2);
  };
  for (int first = (num_columns - 1) & -kAtOnce; first >= 0; first -= kAtOnce) {
    Half::Vector sums[kAtOnce][2];
#pragma GCC unroll 8
    for (int n = 0; n < 2 * kAtOnce; ++n) sums[n / 2][n % 2] = half(first + n / 2, n % 2);
    for (int k = first + kAtOnce; k < num_columns; ++k) {
      const double* row = values + panel.RowOffset(k) + first * kBlockRows;
#pragma GCC unroll 8
      for (int n = 0; n < 2 * kAtOnce; ++n)
        sums[n / 2][n % 2] -= half(k, n % 2) * row[n / 2 * kBlockRows];
    }
    const double* corner = values + panel.RowOffset(first) + first * kBlockRows;
#pragma GCC unroll 4
    for (int j = kAtOnce - 1; j >= 0; --j) {
      if (first + j >= num_columns) continue;
#pragma GCC unroll 2
      for (int h = 0; h < 2; ++h) {
        half(first + j, h) = sums[j][h] *= corner[j * kBlockRows + j];
#pragma GCC unroll 4
        for (int c = 0; c < j; ++c) sums[c][h] -= sums[j][h] * corner[c * kBlockRows + j];
      }
    }
  }
}

// With the sums of kRows rows by up to three vectors in registers.
template <int kLanes, int kRows>
class IndexedKernel {
 public:
  static void Add(const IndexedProduct& product) {
    for (int row = 0; row < product.num_rows; row += kRows) {
      int column = 0;
      for (; column + 2 * kLanes < product.num_columns; column += 3 * kLanes)
        AddTile<3>(product, row, column);
      if (column + kLanes < product.num_columns) {
        AddTile<2>(product, row, column);
      } else if (column < product.num_columns) {
        AddTile<1>(product, row, column);
      }
    }
  }

 private:
  using Lanes = Simd<double, kLanes>;

  template <int kVectors>
  static void AddTile(const IndexedProduct& product, int row, int column) {
    std::array<const double*, kRows> left;
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i)
      left[i] = product.left + product.rows[std::min(row + i, product.num_rows - 1)];
    typename Lanes::Vector terms[kRows][kVectors] = {};
    const int64_t stride = product.stride;
    const double* right = product.right + column;
    for (int k = 0; k < product.depth; ++k, right += stride) {
      const int64_t step = product.steps[k];
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 3
        for (int v = 0; v < kVectors; ++v)
          terms[i][v] += Lanes::At(right + v * kLanes) * left[i][step];
      }
    }
    double* sums = product.sums + row * stride + column;
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      if (row + i == product.num_rows) break;
#pragma GCC unroll 3
      for (int v = 0; v < kVectors; ++v) Lanes::At(sums + i * stride + v * kLanes) += terms[i][v];
    }
  }
};

// NOLINTEND(*-c-arrays)

}  // namespace

void InvertRows(const Panel& panel, const double* values, int begin, int end, double* m) {
  RunWithWideVectors([=] {
    const int stride = RowStride(panel.width);
    alignas(64) std::array<double, size_t{kMaxWidth} * kBlockRows> x;
    for (int row = begin; row < end; row += kBlockRows) {
      const int num_columns = std::min(panel.width, row + kBlockRows);
      const double* block = values + panel.BlockOffset(row);
      for (int k = 0; k < num_columns * kBlockRows; ++k) x[k] = -block[k];
      std::fill(x.begin() + num_columns * kBlockRows, x.begin() + stride * kBlockRows, 0.0);
      for (int i = 0; i < num_columns - row; ++i) {
        for (int j = 0; j < num_columns; ++j) x[j * kBlockRows + i] = j == row + i ? 1 : 0;
      }
      DivideFromRight(panel, values, num_columns, x.data());
      for (int j = 0; j < stride; j += 4) {
#pragma GCC unroll 8
        for (int i = 0; i < kBlockRows; ++i) {
          const double* from = &x[j * kBlockRows + i];
          Simd<double, 4>::At(m + int64_t{row + i} * stride + j) = Simd<double, 4>::Vector{
              from[0], from[kBlockRows], from[2 * kBlockRows], from[3 * kBlockRows]};
        }
      }
    }
  });
}

void IndexedProduct::Add() const {
  RunWithWidestVectors([product = *this](auto bytes) {
    if constexpr (decltype(bytes)::value == 64) {
      if (product.stride >= 16) return IndexedKernel<8, 8>::Add(product);
    }
    IndexedKernel<4, 4>::Add(product);
  });
}

}  // namespace occator::internal::supernodal
