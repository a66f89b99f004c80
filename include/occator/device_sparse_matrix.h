#ifndef OCCATOR_DEVICE_SPARSE_MATRIX_H_
#define OCCATOR_DEVICE_SPARSE_MATRIX_H_

#include <cstdint>
#include <memory>

#include "occator/device.h"
#include "occator/linear_operator.h"
#include "occator/status.h"
#include "occator/triplets.h"
#include "occator/views.h"

namespace occator {

template <typename T>
class DeviceBuffer;

namespace internal {
struct MatrixAccess;
template <typename T>
class CsrMatrix;
}  // namespace internal

// A sparse matrix in CSR form in one device's memory, with up to 2³¹ − 2 entries. The columns of a
// row ascend without repeats. T is float or double. It is 0 x 0 until it is filled.
//
// Where a call takes a Triangle, kAsGiven is the matrix of just the entries given. kLower and
// kUpper make it symmetric: that triangle stands for both, and entries outside it are ignored.
//
// Work goes on the context's stream, except that of Apply. Products return once they are queued,
// and may come from several threads. The other calls return when their work is done, and leave
// the matrix as it was if they fail.
template <typename T>
class DeviceSparseMatrix final : public LinearOperator<T> {
 public:
  explicit DeviceSparseMatrix(const Context& context = {});
  DeviceSparseMatrix(DeviceSparseMatrix&& other) noexcept;
  DeviceSparseMatrix& operator=(DeviceSparseMatrix&& other) noexcept;
  ~DeviceSparseMatrix() override;

  // Copies a matrix of any format, from the host or this device. Repeats are summed.
  Status Assign(const SparseMatrixView<T>& matrix);
  // The same for a symmetric matrix, read and checked as SparseCholesky does: one triangle, or two
  // that agree. Stores both, which gives the fastest products.
  Status AssignSymmetric(const SparseMatrixView<T>& matrix);

  // Takes over CSR arrays on this device. After a failure they are still the caller's.
  Status Adopt(int64_t num_rows, int64_t num_columns, DeviceBuffer<int>&& row_offsets,
               DeviceBuffer<int>&& columns, DeviceBuffer<T>&& values,
               Triangle triangle = Triangle::kAsGiven);
  // Uses the caller's CSR arrays on this device where they are. They must outlive their use, and
  // only the values may change.
  Status Borrow(int64_t num_rows, int64_t num_columns, Span<const int> row_offsets,
                Span<const int> columns, Span<T> values, Triangle triangle = Triangle::kAsGiven);

  // Sums the triplets of each position, in the order in which they are given.
  Status Assemble(int64_t num_rows, int64_t num_columns, const TripletView<T>& triplets,
                  Triangle triangle = Triangle::kAsGiven);
  // New values on the same pattern. It takes one kernel if the positions are those of the last
  // assembly, in the same order. Otherwise they are mapped again, and entries without a triplet
  // become 0. A position outside the pattern fails, and so does a matrix from AssignSymmetric.
  Status Reassemble(const TripletView<T>& triplets);
  // New values for the entries that were last given, in their order.
  Status SetValues(Span<const T> values);

  // y += A x, and y += Aᵀ x, for vectors on this device. The first product with Aᵀ builds an index
  // by columns.
  Status MultiplyAdd(Span<const T> x, Span<T> y) const;
  Status TransposeMultiplyAdd(Span<const T> x, Span<T> y) const;
  Status Apply(const T* x, T* y, Stream stream) const override;

  int64_t num_rows() const override;
  int64_t num_columns() const override;
  int device() const override { return context_.device(); }
  const Context& context() const { return context_; }

  // The CSR arrays in the device's memory, as SparseCholesky takes them.
  SparseMatrixView<T> view() const;
  // The values of view(), for the caller's kernels to write.
  Span<T> values();

 private:
  friend struct internal::MatrixAccess;

  Context context_;
  std::unique_ptr<internal::CsrMatrix<T>> storage_;
};

}  // namespace occator

#endif  // OCCATOR_DEVICE_SPARSE_MATRIX_H_
