#include <utility>

#include "internal/base/error.h"
#include "internal/device/trace.h"
#include "internal/iterative/incomplete_factor.h"
#include "internal/sparse/matrices/csr_matrix.h"
#include "internal/sparse/matrices/matrix_access.h"
#include "occator/preconditioners.h"

namespace occator {
namespace internal {
namespace {

template <typename T>
void RequirePositiveDiagonal(const Queue& queue, const CsrTable<T>& matrix) {
  FirstFault fault(queue);
  ForEach(queue, matrix.index.num_rows, FindBadDiagonal<T>{matrix, fault.word()});
  if (const auto column = fault.Take(queue)) {
    Fail(StatusCode::kNotPositiveDefinite, "the matrix is not positive definite at column ",
         *column);
  }
}

}  // namespace
}  // namespace internal

template <typename T>
struct IncompleteCholesky<T>::Impl {
  Context context;
  uint64_t pattern_id;
  int64_t size;
  internal::IncompleteFactor<T> factor;
};

template <typename T>
IncompleteCholesky<T>::IncompleteCholesky(IncompleteCholeskyOptions options) : options_(options) {}
template <typename T>
IncompleteCholesky<T>::IncompleteCholesky(IncompleteCholesky&& other) noexcept = default;
template <typename T>
IncompleteCholesky<T>& IncompleteCholesky<T>::operator=(IncompleteCholesky&& other) noexcept =
    default;
template <typename T>
IncompleteCholesky<T>::~IncompleteCholesky() = default;

template <typename T>
Status IncompleteCholesky<T>::Compute(const DeviceSparseMatrix<T>& matrix) {
  return internal::CatchAsStatus([&] {
    const internal::ScopedTrace trace("incomplete Cholesky");
    std::unique_ptr<Impl> impl = std::move(impl_);
    const internal::CsrMatrix<T>& storage = internal::MatrixAccess::Storage(matrix);
    const internal::CsrTable<T> table = storage.table();
    const internal::Queue queue = internal::QueueOf(matrix.context());
    internal::RequireSquare(matrix.num_rows(), matrix.num_columns());
    internal::RequireFinite(queue, table.values, storage.values().size());
    internal::RequirePositiveDiagonal(queue, table);
    if (!impl || impl->pattern_id != storage.pattern_id()) {
      impl.reset();
      impl = std::make_unique<Impl>(Impl{matrix.context(),
                                         storage.pattern_id(),
                                         matrix.num_rows(),
                                         {queue, table.index, options_}});
    }
    impl->factor.Factorize(queue, table);
    impl_ = std::move(impl);
  });
}

template <typename T>
Status IncompleteCholesky<T>::Apply(const T* x, T* y, Stream stream) const {
  return internal::CatchAsStatus([&] {
    internal::Require(impl_ != nullptr, "the preconditioner has no factor");
    const internal::Queue queue = internal::QueueOn(impl_->context, stream);
    internal::RequireOperands<T>(queue, {x, impl_->size}, impl_->size, {y, impl_->size},
                                 impl_->size);
    impl_->factor.Solve(queue, x, y);
  });
}

template <typename T>
int64_t IncompleteCholesky<T>::num_rows() const {
  return impl_ ? impl_->size : 0;
}

template <typename T>
int IncompleteCholesky<T>::device() const {
  return impl_ ? impl_->context.device() : kHost;
}

template <typename T>
IncompleteCholeskySummary IncompleteCholesky<T>::summary() const {
  return impl_ ? impl_->factor.summary() : IncompleteCholeskySummary();
}

template class IncompleteCholesky<float>;
template class IncompleteCholesky<double>;

}  // namespace occator
