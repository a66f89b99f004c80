#include "internal/python/iteration.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include <optional>
#include <string>
#include <variant>

#include "internal/python/array.h"
#include "internal/python/factor.h"
#include "occator/conjugate_gradients.h"
#include "occator/device_sparse_matrix.h"
#include "occator/preconditioners.h"

namespace occator::python {
namespace {

// "none", "jacobi", "ic0", or a factor.
using PreconditionerChoice = std::variant<std::string, Factor*>;

template <typename T>
class Iteration {
 public:
  Iteration(const Context& context, const ConjugateGradientsOptions& options)
      : context_(context), matrix_(context), solver_(options) {}

  // x is on the host or on the device of the iteration.
  nb::dict Run(const SparseArrays& matrix, const PreconditionerChoice& choice, const Array& b,
               const Array* guess, const Array& x) {
    const SparseMatrixView<T> view = matrix.View<T>();
    b_ = b.AsSpan<const T>();
    x_ = x.AsSpan<T>();
    const T* start = guess == nullptr ? nullptr : guess->AsSpan<const T>().data();
    const Status status = WithoutGil([&] {
      Status step = matrix_.AssignSymmetric(view);
      if (step.ok() && start != nullptr) {
        step = CopyBytes(context_, start, x_.data(), x_.size() * sizeof(T));
      }
      return step.ok() ? std::visit([&](const auto& m) { return SolveWith(m); }, choice) : step;
    });
    if (status.code() != StatusCode::kNotConverged) RaiseIfFailed(status);

    const ConjugateGradientsSummary& summary = solver_.summary();
    nb::dict fields;
    fields["failure"] = status.message();
    fields["iterations"] = summary.iterations;
    fields["residual_norm"] = summary.residual_norm;
    fields["relative_residual"] = summary.relative_residual;
    fields["seconds"] = summary.seconds;
    return fields;
  }

 private:
  Status SolveWith(const std::string& name) {
    if (name == "jacobi") {
      JacobiPreconditioner<T> jacobi;
      const Status status = jacobi.Compute(matrix_, /*block_size=*/1);
      return status.ok() ? Solve(jacobi) : status;
    }
    if (name == "ic0") {
      IncompleteCholesky<T> incomplete;
      const Status status = incomplete.Compute(matrix_);
      return status.ok() ? Solve(incomplete) : status;
    }
    return solver_.Solve(matrix_, b_, x_, context_.stream());
  }

  Status SolveWith(Factor* factor) {
    return std::visit([&](auto& cholesky) { return SolveWithFactor(&cholesky); }, factor->solver());
  }

  template <typename FactorScalar>
  Status SolveWithFactor(SparseCholesky<FactorScalar>* cholesky) {
    CholeskyPreconditioner<T, FactorScalar> preconditioner(context_);
    const Status status = preconditioner.Assign(cholesky);
    return status.ok() ? Solve(preconditioner) : status;
  }

  Status Solve(const LinearOperator<T>& preconditioner) {
    return solver_.Solve(matrix_, preconditioner, b_, x_, context_.stream());
  }

  Context context_;
  DeviceSparseMatrix<T> matrix_;
  ConjugateGradients<T> solver_;
  Span<const T> b_;
  Span<T> x_;
};

nb::dict Iterate(const SparseArrays& matrix, const PreconditionerChoice& choice, const Array& b,
                 const Array* guess, const Array& x, std::optional<double> relative_tolerance,
                 double absolute_tolerance, std::optional<int64_t> max_iterations, int device,
                 uintptr_t stream, int num_threads) {
  ConjugateGradientsOptions options;
  options.relative_tolerance = relative_tolerance;
  options.absolute_tolerance = absolute_tolerance;
  options.max_iterations = max_iterations;
  options.use_initial_guess = guess != nullptr;
  options.num_threads = num_threads;
  const Context context(device, ToStream(stream), num_threads);
  if (b.Holds<float>()) return Iteration<float>(context, options).Run(matrix, choice, b, guess, x);
  return Iteration<double>(context, options).Run(matrix, choice, b, guess, x);
}

}  // namespace

void DefineIteration(nb::module_& module) {
  module.def("iterate", &Iterate, nb::arg("matrix"), nb::arg("preconditioner"), nb::arg("b"),
             nb::arg("guess").none(), nb::arg("x"), nb::arg("rtol").none(), nb::arg("atol"),
             nb::arg("maxiter").none(), nb::arg("device"), nb::arg("stream"),
             nb::arg("num_threads"));
}

}  // namespace occator::python
