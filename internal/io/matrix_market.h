// Real matrices in the Matrix Market format. docs/file-formats.md says what is accepted.

#ifndef OCCATOR_INTERNAL_IO_MATRIX_MARKET_H_
#define OCCATOR_INTERNAL_IO_MATRIX_MARKET_H_

#include <cstdint>
#include <string>
#include <vector>

#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

// The most values that a dense matrix may have when its file lists only some of them.
inline constexpr int64_t kMaxExpandedValues = int64_t{1} << 28;

// A square matrix as triplets, counted from 0, in the file's order and with its repeats.
struct CoordinateMatrix {
  SparseMatrixView<double> view() const {
    return SparseMatrixView<double>::Coo(num_rows, num_rows, rows, columns, values);
  }

  int num_rows = 0;
  // If so, the entries are those on and below the diagonal.
  bool symmetric = false;
  Buffer<int> rows;
  Buffer<int> columns;
  Buffer<double> values;
};

// Stored by columns.
struct ArrayMatrix {
  int num_rows = 0;
  int num_columns = 0;
  std::vector<double> values;
};

// 0 threads is every core.
CoordinateMatrix ReadSquareMatrix(const std::string& path, int num_threads = 0);
// Fails unless the file has `num_rows` rows. One with no banner is read as a plain table.
ArrayMatrix ReadRightHandSides(const std::string& path, int num_rows, int num_threads = 0);

void WriteMatrixMarket(const ArrayMatrix& matrix, const std::string& path, int num_threads = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_MATRIX_MARKET_H_
