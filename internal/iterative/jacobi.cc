#include <memory>

#include "internal/base/error.h"
#include "internal/iterative/block_inverse.h"
#include "internal/sparse/matrices/block_structure.h"
#include "internal/sparse/matrices/csr_matrix.h"
#include "internal/sparse/matrices/matrix_access.h"
#include "occator/preconditioners.h"

namespace occator {
namespace internal {
namespace {

// `read` makes the kernel that writes the diagonal blocks.
template <typename T, typename Matrix, typename Read>
BlockDiagonalMatrix<T> InvertDiagonal(const Matrix& matrix, int block_size, const Read& read) {
  RequireSquare(matrix.num_rows(), matrix.num_columns());
  CheckBlockSize(block_size, kMaxInvertedBlockSize, matrix.num_rows(), matrix.num_columns());
  const Queue queue = QueueOf(matrix.context());
  const auto num_blocks = static_cast<int>(matrix.num_rows() / block_size);
  Array<T> values(queue.device(), matrix.num_rows() * block_size);
  ForEach(queue, values.size(), read(values.data()));

  FirstFault fault(queue);
  InvertBlocks<T>(queue, {values.data(), block_size, nullptr, 0, num_blocks, fault.word()});
  if (const auto column = fault.Take(queue)) {
    Fail(StatusCode::kNotPositiveDefinite, "the matrix is not positive definite at column ",
         *column);
  }
  BlockDiagonalMatrix<T> inverse(matrix.context());
  MatrixAccess::Fill(&inverse,
                     std::make_unique<BlockMatrix<T>>(BlockMatrix<T>{
                         {num_blocks, num_blocks, {}, {}}, block_size, std::move(values)}));
  return inverse;
}

}  // namespace
}  // namespace internal

template <typename T>
Status JacobiPreconditioner<T>::Compute(const DeviceSparseMatrix<T>& matrix, int block_size) {
  return internal::CatchAsStatus([&] {
    const internal::CsrMatrix<T>& storage = internal::MatrixAccess::Storage(matrix);
    const internal::CsrTable<T> table = storage.table();
    const internal::Queue queue = internal::QueueOf(matrix.context());
    internal::RequireFinite(queue, table.values, storage.values().size());
    if (block_size == 0) block_size = internal::LargestDenseBlockSize(queue, table.index);
    inverse_ = internal::InvertDiagonal<T>(matrix, block_size, [&](T* values) {
      return internal::ReadBlocks<T>{table, block_size, nullptr, nullptr, values};
    });
  });
}

template <typename T>
Status JacobiPreconditioner<T>::Compute(const BlockSparseMatrix<T>& matrix) {
  return internal::CatchAsStatus([&] {
    const internal::BlockMatrix<T>& storage = internal::MatrixAccess::Storage(matrix);
    internal::RequireFinite(internal::QueueOf(matrix.context()), storage.values.data(),
                            storage.values.size());
    inverse_ = internal::InvertDiagonal<T>(matrix, storage.block_size, [&](T* values) {
      return internal::ReadDiagonalBlocks<T>{storage.table(), values};
    });
  });
}

template class JacobiPreconditioner<float>;
template class JacobiPreconditioner<double>;

}  // namespace occator
