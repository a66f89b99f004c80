// Link occator::mpi to use this.

#ifndef OCCATOR_MPI_SPARSE_CHOLESKY_H_
#define OCCATOR_MPI_SPARSE_CHOLESKY_H_

#include <mpi.h>

#include <memory>

#include "occator/sparse_cholesky.h"

namespace occator::mpi {

// An occator::SparseCholesky whose factor is divided among the ranks of a communicator.
//
//   occator::mpi::SparseCholesky<double> solver(MPI_COMM_WORLD);
//   Status status = solver.Factorize(SparseMatrixView<double>::Coo(n, n, rows, columns, values));
//   if (status.ok()) status = solver.Solve(b, x);
//
// Each rank gives some entries of the n × n matrix, or none. Those that several give are summed.
// Arrays are in host or GPU memory, and every call returns once its work is done.
//
// All calls but summary() are collective, the constructor and destructor too: every rank makes them
// in the same order, from one thread at a time that may call MPI. Every rank gets the same status.
// An error in MPI itself, such as a lost rank, ends the job.
template <typename T>
class SparseCholesky {
 public:
  // The ranks of a node take turns through `options.devices`, or else through its GPUs. Without a
  // number of threads, they divide its cores. The other options are rank 0's. On several ranks the
  // factorizer is kMultifrontal. A failure here is the status of every later call.
  explicit SparseCholesky(MPI_Comm ranks, const SparseCholeskyOptions& options = {});
  SparseCholesky(SparseCholesky&& other) noexcept;
  SparseCholesky& operator=(SparseCholesky&& other) noexcept;
  ~SparseCholesky();

  // A rank without entries may pass an empty view, of 0 rows.
  Status Analyze(const SparsePatternView& pattern, Stream stream = nullptr);
  Status Factorize(const SparseMatrixView<double>& matrix, Stream stream = nullptr);
  Status Factorize(const SparseMatrixView<float>& matrix, Stream stream = nullptr);
  // New values of the entries that this rank gave.
  Status Refactorize(Span<const double> values, Stream stream = nullptr);
  Status Refactorize(Span<const float> values, Stream stream = nullptr);

  // Rank 0 gives the whole of b. Another rank gives the same b or an empty view, and with an empty
  // b may also give an empty x. Every other x gets the whole solution, with the same bits.
  Status Solve(DenseView<const T> b, DenseView<T> x, Stream stream = nullptr);

  // The same on every rank. Share k is rank k's.
  SparseCholeskySummary summary() const;

 private:
  class Impl;

  template <typename Call>
  Status Run(const Call& call);

  std::unique_ptr<Impl> impl_;
  Status start_;
};

}  // namespace occator::mpi

#endif  // OCCATOR_MPI_SPARSE_CHOLESKY_H_
