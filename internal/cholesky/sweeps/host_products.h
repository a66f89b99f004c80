// The CPU's products with a piece of M.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_HOST_PRODUCTS_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_HOST_PRODUCTS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "internal/analysis/stored_columns.h"
#include "internal/base/integers.h"
#include "internal/base/simd.h"
#include "internal/cholesky/sweeps/tile_shapes.h"

namespace occator::internal {

// A piece of M, and the vectors on either side of it: outputs += M inputs, or Mᵀ inputs.
//
// The piece starts in an even row. Columns of M are padded with a zero to an even length, so the
// products with one vector take rows in pairs. The vector beside the rows has room for that.
template <typename T>
struct HostProduct {
  // The first pair of rows of a column that is not all above the diagonal.
  int FirstRow(int column) const { return std::max(column + diagonal_row, 0) & ~1; }

  const T* entries;
  int64_t stride;
  // The row in which its first column meets the diagonal of M. It may be outside the piece.
  int diagonal_row;
  int num_outputs;
  int num_inputs;
  const T* inputs;
  T* outputs;
};

// Some rows and columns of a packed block, and the vectors beside those. Both ranges start at an
// even number, and the vector beside the rows has room for whole pairs.
template <typename T>
struct PackedProduct {
  const T* Column(int j) const { return block + PackedColumnOffset(stride, j); }

  const T* block;
  int stride;
  int first_row;
  int end_row;
  int first_column;
  int end_column;
  const T* inputs;
  T* outputs;
};

template <typename T>
class HostProducts {
 public:
  static void MultiplyVector(const HostProduct<T>& p) {
    if (p.num_inputs <= kGroup) return AddAllColumns(p);
    alignas(kSimdBytes) std::array<T, kHostTile.outputs> sums;
    const int count = RoundUp(p.num_outputs, 2);
    for (int j = 0; j < p.num_inputs; j += kGroup) {
      std::fill_n(sums.data(), count, T{0});
      AddAllColumns({p.entries + j * p.stride, p.stride, p.diagonal_row + j, p.num_outputs,
                     std::min(kGroup, p.num_inputs - j), p.inputs + j, sums.data()});
#pragma omp simd
      for (int i = 0; i < count; ++i) p.outputs[i] += sums[i];
    }
  }

  // An odd number of inputs must be followed by a zero.
  static void MultiplyVectorTransposed(const HostProduct<T>& p) {
    int j = 0;
    for (; j + kColumns <= p.num_outputs; j += kColumns) DotColumns<kColumns>(p, j);
    for (; j < p.num_outputs; ++j) DotColumns<1>(p, j);
  }

  static void MultiplyVector(const PackedProduct<T>& p) {
    int j = p.first_column;
    for (; j + kColumns <= p.end_column; j += kColumns) AddPackedColumns<kColumns>(p, j);
    for (; j < p.end_column; ++j) AddPackedColumns<1>(p, j);
  }
  static void MultiplyVectorTransposed(const PackedProduct<T>& p) {
    int j = p.first_column;
    for (; j + kColumns <= p.end_column; j += kColumns) DotPackedColumns<kColumns>(p, j);
    for (; j < p.end_column; ++j) DotPackedColumns<1>(p, j);
  }

  // Eight outputs by four right-hand sides stay in registers.
  static void MultiplyMatrix(const HostProduct<T>& p, Direction direction, int64_t pitch) {
    int first = 0;
    for (; first + 8 <= p.num_outputs; first += 8) MultiplyRows<8>(p, direction, pitch, first);
    for (; first + 2 <= p.num_outputs; first += 2) MultiplyRows<2>(p, direction, pitch, first);
    if (first < p.num_outputs) MultiplyRows<1>(p, direction, pitch, first);
  }

 private:
  static constexpr int kColumns = 4;
  // Inputs are summed in groups, apart from the outputs. The partial sums of one long row can be
  // far larger than its total, and each term would be rounded to their size.
  static constexpr int kGroup = 32;
  static constexpr int kLanes = kSimdBytes / sizeof(T);
  // NOLINTBEGIN(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef T Vector __attribute__((vector_size(kSimdBytes)));
  typedef T Four __attribute__((vector_size(4 * sizeof(T))));
  typedef T Two __attribute__((vector_size(2 * sizeof(T))));
  // NOLINTEND(modernize-use-using)

  // *sum += the entries at `from`, times `factor`. Vectors go by address, since how they are passed
  // by value depends on the instruction set.
  template <typename V, typename Factor>
  static void AddProduct(const T* from, const Factor& factor, V* sum) {
    V entries;
    std::memcpy(&entries, from, sizeof(V));
    *sum += entries * factor;
  }
  template <typename V>
  static void AddTo(T* to, const V& terms) {
    V sum;
    std::memcpy(&sum, to, sizeof(V));
    sum += terms;
    std::memcpy(to, &sum, sizeof(V));
  }

  // A strip has only a short piece of each column, too short for the CPU to notice and prefetch.
  template <int kCount>
  static void PrefetchNextColumns(const T* m, int64_t stride) {
#pragma GCC unroll 4
    for (int k = 0; k < kCount; ++k) __builtin_prefetch(m + (k + kCount) * stride);
  }

