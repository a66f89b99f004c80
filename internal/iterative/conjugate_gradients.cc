#include "occator/conjugate_gradients.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/stopwatch.h"
#include "internal/device/trace.h"
#include "internal/iterative/cg_solver.h"
#include "internal/sparse/operands.h"

namespace occator {
namespace internal {
namespace {

constexpr int64_t kMaxReservedHistory = 1 << 20;

template <typename T>
CgRules RulesFor(const ConjugateGradientsOptions& options, int64_t size) {
  CgRules rules;
  rules.relative_tolerance =
      options.relative_tolerance.value_or(std::is_same_v<T, float> ? 1e-5 : 1e-8);
  rules.absolute_tolerance = options.absolute_tolerance;
  rules.max_iterations = options.max_iterations.value_or(std::max<int64_t>(1000, size));
  rules.verify_residual = true;
  rules.use_initial_guess = options.use_initial_guess;
  if (options.callback) rules.callback = std::cref(options.callback);
  for (const double tolerance : {rules.relative_tolerance, rules.absolute_tolerance}) {
    Require(tolerance >= 0 && std::isfinite(tolerance), "the tolerance ", tolerance,
            " is negative or not finite");
  }
  Require(rules.max_iterations >= 0, "the iteration limit ", rules.max_iterations, " is negative");
  return rules;
}

template <typename T>
void CheckOperators(const LinearOperator<T>& a, const LinearOperator<T>* preconditioner) {
  const int64_t size = a.num_rows();
  RequireSquare(size, a.num_columns());
  if (preconditioner == nullptr) return;
  Require(preconditioner->num_rows() == size && preconditioner->num_columns() == size,
          "the preconditioner is ", preconditioner->num_rows(), " x ",
          preconditioner->num_columns(), " and the operator is ", size, " x ", size);
  Require(preconditioner->device() == a.device(), "the preconditioner is on ",
          DeviceName(preconditioner->device()), " and the operator is on ", DeviceName(a.device()));
}

template <typename T>
typename CgSolver<T>::Operator OnQueue(const LinearOperator<T>* linear) {
  if (linear == nullptr) return {};
  return [linear](const Queue& queue, const T* x, T* y) {
    const internal::ScopedWork work(queue);
    ThrowIfFailed(linear->Apply(x, y, queue.stream()));
  };
}

void FailUnlessConverged(const CgResult& result) {
  const auto fail = [&](StatusCode code, const char* cause) {
    Fail(code, cause, " after ", result.iterations, " iterations, at a relative residual of ",
         result.residual_norm / result.rhs_norm);
  };
  switch (result.stop) {
    case CgStop::kSmallResidual:
      return;
    case CgStop::kIndefiniteOperator:
      return fail(StatusCode::kNotPositiveDefinite,
                  "the matrix is not positive definite: p'Ap <= 0");
    case CgStop::kIndefinitePreconditioner:
      return fail(StatusCode::kNotPositiveDefinite,
                  "the preconditioner is not positive definite: r'z <= 0");
    case CgStop::kCallback:
      return fail(StatusCode::kNotConverged, "not converged: stopped by the callback");
    case CgStop::kStalled:
      return fail(StatusCode::kNotConverged,
                  "not converged: rounding errors allow no further progress");
    case CgStop::kNotFinite:
      Require(std::isfinite(result.rhs_norm), "b has a value that is not finite");
      Require(result.iterations > 0,
              "the operator, the preconditioner or the initial guess has a value that is not "
              "finite");
      return fail(StatusCode::kNotConverged, "not converged: values overflowed");
    default:
      return fail(StatusCode::kNotConverged, "not converged: stopped by the iteration limit");
  }
}

}  // namespace
}  // namespace internal

// The solver, and copies of b and x for when the caller's cannot be used where they are.
template <typename T>
class ConjugateGradients<T>::WorkVectors {
 public:
  WorkVectors(const internal::Queue& queue, int64_t size)
      : device_(queue.device().id()), size_(size), solver_(queue, size) {}

  bool Fits(int device, int64_t size) const { return device == device_ && size == size_; }

