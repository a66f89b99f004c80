// Matrices of square dense blocks of one size, in one device's memory. A block is stored by rows.
// T is float or double. Calls follow the rules of DeviceSparseMatrix.

#ifndef OCCATOR_BLOCK_MATRICES_H_
#define OCCATOR_BLOCK_MATRICES_H_

#include <cstdint>
#include <memory>

#include "occator/device.h"
#include "occator/device_sparse_matrix.h"
#include "occator/linear_operator.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

namespace internal {
template <typename T>
struct BlockMatrix;
}  // namespace internal

// Block CSR. Products are tuned for blocks of 2, 3, 4, 6, 9 and 16, and right for any.
template <typename T>
class BlockSparseMatrix final : public LinearOperator<T> {
 public:
  explicit BlockSparseMatrix(const Context& context = {});
  BlockSparseMatrix(BlockSparseMatrix&& other) noexcept;
  BlockSparseMatrix& operator=(BlockSparseMatrix&& other) noexcept;
  ~BlockSparseMatrix() override;

  // Converts a matrix on the same device, filling its blocks with zeros. The block size divides
  // both dimensions. 0 is the size up to 16 that takes the least memory.
  Status Assign(const DeviceSparseMatrix<T>& matrix, int block_size = 0);
  // Copies block CSR arrays from the host or this device. The columns of a row ascend.
  Status Assign(int64_t num_block_rows, int64_t num_block_columns, int block_size,
                Span<const int> row_offsets, Span<const int> columns, Span<const T> values);

  // y += A x.
  Status MultiplyAdd(Span<const T> x, Span<T> y) const;
  Status Apply(const T* x, T* y, Stream stream) const override;

  int64_t num_rows() const override;
  int64_t num_columns() const override;
  int device() const override { return context_.device(); }
  const Context& context() const { return context_; }
  int block_size() const;

  // In the device's memory. The indices count blocks.
  Span<const int> row_offsets() const;
  Span<const int> columns() const;
  Span<T> values();

 private:
  friend struct internal::MatrixAccess;

  Context context_;
  std::unique_ptr<internal::BlockMatrix<T>> storage_;
};

template <typename T>
class BlockDiagonalMatrix final : public LinearOperator<T> {
 public:
  explicit BlockDiagonalMatrix(const Context& context = {});
  BlockDiagonalMatrix(BlockDiagonalMatrix&& other) noexcept;
  BlockDiagonalMatrix& operator=(BlockDiagonalMatrix&& other) noexcept;
  ~BlockDiagonalMatrix() override;

  // Copies the blocks, one after another, from the host or this device.
  Status Assign(int block_size, Span<const T> values);

  // y += D x.
  Status MultiplyAdd(Span<const T> x, Span<T> y) const;
  Status Apply(const T* x, T* y, Stream stream) const override;

  int64_t num_rows() const override;
  int64_t num_columns() const override { return num_rows(); }
  int device() const override { return context_.device(); }
  const Context& context() const { return context_; }
  int block_size() const;

  // In the device's memory.
  Span<T> values();

 private:
  friend struct internal::MatrixAccess;

  Context context_;
  std::unique_ptr<internal::BlockMatrix<T>> storage_;
};

// y = W D Z x, as in a Schur complement. D Z x takes one kernel. It serves one stream at a time.
template <typename T>
class BlockTripleProduct final : public LinearOperator<T> {
 public:
  BlockTripleProduct();
  BlockTripleProduct(BlockTripleProduct&& other) noexcept;
  BlockTripleProduct& operator=(BlockTripleProduct&& other) noexcept;
  ~BlockTripleProduct() override;

  // The factors are on one device, and D and Z have one block size. They are not copied: they must
  // outlive their use, and new values in them take effect at once. A null W is the identity.
  Status Assign(const LinearOperator<T>* w, const BlockDiagonalMatrix<T>* d,
                const BlockSparseMatrix<T>* z);

  Status Apply(const T* x, T* y, Stream stream) const override;
  int64_t num_rows() const override;
  int64_t num_columns() const override;
  int device() const override;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator

#endif  // OCCATOR_BLOCK_MATRICES_H_
