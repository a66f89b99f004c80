#include "occator/device_sparse_matrix.h"

#include <tuple>
#include <utility>

#include "internal/base/error.h"
#include "internal/sparse/matrices/csr_matrix.h"
#include "internal/sparse/matrices/index_check.h"
#include "internal/sparse/matrices/matrix_access.h"
#include "internal/sparse/matrices/products.h"
#include "internal/sparse/operands.h"
#include "occator/device_buffer.h"

namespace occator {

using internal::CatchAsStatus;
using internal::CsrMatrix;
using internal::MatrixAccess;
using internal::Queue;

namespace {

enum class Side { kMatrix, kTranspose };

template <typename T>
Status CsrProduct(const DeviceSparseMatrix<T>& matrix, Side side, Span<const T> x, Span<T> y,
                  bool add, Stream stream) {
  return CatchAsStatus([&] {
    const CsrMatrix<T>& storage = MatrixAccess::Storage(matrix);
    const Queue queue = internal::QueueOn(matrix.context(), stream);
    const internal::CsrTable<T> table =
        side == Side::kTranspose ? storage.TransposedTable(queue) : storage.table();
    internal::RequireOperands(queue, x, table.index.num_columns, y, table.index.num_rows);
    internal::Multiply(queue, table, {x.data(), y.data(), add});
  });
}

}  // namespace

template <typename T>
DeviceSparseMatrix<T>::DeviceSparseMatrix(const Context& context) : context_(context) {}
template <typename T>
DeviceSparseMatrix<T>::DeviceSparseMatrix(DeviceSparseMatrix&& other) noexcept = default;
template <typename T>
DeviceSparseMatrix<T>& DeviceSparseMatrix<T>::operator=(DeviceSparseMatrix&& other) noexcept =
    default;
template <typename T>
DeviceSparseMatrix<T>::~DeviceSparseMatrix() = default;

template <typename T>
Status DeviceSparseMatrix<T>::Assign(const SparseMatrixView<T>& matrix) {
  return CatchAsStatus([&] { storage_ = CsrMatrix<T>::Copy(internal::QueueOf(context_), matrix); });
}

template <typename T>
Status DeviceSparseMatrix<T>::AssignSymmetric(const SparseMatrixView<T>& matrix) {
  return CatchAsStatus(
      [&] { storage_ = CsrMatrix<T>::CopySymmetric(internal::QueueOf(context_), matrix); });
}

template <typename T>
Status DeviceSparseMatrix<T>::Adopt(int64_t num_rows, int64_t num_columns,
                                    DeviceBuffer<int>&& row_offsets, DeviceBuffer<int>&& columns,
                                    DeviceBuffer<T>&& values, Triangle triangle) {
  return CatchAsStatus([&] {
    auto owner =
        std::make_shared<std::tuple<DeviceBuffer<int>, DeviceBuffer<int>, DeviceBuffer<T>>>();
    internal::ThrowIfFailed(Borrow(num_rows, num_columns, row_offsets, columns, values, triangle));
    *owner = {std::move(row_offsets), std::move(columns), std::move(values)};
    storage_->Hold(std::move(owner));
  });
}

template <typename T>
Status DeviceSparseMatrix<T>::Borrow(int64_t num_rows, int64_t num_columns,
                                     Span<const int> row_offsets, Span<const int> columns,
                                     Span<T> values, Triangle triangle) {
  return CatchAsStatus([&] {
    const Queue queue = internal::QueueOf(context_);
    const internal::RowIndex index =
        internal::CheckRowIndex(queue, num_rows, num_columns, row_offsets, columns);
    storage_ = CsrMatrix<T>::Borrow(queue, index, values, triangle);
  });
}

template <typename T>
Status DeviceSparseMatrix<T>::Assemble(int64_t num_rows, int64_t num_columns,
                                       const TripletView<T>& triplets, Triangle triangle) {
  return CatchAsStatus([&] {
    storage_ = CsrMatrix<T>::Assemble(
        internal::QueueOf(context_), internal::CheckedCount(num_rows, "rows"),
        internal::CheckedCount(num_columns, "columns"), triplets, triangle);
  });
}

template <typename T>
Status DeviceSparseMatrix<T>::Reassemble(const TripletView<T>& triplets) {
  return CatchAsStatus(
      [&] { MatrixAccess::Storage(*this).Reassemble(internal::QueueOf(context_), triplets); });
}

template <typename T>
Status DeviceSparseMatrix<T>::SetValues(Span<const T> values) {
  return CatchAsStatus(
      [&] { MatrixAccess::Storage(*this).SetValues(internal::QueueOf(context_), values); });
}

template <typename T>
Status DeviceSparseMatrix<T>::MultiplyAdd(Span<const T> x, Span<T> y) const {
  return CsrProduct(*this, Side::kMatrix, x, y, /*add=*/true, context_.stream());
}

template <typename T>
Status DeviceSparseMatrix<T>::TransposeMultiplyAdd(Span<const T> x, Span<T> y) const {
  return CsrProduct(*this, Side::kTranspose, x, y, /*add=*/true, context_.stream());
}

template <typename T>
Status DeviceSparseMatrix<T>::Apply(const T* x, T* y, Stream stream) const {
  return CsrProduct<T>(*this, Side::kMatrix, {x, num_columns()}, {y, num_rows()}, /*add=*/false,
                       stream);
}

template <typename T>
int64_t DeviceSparseMatrix<T>::num_rows() const {
  return storage_ ? storage_->index().num_rows : 0;
}

template <typename T>
int64_t DeviceSparseMatrix<T>::num_columns() const {
  return storage_ ? storage_->index().num_columns : 0;
}

template <typename T>
SparseMatrixView<T> DeviceSparseMatrix<T>::view() const {
  if (!storage_) return {};
  const internal::RowIndex& index = storage_->index();
  auto view = SparseMatrixView<T>::Csr(index.num_rows, index.num_columns,
                                       {index.offsets, index.num_rows + 1},
                                       {index.columns, index.num_entries}, storage_->values());
  view.pattern.triangle = storage_->triangle();
  return view;
}

template <typename T>
Span<T> DeviceSparseMatrix<T>::values() {
  return storage_ ? storage_->values() : Span<T>();
}

template class DeviceSparseMatrix<float>;
template class DeviceSparseMatrix<double>;

}  // namespace occator
