#include <utility>

#include "internal/base/error.h"
#include "internal/sparse/faults.h"
#include "internal/sparse/matrices/block_structure.h"
#include "internal/sparse/matrices/csr_matrix.h"
#include "internal/sparse/matrices/entry_merger.h"
#include "internal/sparse/matrices/index_check.h"
#include "internal/sparse/matrices/matrix_access.h"
#include "internal/sparse/matrices/products.h"
#include "occator/block_matrices.h"

namespace occator {
namespace internal {
namespace {

template <typename T>
BlockMatrix<T> ConvertToBlocks(const Queue& queue, const CsrTable<T>& matrix, int block_size) {
  const RowIndex& index = matrix.index;
  if (block_size == 0) block_size = MostCompactBlockSize(queue, index, sizeof(T));
  CheckBlockSize(block_size, kMaxBlockSize, index.num_rows, index.num_columns);
  Reindexing coarsen;
  coarsen.block_size = block_size;
  MergedEntries blocks = Reindex(queue, index, coarsen);
  Array<T> values(queue.device(), blocks.index.columns.size() * block_size * block_size);
  ForEach(queue, values.size(),
          ReadBlocks<T>{matrix, block_size, blocks.map.rows.data(), blocks.index.columns.data(),
                        values.data()});
  queue.Synchronize();
  return {std::move(blocks.index), block_size, std::move(values)};
}

template <typename T>
BlockMatrix<T> CopyBlocks(const Queue& queue, int num_block_rows, int num_block_columns,
                          int block_size, Span<const int> offsets, Span<const int> columns,
                          Span<const T> values) {
  CheckBlockSize(block_size, kMaxBlockSize, 0, 0);
  CheckedCount(int64_t{num_block_rows} * block_size, "rows");
  CheckedCount(int64_t{num_block_columns} * block_size, "columns");
  Require(
      values.size() == CheckedCount(columns.size(), "blocks") * int64_t{block_size} * block_size,
      "there are ", values.size(), " values for ", columns.size(), " blocks of size ", block_size);
  BlockMatrix<T> matrix = {
      {num_block_rows, num_block_columns, CopyToDevice(queue, offsets, "the array of row offsets"),
       CopyToDevice(queue, columns, "the array of columns")},
      block_size,
      CopyToDevice(queue, values, "the array of values")};
  CheckRowIndex(queue, num_block_rows, num_block_columns, matrix.index.offsets,
                matrix.index.columns);
  RequireFinite(queue, matrix.values.data(), values.size());
  return matrix;
}

template <typename T>
Status BlockProduct(const BlockSparseMatrix<T>& matrix, Span<const T> x, Span<T> y, bool add,
                    Stream stream) {
  return CatchAsStatus([&] {
    const BlockMatrix<T>& storage = MatrixAccess::Storage(matrix);
    const Queue queue = QueueOn(matrix.context(), stream);
    RequireOperands(queue, x, storage.num_columns(), y, storage.num_rows());
    Multiply<T>(queue, storage.table(), /*diagonal=*/nullptr, {x.data(), y.data(), add});
  });
}

}  // namespace
}  // namespace internal

using internal::MatrixAccess;

template <typename T>
BlockSparseMatrix<T>::BlockSparseMatrix(const Context& context) : context_(context) {}
template <typename T>
BlockSparseMatrix<T>::BlockSparseMatrix(BlockSparseMatrix&& other) noexcept = default;
template <typename T>
BlockSparseMatrix<T>& BlockSparseMatrix<T>::operator=(BlockSparseMatrix&& other) noexcept = default;
template <typename T>
BlockSparseMatrix<T>::~BlockSparseMatrix() = default;

template <typename T>
Status BlockSparseMatrix<T>::Assign(const DeviceSparseMatrix<T>& matrix, int block_size) {
  return internal::CatchAsStatus([&] {
    internal::Require(matrix.device() == device(), "the CSR matrix is on ",
                      internal::DeviceName(matrix.device()), " and the block matrix is on ",
                      internal::DeviceName(device()));
    storage_ = std::make_unique<internal::BlockMatrix<T>>(internal::ConvertToBlocks(
        internal::QueueOf(context_), MatrixAccess::Storage(matrix).table(), block_size));
  });
}

template <typename T>
Status BlockSparseMatrix<T>::Assign(int64_t num_block_rows, int64_t num_block_columns,
                                    int block_size, Span<const int> row_offsets,
                                    Span<const int> columns, Span<const T> values) {
  return internal::CatchAsStatus([&] {
    storage_ = std::make_unique<internal::BlockMatrix<T>>(internal::CopyBlocks(
        internal::QueueOf(context_), internal::CheckedCount(num_block_rows, "block rows"),
        internal::CheckedCount(num_block_columns, "block columns"), block_size, row_offsets,
        columns, values));
  });
}

template <typename T>
Status BlockSparseMatrix<T>::MultiplyAdd(Span<const T> x, Span<T> y) const {
  return internal::BlockProduct(*this, x, y, /*add=*/true, context_.stream());
}

template <typename T>
Status BlockSparseMatrix<T>::Apply(const T* x, T* y, Stream stream) const {
  return internal::BlockProduct<T>(*this, {x, num_columns()}, {y, num_rows()}, /*add=*/false,
                                   stream);
}

template <typename T>
int64_t BlockSparseMatrix<T>::num_rows() const {
  return storage_ ? storage_->num_rows() : 0;
}

template <typename T>
int64_t BlockSparseMatrix<T>::num_columns() const {
  return storage_ ? storage_->num_columns() : 0;
}

template <typename T>
int BlockSparseMatrix<T>::block_size() const {
  return storage_ ? storage_->block_size : 0;
}

template <typename T>
Span<const int> BlockSparseMatrix<T>::row_offsets() const {
  return storage_ ? Span<const int>(storage_->index.offsets) : Span<const int>();
}

template <typename T>
Span<const int> BlockSparseMatrix<T>::columns() const {
  return storage_ ? Span<const int>(storage_->index.columns) : Span<const int>();
}

template <typename T>
Span<T> BlockSparseMatrix<T>::values() {
  return storage_ ? Span<T>(storage_->values) : Span<T>();
}

template class BlockSparseMatrix<float>;
template class BlockSparseMatrix<double>;

}  // namespace occator
