// Preconditioners for ConjugateGradients. Each serves one solve at a time. Compute works in the
// context of its matrix, returns when it is done, and keeps no reference to the matrix.

#ifndef OCCATOR_PRECONDITIONERS_H_
#define OCCATOR_PRECONDITIONERS_H_

#include <cstdint>
#include <memory>

#include "occator/block_matrices.h"
#include "occator/device.h"
#include "occator/device_sparse_matrix.h"
#include "occator/linear_operator.h"
#include "occator/sparse_cholesky.h"
#include "occator/status.h"

namespace occator {

// The inverse of the diagonal, or of the diagonal blocks.
template <typename T>
class JacobiPreconditioner final : public LinearOperator<T> {
 public:
  // The block size, at most 32, divides the number of rows. 0 finds it from the pattern.
  Status Compute(const DeviceSparseMatrix<T>& matrix, int block_size = 1);
  Status Compute(const BlockSparseMatrix<T>& matrix);

  Status Apply(const T* x, T* y, Stream stream) const override {
    return inverse_.Apply(x, y, stream);
  }
  int64_t num_rows() const override { return inverse_.num_rows(); }
  int64_t num_columns() const override { return inverse_.num_columns(); }
  int device() const override { return inverse_.device(); }

 private:
  BlockDiagonalMatrix<T> inverse_;
};

enum class IncompleteOrdering {
  // On a GPU, kMulticolor if kNatural has far more levels. On the CPU, kNatural.
  kAuto,
  kNatural,
  // Takes more iterations, but each of them has few levels.
  kMulticolor,
};

struct IncompleteCholeskyOptions {
  IncompleteOrdering ordering = IncompleteOrdering::kAuto;
  // The factor has the pattern of the matrix's square blocks of this size, at most 16, which
  // divides the number of rows. 0 is the largest whose blocks are mostly full.
  int block_size = 0;
};

struct IncompleteCholeskySummary {
  IncompleteOrdering ordering = IncompleteOrdering::kAuto;
  int block_size = 0;
  // The steps of a sweep that must run one after another.
  int num_levels = 0;
  // The factor is that of A + shift · diag(A). It is 0 unless A's own broke down.
  double shift = 0;
};

// IC(0): Cholesky's method on the pattern of the matrix, with all fill dropped.
template <typename T>
class IncompleteCholesky final : public LinearOperator<T> {
 public:
  explicit IncompleteCholesky(IncompleteCholeskyOptions options = {});
  IncompleteCholesky(IncompleteCholesky&& other) noexcept;
  IncompleteCholesky& operator=(IncompleteCholesky&& other) noexcept;
  ~IncompleteCholesky() override;

  // Reads the lower triangle of a symmetric matrix. Only the numeric work is repeated for the
  // matrix of the last call with new values. After a failure there is no factor.
  Status Compute(const DeviceSparseMatrix<T>& matrix);

  Status Apply(const T* x, T* y, Stream stream) const override;
  int64_t num_rows() const override;
  int64_t num_columns() const override { return num_rows(); }
  int device() const override;

  IncompleteCholeskySummary summary() const;

 private:
  struct Impl;
  IncompleteCholeskyOptions options_;
  std::unique_ptr<Impl> impl_;
};

// A SparseCholesky as a preconditioner: of a nearby matrix, or in float under an iteration in
// double, as CholeskyPreconditioner<double, float>.
template <typename T, typename FactorScalar = T>
class CholeskyPreconditioner final : public LinearOperator<T> {
 public:
  // The context is that of the iteration. If that is on a GPU and the solver's options list
  // devices, it is among them.
  explicit CholeskyPreconditioner(const Context& context = {});
  CholeskyPreconditioner(CholeskyPreconditioner&& other) noexcept;
  CholeskyPreconditioner& operator=(CholeskyPreconditioner&& other) noexcept;
  ~CholeskyPreconditioner() override;

  // The solver has a factor, and must outlive its use here. It may be factorized again between
  // solves, at the same size.
  Status Assign(SparseCholesky<FactorScalar>* solver);

  Status Apply(const T* x, T* y, Stream stream) const override;
  int64_t num_rows() const override;
  int64_t num_columns() const override { return num_rows(); }
  int device() const override { return context_.device(); }

 private:
  struct Impl;
  Context context_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator

#endif  // OCCATOR_PRECONDITIONERS_H_
