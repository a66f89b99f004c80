#include "internal/python/iteration.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "internal/python/array.h"
#include "internal/python/factor.h"
#include "internal/python/gil.h"
#include "occator/conjugate_gradients.h"
#include "occator/device_sparse_matrix.h"
#include "occator/preconditioners.h"

namespace occator::python {
namespace {

struct IterationOptions : ConjugateGradientsOptions {
  int device = kHost;
  uintptr_t stream = 0;
  // Of Jacobi or IC(0).
  int block_size = 0;
  IncompleteOrdering ordering = IncompleteOrdering::kAuto;
};

// "none", "jacobi", "ic0", or a factor.
using PreconditionerChoice = std::variant<std::string, Factor*>;

// A matrix whose product fails after Ctrl-C. The solver's callback could stop it too, but would
// make the host wait for the GPU at every iteration.
template <typename T>
class InterruptibleMatrix final : public LinearOperator<T> {
 public:
  InterruptibleMatrix(const LinearOperator<T>& matrix, ReleasedGil& gil)
      : matrix_(matrix), gil_(gil) {}

  int64_t num_rows() const override { return matrix_.num_rows(); }
  int64_t num_columns() const override { return matrix_.num_columns(); }
  int device() const override { return matrix_.device(); }
  Status Apply(const T* x, T* y, Stream stream) const override {
    if (!gil_.CheckSignals()) return {StatusCode::kNotConverged, "interrupted"};
    return matrix_.Apply(x, y, stream);
  }

 private:
  const LinearOperator<T>& matrix_;
  ReleasedGil& gil_;
};

Status AssignSymmetric(const SparseMatrixView<double>& view, DeviceSparseMatrix<double>* matrix) {
  return matrix->AssignSymmetric(view);
}

Status AssignSymmetric(const SparseMatrixView<float>& view, DeviceSparseMatrix<float>* matrix) {
  return matrix->AssignSymmetric(view);
}

// The triangles are compared before they are widened, since their rounding errors are float's.
Status AssignSymmetric(const SparseMatrixView<float>& view, DeviceSparseMatrix<double>* matrix) {
  DeviceSparseMatrix<float> narrow(matrix->context());
  if (Status status = narrow.AssignSymmetric(view); !status.ok()) return status;
  const SparseMatrixView<float> checked = narrow.view();
  std::vector<float> values(checked.values.size());
  Status status = CopyBytes(narrow.context(), checked.values.data(), values.data(),
                            checked.values.size() * int64_t{sizeof(float)});
  const std::vector<double> wide(values.begin(), values.end());
  return status.ok() ? matrix->Assign({checked.pattern, wide}) : status;
}

// One solve in T.
template <typename T>
class Iteration {
 public:
  explicit Iteration(const IterationOptions& options)
      : options_(options),
        context_(options.device, ToStream(options.stream), options.num_threads),
        matrix_(context_),
        solver_(options) {}

  // x is on the host or on the device of the iteration. `callback` may be None.
  template <typename Value>
  nb::dict Run(const SparseMatrixView<Value>& matrix, const PreconditionerChoice& choice,
               const Array& b, const Array* guess, const Array& x, nb::handle callback) {
    b_ = b.AsSpan<const T>();
    x_ = x.AsSpan<T>();
    const T* start = guess == nullptr ? nullptr : guess->AsSpan<const T>().data();
    solver_.options().use_initial_guess = guess != nullptr;
    if (!callback.is_none()) SetCallback(callback);

    gil_.emplace();
    Status status = AssignSymmetric(matrix, &matrix_);
    if (status.ok() && start != nullptr) {
      status = CopyBytes(context_, start, x_.data(), x_.size() * sizeof(T));
    }
    if (status.ok()) status = std::visit([&](const auto& m) { return SolveWith(m); }, choice);
    gil_.reset();
    RaiseIfPending();
    if (status.code() != StatusCode::kNotConverged) RaiseIfFailed(status);

    const ConjugateGradientsSummary& summary = solver_.summary();
    nb::dict fields;
    fields["failure"] = status.message();
    fields["iterations"] = summary.iterations;
    fields["residual_norm"] = summary.residual_norm;
    fields["relative_residual"] = summary.relative_residual;
    fields["seconds"] = summary.seconds;
    fields["residual_history"] = nb::tuple(nb::cast(summary.residual_history));
    fields["shift"] = shift_;
    return fields;
  }

 private:
  void SetCallback(nb::handle callback) {
    solver_.options().callback = [this, callback](int64_t iteration, double norm) {
      bool goes_on = false;
      gil_->CallPython([&] { goes_on = Invoke(callback, nb::make_tuple(iteration, norm)); });
      return goes_on;
    };
  }

  Status SolveWith(const std::string& name) {
    if (name == "jacobi") {
      JacobiPreconditioner<T> jacobi;
      const Status status = jacobi.Compute(matrix_, options_.block_size);
      return status.ok() ? Solve(jacobi) : status;
    }
    if (name == "ic0") {
      IncompleteCholesky<T> incomplete({options_.ordering, options_.block_size});
      const Status status = incomplete.Compute(matrix_);
      shift_ = incomplete.summary().shift;
      return status.ok() ? Solve(incomplete) : status;
    }
    return solver_.Solve(InterruptibleMatrix<T>(matrix_, *gil_), b_, x_, context_.stream());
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
    return solver_.Solve(InterruptibleMatrix<T>(matrix_, *gil_), preconditioner, b_, x_,
                         context_.stream());
  }

  const IterationOptions& options_;
  Context context_;
  DeviceSparseMatrix<T> matrix_;
  ConjugateGradients<T> solver_;
  Span<const T> b_;
  Span<T> x_;
  double shift_ = 0;
  std::optional<ReleasedGil> gil_;
};

// The values of the matrix have the type of b, or are floats.
nb::dict Iterate(const SparseArrays& matrix, const PreconditionerChoice& choice, const Array& b,
                 const Array* guess, const Array& x, const IterationOptions& options,
                 nb::handle callback) {
  if (b.Holds<float>()) {
    return Iteration<float>(options).Run(matrix.View<float>(), choice, b, guess, x, callback);
  }
  if (matrix.values->Holds<float>()) {
    return Iteration<double>(options).Run(matrix.View<float>(), choice, b, guess, x, callback);
  }
  return Iteration<double>(options).Run(matrix.View<double>(), choice, b, guess, x, callback);
}

}  // namespace

void DefineIteration(nb::module_& module) {
  nb::enum_<IncompleteOrdering>(module, "IncompleteOrdering")
      .value("auto", IncompleteOrdering::kAuto)
      .value("natural", IncompleteOrdering::kNatural)
      .value("multicolor", IncompleteOrdering::kMulticolor);

  using Options = IterationOptions;
  nb::class_<Options>(module, "IterationOptions")
      .def(nb::init<>())
      .def_rw("rtol", &Options::relative_tolerance, nb::arg("rtol").none())
      .def_rw("atol", &Options::absolute_tolerance)
      .def_rw("maxiter", &Options::max_iterations, nb::arg("maxiter").none())
      .def_rw("record_residuals", &Options::record_residuals)
      .def_rw("num_threads", &Options::num_threads)
      .def_rw("device", &Options::device)
      .def_rw("stream", &Options::stream)
      .def_rw("block_size", &Options::block_size)
      .def_rw("ordering", &Options::ordering);

  module.def("iterate", &Iterate, nb::arg("matrix"), nb::arg("preconditioner"), nb::arg("b"),
             nb::arg("guess").none(), nb::arg("x"), nb::arg("options"), nb::arg("callback").none());
}

}  // namespace occator::python