  static void AddAllColumns(const HostProduct<T>& p) {
    int j = 0;
    for (; j + kColumns <= p.num_inputs; j += kColumns) AddColumns<kColumns>(p, j);
    for (; j < p.num_inputs; ++j) AddColumns<1>(p, j);
  }

  template <int kCount>
  static void AddColumns(const HostProduct<T>& p, int j) {
    const int64_t stride = p.stride;
    const T* const m = p.entries + j * stride;
    T* const outputs = p.outputs;
    std::array<T, kCount> x;
    std::copy_n(p.inputs + j, kCount, x.begin());
    const auto add = [&](int i, auto* sum) {
#pragma GCC unroll 4
      for (int k = 0; k < kCount; ++k) AddProduct(m + k * stride + i, x[k], sum);
      AddTo(outputs + i, *sum);
    };
    const int end = RoundUp(p.num_outputs, 2);
    // Every group of columns updates the outputs in the same vectors, which stores can forward.
    int i = std::min(p.FirstRow(j), end) / kLanes * kLanes;
    for (; i + kLanes <= end; i += kLanes) {
      PrefetchNextColumns<kCount>(m + i, stride);
      Vector sum = {};
      add(i, &sum);
    }
    for (; i < end; i += 2) {
      Two sum = {};
      add(i, &sum);
    }
  }

  template <int kCount>
  static void DotColumns(const HostProduct<T>& p, int j) {
    const int64_t stride = p.stride;
    const T* const m = p.entries + j * stride;
    const auto add = [&](int i, auto* x, auto* sums) {
      std::memcpy(x, p.inputs + i, sizeof(*x));
#pragma GCC unroll 4
      for (int k = 0; k < kCount; ++k) AddProduct(m + k * stride + i, *x, &sums[k]);
    };
    const int end = RoundUp(p.num_inputs, 2);
    int i = p.FirstRow(j);
    Vector sums[kCount] = {};
    for (Vector x; i + kLanes <= end; i += kLanes) {
      PrefetchNextColumns<kCount>(m + i, stride);
      add(i, &x, sums);
    }
    Two rest[kCount] = {};
    for (Two x; i < end; i += 2) add(i, &x, rest);
#pragma GCC unroll 4
    for (int k = 0; k < kCount; ++k) {
      for (int lane = 0; lane < kLanes; lane += 2) rest[k] += Two{sums[k][lane], sums[k][lane + 1]};
      p.outputs[j + k] += rest[k][0] + rest[k][1];
    }
  }

  // Calls visit(row, number of columns) for each pair of rows of the kCount columns from j on.
  template <int kCount, typename Visit>
  static void ForPairsOfRows(const PackedProduct<T>& p, int j, const Visit& visit) {
    int i = std::max(j & ~1, p.first_row);
    if (kCount > 2 && i == j && i < p.end_row) {
      visit(i, std::integral_constant<int, std::min(kCount, 2)>());
      i += 2;
    }
    for (; i < p.end_row; i += 2) visit(i, std::integral_constant<int, kCount>());
  }

  template <int kCount>
  static void AddPackedColumns(const PackedProduct<T>& p, int j) {
    std::array<const T*, kCount> columns;
    std::array<T, kCount> x;
    for (int k = 0; k < kCount; ++k) columns[k] = p.Column(j + k);
    std::copy_n(p.inputs + (j - p.first_column), kCount, x.begin());
    T* const outputs = p.outputs;
    const int first_row = p.first_row;
    ForPairsOfRows<kCount>(p, j, [&](int i, auto count) {
      Two sum = {};
#pragma GCC unroll 4
      for (int k = 0; k < count.value; ++k) AddProduct(columns[k] + i, x[k], &sum);
      AddTo(outputs + (i - first_row), sum);
    });
  }

  template <int kCount>
  static void DotPackedColumns(const PackedProduct<T>& p, int j) {
    std::array<const T*, kCount> columns;
    for (int k = 0; k < kCount; ++k) columns[k] = p.Column(j + k);
    Two sums[kCount] = {};
    ForPairsOfRows<kCount>(p, j, [&](int i, auto count) {
      Two x;
      std::memcpy(&x, p.inputs + (i - p.first_row), sizeof(x));
#pragma GCC unroll 4
      for (int k = 0; k < count.value; ++k) AddProduct(columns[k] + i, x, &sums[k]);
    });
    for (int k = 0; k < kCount; ++k) p.outputs[j + k - p.first_column] += sums[k][0] + sums[k][1];
  }

  template <int kCount>
  static void MultiplyRows(const HostProduct<T>& p, Direction direction, int64_t pitch, int first) {
    const int64_t output_step = direction == Direction::kForward ? 1 : p.stride;
    const int64_t input_step = direction == Direction::kForward ? p.stride : 1;
    for (int column = 0; column < pitch; column += 4) {
      for (int group = 0; group < p.num_inputs; group += kGroup) {
        Four sums[kCount] = {};
        for (int j = group; j < std::min(group + kGroup, p.num_inputs); ++j) {
          const T* m = p.entries + first * output_step + j * input_step;
#pragma GCC unroll 8
          for (int i = 0; i < kCount; ++i)
            AddProduct(p.inputs + j * pitch + column, m[i * output_step], &sums[i]);
        }
#pragma GCC unroll 8
        for (int i = 0; i < kCount; ++i) AddTo(p.outputs + (first + i) * pitch + column, sums[i]);
      }
    }
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_HOST_PRODUCTS_H_
