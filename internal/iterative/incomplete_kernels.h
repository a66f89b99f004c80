// IC(0) by square blocks, as A ≈ (I + L) D (I + L)ᵀ in one table with A's pattern on both sides
// of the diagonal. Row j of U = D Lᵀ needs only the rows k < j that are its neighbours:
//
//   U(j, i) = A(j, i) − Σ L(j, k) U(k, i)   for i ≥ j, where U(j, j) is D(j)
//   L(i, j) = U(j, i)ᵀ D(j)⁻¹               for i > j
//
// In the end the table has L below the diagonal, −D⁻¹ on it and Lᵀ above it.

#ifndef OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_KERNELS_H_
#define OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/faults.h"

namespace occator::internal {

// Rows, columns and entries count blocks, in the order of elimination.
template <typename T>
struct FactorTable {
  OCCATOR_HOST_DEVICE int area() const { return block_size * block_size; }
  OCCATOR_HOST_DEVICE T* Block(int entry) const { return values + int64_t{entry} * area(); }

  RowIndex index;
  int block_size;
  // For each row: its number in the matrix, and its entry on the diagonal.
  const int* order;
  const int* diagonal;
  // For each entry: its row, and the entry at the transposed position.
  const int* rows;
  const int* mirror;
  T* values;
};

template <typename T>
struct FindBadDiagonal {
  CsrTable<T> matrix;
  AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    if (!(matrix.At(static_cast<int>(i), static_cast<int>(i)) > 0)) AtomicMin(fault, i);
  }
};

struct FindMirrors {
  RowIndex index;
  const int* rows;
  int* mirror;
  int* diagonal;

  OCCATOR_HOST_DEVICE void operator()(int64_t entry) const {
    mirror[entry] = index.Find(index.columns[entry], rows[entry]);
    if (mirror[entry] == entry) diagonal[rows[entry]] = mirror[entry];
  }
};

// For each value of the table: A's, on and above the diagonal.
template <typename T>
struct LoadFactor {
  FactorTable<T> factor;
  CsrTable<T> matrix;
  double diagonal_scale;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int size = factor.block_size;
    const auto entry = static_cast<int>(k / factor.area());
    const auto place = static_cast<int>(k % factor.area());
    const int row = factor.rows[entry];
    const int column = factor.index.columns[entry];
    if (column < row) return;
    const int i = factor.order[row] * size + place / size;
    const int j = factor.order[column] * size + place % size;
    const T value = i < j ? matrix.At(j, i) : matrix.At(i, j);
    factor.values[k] = i == j ? static_cast<T>(value * diagonal_scale) : value;
  }
};

// The values of a level's entries, `width` of them to a thread: 1, or a whole block.
struct LevelValues {
  int first_entry;
  int width;
};

template <typename T>
struct SubtractEarlierRows {
  FactorTable<T> factor;
  LevelValues level;
  const AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t thread) const {
    const int entry = level.first_entry + static_cast<int>(thread * level.width / factor.area());
    const auto place = static_cast<int>(thread * level.width % factor.area());
    const int j = factor.rows[entry];
    const int i = factor.index.columns[entry];
    if (i < j || *fault != FirstFault::kNone) return;

    // Walking the shorter row and searching the longer keeps a dense row from costing its square.
    const int* columns = factor.index.columns;
    const int j_begin = factor.index.offsets[j];
    const int j_end = factor.diagonal[j];
    const int i_begin = factor.index.offsets[i];
    const int i_end = factor.mirror[entry];
    const bool walk_j = j_end - j_begin <= i_end - i_begin;
    int found = walk_j ? i_begin : j_begin;
    const int found_end = walk_j ? i_end : j_end;
    for (int walked = walk_j ? j_begin : i_begin; walked < (walk_j ? j_end : i_end); ++walked) {
      if (found < found_end && columns[found] != columns[walked]) {
        found = LowerBound(columns, found, found_end, columns[walked]);
      }
      if (found == found_end) return;
      if (columns[found] != columns[walked]) continue;
      Subtract(factor.Block(walk_j ? walked : found),
               factor.Block(factor.mirror[walk_j ? found : walked]), place, factor.Block(entry));
      ++found;
    }
  }

  OCCATOR_HOST_DEVICE void Subtract(const T* l, const T* u, int first, T* target) const {
    const int size = factor.block_size;
    int r = first / size;
    int c = first % size;
    for (int place = first; place < first + level.width; ++place) {
      T sum = target[place];
      for (int k = 0; k < size; ++k) sum -= l[r * size + k] * u[k * size + c];
      target[place] = sum;
      if (++c == size) c = 0, ++r;
    }
  }
};

// For each value of a level's entries, once the diagonal holds D⁻¹.
template <typename T>
struct DivideByPivots {
  FactorTable<T> factor;
  int first_entry;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int size = factor.block_size;
    const int entry = first_entry + static_cast<int>(k / factor.area());
    const auto place = static_cast<int>(k % factor.area());
    const int pivot = factor.diagonal[factor.rows[entry]];
    if (entry <= pivot) return;
    const T* u = factor.Block(entry) + place / size;
    const T* inverse = factor.Block(pivot) + place % size;
    T sum = 0;
    for (int m = 0; m < size; ++m) sum += u[m * size] * inverse[m * size];
    factor.Block(factor.mirror[entry])[place] = sum;
  }
};

// For each value of the table, after the last level.
template <typename T>
struct FinishFactor {
  FactorTable<T> factor;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int size = factor.block_size;
    const auto entry = static_cast<int>(k / factor.area());
    const auto place = static_cast<int>(k % factor.area());
    const int mirror = factor.mirror[entry];
    if (mirror == entry) factor.values[k] = -factor.values[k];
    if (mirror > entry) factor.values[k] = factor.Block(mirror)[place % size * size + place / size];
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_KERNELS_H_
