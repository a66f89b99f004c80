#include <utility>

#include "internal/base/error.h"
#include "internal/cholesky/ranks/distributed_cholesky.h"
#include "internal/mpi/mpi_communicator.h"
#include "occator/mpi/sparse_cholesky.h"

namespace occator::mpi {

template <typename T>
class SparseCholesky<T>::Impl {
 public:
  Impl(const std::shared_ptr<internal::MpiCommunicator>& ranks, SparseCholeskyOptions options)
      : ranks_(ranks), solver_(*ranks, ForThisRank(*ranks, std::move(options))) {}

  internal::DistributedCholesky<T>& solver() { return solver_; }

 private:
  static SparseCholeskyOptions ForThisRank(const internal::MpiCommunicator& ranks,
                                           SparseCholeskyOptions options) {
    options.devices = {ranks.ChooseDevice(options.devices)};
    options.num_threads = ranks.ChooseNumThreads(options.num_threads);
    return options;
  }

  std::shared_ptr<internal::MpiCommunicator> ranks_;
  internal::DistributedCholesky<T> solver_;
};

template <typename T>
SparseCholesky<T>::SparseCholesky(MPI_Comm ranks, const SparseCholeskyOptions& options) {
  start_ = internal::CatchAsStatus([&] {
    std::unique_ptr<internal::MpiCommunicator> duplicate =
        internal::MpiCommunicator::Duplicate(ranks);
    // This outlives a failure of the Impl, which the ranks still have to agree on.
    std::shared_ptr<internal::MpiCommunicator> shared;
    duplicate->Together([&] {
      shared = std::move(duplicate);
      impl_ = std::make_unique<Impl>(shared, options);
    });
  });
  if (!start_.ok()) impl_.reset();
}

template <typename T>
SparseCholesky<T>::SparseCholesky(SparseCholesky&& other) noexcept = default;

template <typename T>
SparseCholesky<T>& SparseCholesky<T>::operator=(SparseCholesky&& other) noexcept = default;

template <typename T>
SparseCholesky<T>::~SparseCholesky() = default;

template <typename T>
template <typename Call>
Status SparseCholesky<T>::Run(const Call& call) {
  return internal::CatchAsStatus([&] {
    internal::ThrowIfFailed(start_);
    internal::Require(impl_ != nullptr, "the solver has been moved from");
    call(impl_->solver());
  });
}

template <typename T>
Status SparseCholesky<T>::Analyze(const SparsePatternView& pattern, Stream stream) {
  return Run([&](auto& solver) { solver.Analyze(pattern, stream); });
}

template <typename T>
Status SparseCholesky<T>::Factorize(const SparseMatrixView<double>& matrix, Stream stream) {
  return Run([&](auto& solver) { solver.Factorize(matrix, stream); });
}

template <typename T>
Status SparseCholesky<T>::Factorize(const SparseMatrixView<float>& matrix, Stream stream) {
  return Run([&](auto& solver) { solver.Factorize(matrix, stream); });
}

template <typename T>
Status SparseCholesky<T>::Refactorize(Span<const double> values, Stream stream) {
  return Run([&](auto& solver) { solver.Refactorize(values, stream); });
}

template <typename T>
Status SparseCholesky<T>::Refactorize(Span<const float> values, Stream stream) {
  return Run([&](auto& solver) { solver.Refactorize(values, stream); });
}

template <typename T>
Status SparseCholesky<T>::Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
  return Run([&](auto& solver) { solver.Solve(b, x, stream); });
}

template <typename T>
SparseCholeskySummary SparseCholesky<T>::summary() const {
  SparseCholeskySummary summary;
  if (impl_)
    static_cast<void>(internal::CatchAsStatus([&] { summary = impl_->solver().summary(); }));
  return summary;
}

template class SparseCholesky<float>;
template class SparseCholesky<double>;

}  // namespace occator::mpi
