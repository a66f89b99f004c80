#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_MATRIX_ACCESS_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_MATRIX_ACCESS_H_

#include <memory>
#include <utility>

#include "internal/base/error.h"
#include "internal/device/array.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/operands.h"

namespace occator::internal {

// What the public block matrices hold. A block diagonal one has only the dimensions of its index.
template <typename T>
struct BlockMatrix {
  BlockTable<T> table() const { return {index.view(), block_size, values.data()}; }
  int num_rows() const { return index.num_rows * block_size; }
  int num_columns() const { return index.num_columns * block_size; }

  OwnedRowIndex index;
  int block_size = 1;
  Array<T> values;
};

// The inside of the public matrices, for the rest of the library.
struct MatrixAccess {
  template <typename Matrix>
  static auto& Storage(const Matrix& matrix) {
    Require(matrix.storage_ != nullptr, "the matrix has not been filled");
    return *matrix.storage_;
  }

  template <typename Matrix, typename Contents>
  static void Fill(Matrix* matrix, std::unique_ptr<Contents> storage) {
    matrix->storage_ = std::move(storage);
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_MATRIX_ACCESS_H_
