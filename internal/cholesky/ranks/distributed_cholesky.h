#ifndef OCCATOR_INTERNAL_CHOLESKY_RANKS_DISTRIBUTED_CHOLESKY_H_
#define OCCATOR_INTERNAL_CHOLESKY_RANKS_DISTRIBUTED_CHOLESKY_H_

#include <memory>

#include "internal/base/communicator.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// A SparseCholesky with a share on each rank of a communicator. occator/mpi/sparse_cholesky.h has
// the contract of each call. Here they throw, with the same status on every rank.
template <typename T>
class DistributedCholesky {
 public:
  // Not collective. The communicator must outlive it. `options.devices` is this rank's one device.
  DistributedCholesky(Communicator& ranks, SparseCholeskyOptions options);
  ~DistributedCholesky();

  void Analyze(const SparsePatternView& pattern, Stream stream = nullptr);
  // V is float or double.
  template <typename V>
  void Factorize(const SparseMatrixView<V>& matrix, Stream stream = nullptr);
  template <typename V>
  void Refactorize(Span<const V> values, Stream stream = nullptr);
  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream = nullptr);

  // As of the last analysis or factorization.
  const SparseCholeskySummary& summary() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_RANKS_DISTRIBUTED_CHOLESKY_H_
