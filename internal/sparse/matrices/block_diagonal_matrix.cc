#include "internal/base/error.h"
#include "internal/sparse/faults.h"
#include "internal/sparse/matrices/block_structure.h"
#include "internal/sparse/matrices/matrix_access.h"
#include "internal/sparse/matrices/products.h"
#include "occator/block_matrices.h"

namespace occator {
namespace internal {
namespace {

template <typename T>
BlockMatrix<T> CopyDiagonalBlocks(const Queue& queue, int block_size, Span<const T> values) {
  CheckBlockSize(block_size, kMaxBlockSize, 0, 0);
  Require(values.size() % (int64_t{block_size} * block_size) == 0, values.size(),
          " values are not a whole number of blocks of size ", block_size);
  const int num_blocks = CheckedCount(values.size() / block_size, "rows") / block_size;
  BlockMatrix<T> matrix = {{num_blocks, num_blocks, {}, {}},
                           block_size,
                           CopyToDevice(queue, values, "the array of values")};
  RequireFinite(queue, matrix.values.data(), values.size());
  return matrix;
}

template <typename T>
Status DiagonalProduct(const BlockDiagonalMatrix<T>& matrix, Span<const T> x, Span<T> y, bool add,
                       Stream stream) {
  return CatchAsStatus([&] {
    const BlockMatrix<T>& storage = MatrixAccess::Storage(matrix);
    const Queue queue = QueueOn(matrix.context(), stream);
    RequireOperands(queue, x, storage.num_rows(), y, storage.num_rows());
    ForEach(
        queue, storage.num_rows(),
        MultiplyDiagonal<T>{storage.values.data(), storage.block_size, {x.data(), y.data(), add}});
  });
}

}  // namespace
}  // namespace internal

template <typename T>
BlockDiagonalMatrix<T>::BlockDiagonalMatrix(const Context& context) : context_(context) {}
template <typename T>
BlockDiagonalMatrix<T>::BlockDiagonalMatrix(BlockDiagonalMatrix&& other) noexcept = default;
template <typename T>
BlockDiagonalMatrix<T>& BlockDiagonalMatrix<T>::operator=(BlockDiagonalMatrix&& other) noexcept =
    default;
template <typename T>
BlockDiagonalMatrix<T>::~BlockDiagonalMatrix() = default;

template <typename T>
Status BlockDiagonalMatrix<T>::Assign(int block_size, Span<const T> values) {
  return internal::CatchAsStatus([&] {
    storage_ = std::make_unique<internal::BlockMatrix<T>>(
        internal::CopyDiagonalBlocks(internal::QueueOf(context_), block_size, values));
  });
}

template <typename T>
Status BlockDiagonalMatrix<T>::MultiplyAdd(Span<const T> x, Span<T> y) const {
  return internal::DiagonalProduct(*this, x, y, /*add=*/true, context_.stream());
}

template <typename T>
Status BlockDiagonalMatrix<T>::Apply(const T* x, T* y, Stream stream) const {
  return internal::DiagonalProduct<T>(*this, {x, num_rows()}, {y, num_rows()}, /*add=*/false,
                                      stream);
}

template <typename T>
int64_t BlockDiagonalMatrix<T>::num_rows() const {
  return storage_ ? storage_->num_rows() : 0;
}

template <typename T>
int BlockDiagonalMatrix<T>::block_size() const {
  return storage_ ? storage_->block_size : 0;
}

template <typename T>
Span<T> BlockDiagonalMatrix<T>::values() {
  return storage_ ? Span<T>(storage_->values) : Span<T>();
}

template class BlockDiagonalMatrix<float>;
template class BlockDiagonalMatrix<double>;

}  // namespace occator
