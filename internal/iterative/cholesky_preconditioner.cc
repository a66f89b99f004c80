#include <type_traits>
#include <utility>

#include "internal/base/error.h"
#include "internal/iterative/cg_steps.h"
#include "internal/iterative/convert.h"
#include "internal/primitives/reduce.h"
#include "internal/sparse/operands.h"
#include "occator/preconditioners.h"

namespace occator {

template <typename T, typename FactorScalar>
struct CholeskyPreconditioner<T, FactorScalar>::Impl {
  SparseCholesky<FactorScalar>* solver;
  int64_t size;
  // Only between two precisions.
  internal::Array<FactorScalar> converted;
  internal::Array<internal::CgState> state;
  internal::Reducer reducer;
};

template <typename T, typename FactorScalar>
CholeskyPreconditioner<T, FactorScalar>::CholeskyPreconditioner(const Context& context)
    : context_(context) {}
template <typename T, typename FactorScalar>
CholeskyPreconditioner<T, FactorScalar>::CholeskyPreconditioner(
    CholeskyPreconditioner&& other) noexcept = default;
template <typename T, typename FactorScalar>
CholeskyPreconditioner<T, FactorScalar>& CholeskyPreconditioner<T, FactorScalar>::operator=(
    CholeskyPreconditioner&& other) noexcept = default;
template <typename T, typename FactorScalar>
CholeskyPreconditioner<T, FactorScalar>::~CholeskyPreconditioner() = default;

template <typename T, typename FactorScalar>
Status CholeskyPreconditioner<T, FactorScalar>::Assign(SparseCholesky<FactorScalar>* solver) {
  return internal::CatchAsStatus([&] {
    internal::Require(solver != nullptr, "the solver is null");
    const internal::Queue queue = internal::QueueOf(context_);
    const int64_t size = solver->summary().num_rows;
    // The solver allocates in its first solve, which should not be one inside the iteration.
    internal::Array<FactorScalar> zeros(queue.device(), size);
    queue.Zero(zeros.data(), size);
    internal::ThrowIfFailed(solver->Solve(zeros, zeros, queue.stream()));
    if (std::is_same_v<T, FactorScalar>) zeros = {};
    impl_ = std::make_unique<Impl>(
        Impl{solver, size, std::move(zeros), {queue.device(), 1}, internal::Reducer(queue)});
    queue.Synchronize();
  });
}

template <typename T, typename FactorScalar>
Status CholeskyPreconditioner<T, FactorScalar>::Apply(const T* x, T* y, Stream stream) const {
  return internal::CatchAsStatus([&] {
    internal::Require(impl_ != nullptr, "the preconditioner has no factor");
    const internal::Queue queue = internal::QueueOn(context_, stream);
    const Span<const T> from(x, impl_->size);
    const Span<T> to(y, impl_->size);
    internal::RequireOperands(queue, from, from.size(), to, to.size());
    if constexpr (std::is_same_v<T, FactorScalar>) {
      internal::ThrowIfFailed(impl_->solver->Solve(from, to, stream));
    } else {
      const Span<FactorScalar> work = impl_->converted;
      // A late residual is small enough to vanish in float.
      impl_->reducer.Run(queue, work.size(), internal::ChooseScale<T>{impl_->state.data(), x});
      const double* scale = &impl_->state.data()->scale;
      ForEach(queue, work.size(),
              internal::ConvertVector<T, FactorScalar>{x, work.data(), scale, /*divides=*/false});
      internal::ThrowIfFailed(impl_->solver->Solve(work, work, stream));
      ForEach(queue, work.size(),
              internal::ConvertVector<FactorScalar, T>{work.data(), y, scale, /*divides=*/true});
    }
  });
}

template <typename T, typename FactorScalar>
int64_t CholeskyPreconditioner<T, FactorScalar>::num_rows() const {
  return impl_ ? impl_->size : 0;
}

template class CholeskyPreconditioner<float, float>;
template class CholeskyPreconditioner<float, double>;
template class CholeskyPreconditioner<double, float>;
template class CholeskyPreconditioner<double, double>;

}  // namespace occator