  internal::CgResult Solve(const internal::Queue& queue, const LinearOperator<T>& a,
                           const LinearOperator<T>* preconditioner, const internal::CgRules& rules,
                           Span<const T> b, Span<T> x) {
    const bool copy_x = internal::NeedsCopy(queue, x.data(), size_, "x");
    const bool copy_b =
        internal::NeedsCopy(queue, b.data(), size_, "b") || (!copy_x && internal::Overlap(b, x));
    const T* rhs = copy_b ? CopyTo(queue, b, &b_) : b.data();
    T* solution = copy_x ? CopyTo(queue, x, &x_) : x.data();
    const internal::CgResult result = solver_.Solve(
        queue, internal::OnQueue(&a), internal::OnQueue(preconditioner), rules, rhs, solution);
    if (copy_x) {
      queue.Copy(x.data(), solution, size_);
      queue.Synchronize();
    }
    return result;
  }

 private:
  T* CopyTo(const internal::Queue& queue, Span<const T> vector, internal::Array<T>* copy) {
    if (copy->size() != size_) *copy = internal::Array<T>(queue.device(), size_);
    queue.Copy(copy->data(), vector.data(), size_);
    return copy->data();
  }

  int device_;
  int64_t size_;
  internal::CgSolver<T> solver_;
  internal::Array<T> b_;
  internal::Array<T> x_;
};

template <typename T>
ConjugateGradients<T>::ConjugateGradients() = default;
template <typename T>
ConjugateGradients<T>::ConjugateGradients(ConjugateGradientsOptions options)
    : options_(std::move(options)) {}
template <typename T>
ConjugateGradients<T>::ConjugateGradients(ConjugateGradients&& other) noexcept = default;
template <typename T>
ConjugateGradients<T>& ConjugateGradients<T>::operator=(ConjugateGradients&& other) noexcept =
    default;
template <typename T>
ConjugateGradients<T>::~ConjugateGradients() = default;

template <typename T>
Status ConjugateGradients<T>::Solve(const LinearOperator<T>& a, Span<const T> b, Span<T> x,
                                    Stream stream) {
  return Run(a, nullptr, b, x, stream);
}

template <typename T>
Status ConjugateGradients<T>::Solve(const LinearOperator<T>& a,
                                    const LinearOperator<T>& preconditioner, Span<const T> b,
                                    Span<T> x, Stream stream) {
  return Run(a, &preconditioner, b, x, stream);
}

template <typename T>
Status ConjugateGradients<T>::Run(const LinearOperator<T>& a,
                                  const LinearOperator<T>* preconditioner, Span<const T> b,
                                  Span<T> x, Stream stream) {
  return internal::CatchAsStatus([&] {
    const internal::ScopedTrace trace("conjugate gradients");
    const internal::Stopwatch stopwatch;
    summary_ = {};
    summary_.device = a.device();
    internal::CheckOperators(a, preconditioner);
    const int64_t size = a.num_rows();
    internal::Require(b.size() == size && x.size() == size, "the operator has ", size,
                      " rows, b has ", b.size(), " and x has ", x.size());
    internal::CgRules rules = internal::RulesFor<T>(options_, size);
    if (options_.record_residuals) {
      summary_.residual_history.reserve(
          std::min(rules.max_iterations, internal::kMaxReservedHistory) + 1);
      rules.history = &summary_.residual_history;
    }

    const internal::Queue queue =
        internal::QueueOf(Context(a.device(), stream, options_.num_threads));
    const internal::ScopedDevice current(queue.device());
    if (!workspace_ || !workspace_->Fits(a.device(), size)) {
      workspace_.reset();
      workspace_ = std::make_unique<WorkVectors>(queue, size);
    }
    internal::CgResult result;
    try {
      result = workspace_->Solve(queue, a, preconditioner, rules, b, x);
    } catch (...) {
      // The iterations that are queued still write x and the work vectors.
      static_cast<void>(internal::CatchAsStatus([&] { queue.Synchronize(); }));
      throw;
    }
    summary_.iterations = result.iterations;
    summary_.residual_norm = result.residual_norm;
    summary_.relative_residual = result.rhs_norm == 0 ? 0 : result.residual_norm / result.rhs_norm;
    summary_.seconds = stopwatch.seconds();
    internal::FailUnlessConverged(result);
  });
}

template class ConjugateGradients<float>;
template class ConjugateGradients<double>;

}  // namespace occator
