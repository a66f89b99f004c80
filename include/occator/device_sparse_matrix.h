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

// A sparse matrix in CSR form in one device's memory, with up to 2³¹ − 1 entries. The columns of a
// row ascend without repeats. T is float or double. It is 0 x 0 until it is filled.
//
// Where a call takes a Triangle, kAsGiven is the matrix of just the entries given. kLower and
// kUpper make it symmetric: that triangle stands for both, and entries outside it are ignored.
//
// Products are queued on `stream`, and may run from several threads. The other calls return when
// their work is done. A call that fails to replace the matrix leaves it as it was.
template <typename T>
class DeviceSparseMatrix final : public LinearOperator<T> {
 public:
  // `num_threads` bounds the CPU threads. 0 is one for each core.
  explicit DeviceSparseMatrix(int device = kHost, int num_threads = 0);
  DeviceSparseMatrix(DeviceSparseMatrix&& other) noexcept;
  DeviceSparseMatrix& operator=(DeviceSparseMatrix&& other) noexcept;
  ~DeviceSparseMatrix() override;

  // Copies a matrix of any format, from the host or this device. Repeats are summed.
  Status Assign(const SparseMatrixView<T>& matrix, Stream stream = nullptr);
  // The same for a symmetric matrix, read and checked as SparseCholesky does: one triangle, or two
  // that agree. Stores both, which gives the fastest products.
  Status AssignSymmetric(const SparseMatrixView<T>& matrix, Stream stream = nullptr);

  // Takes over CSR arrays on this device. After a failure they are still the caller's.
  Status Adopt(int64_t num_rows, int64_t num_columns, DeviceBuffer<int>&& row_offsets,
               DeviceBuffer<int>&& columns, DeviceBuffer<T>&& values,
               Triangle triangle = Triangle::kAsGiven, Stream stream = nullptr);
  // Uses the caller's CSR arrays on this device where they are. They must outlive their use, and
  // only the values may change.
  Status Borrow(int64_t num_rows, int64_t num_columns, Span<const int> row_offsets,
                Span<const int> columns, Span<T> values, Triangle triangle = Triangle::kAsGiven,
                Stream stream = nullptr);

  // Sums the triplets of each position, in the order in which they are given.
  Status Assemble(int64_t num_rows, int64_t num_columns, const TripletView<T>& triplets,
                  Triangle triangle = Triangle::kAsGiven, Stream stream = nullptr);
  // New values on the same pattern. It takes one kernel if the positions are those of the last
  // assembly, in the same order. Otherwise they are mapped again, and entries without a triplet
  // become 0. A position outside the pattern fails, and leaves the values unspecified.
  Status Reassemble(const TripletView<T>& triplets, Stream stream = nullptr);
  // New values for the entries that were last given, in their order.
  Status SetValues(Span<const T> values, Stream stream = nullptr);

  // y += A x, and y += Aᵀ x, for vectors on this device. The first product with Aᵀ builds an index
  // by columns.
  Status MultiplyAdd(Span<const T> x, Span<T> y, Stream stream = nullptr) const;
  Status TransposeMultiplyAdd(Span<const T> x, Span<T> y, Stream stream = nullptr) const;
  Status Apply(const T* x, T* y, Stream stream) const override;

  int64_t num_rows() const override;
  int64_t num_columns() const override;
  int device() const override { return device_; }

  // The CSR arrays in the device's memory, as SparseCholesky takes them.
  SparseMatrixView<T> view() const;
  // The values of view(), for the caller's kernels to write.
  Span<T> values();

 private:
  friend struct internal::MatrixAccess;

  int device_;
  int num_threads_;
  std::unique_ptr<internal::CsrMatrix<T>> storage_;
};

}  // namespace occator

#endif  // OCCATOR_DEVICE_SPARSE_MATRIX_H_
