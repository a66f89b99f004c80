#include "internal/python/factor.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>
#include <vector>

namespace occator::python {
namespace {

template <typename T>
void SolveWith(SparseCholesky<T>& solver, const Array& b, const Array& x, Stream stream) {
  const DenseView<const T> b_view = b.AsDense<const T>();
  const DenseView<T> x_view = x.AsDense<T>();
  RaiseIfFailed(WithoutGil([&] { return solver.Solve(b_view, x_view, stream); }));
}

void ConstructFactor(Factor* factor, bool in_float, std::vector<int> devices, bool few_solves,
                     int64_t memory_limit, int num_threads) {
  SparseCholeskyOptions options;
  options.devices = std::move(devices);
  options.workload = few_solves ? Workload::kFewSolves : Workload::kManySolves;
  options.memory_limit = memory_limit;
  options.num_threads = num_threads;
  new (factor) Factor(in_float, options);
}

}  // namespace

Factor::Factor(bool in_float, const SparseCholeskyOptions& options)
    : solver_(in_float ? Solver(SparseCholesky<float>(options))
                       : Solver(SparseCholesky<double>(options))) {}

void Factor::Factorize(const SparseArrays& matrix, uintptr_t stream) {
  const auto factorize = [&](const auto& view) {
    Run([&](auto& solver) { return solver.Factorize(view, ToStream(stream)); });
  };
  if (matrix.values->Holds<float>()) return factorize(matrix.View<float>());
  factorize(matrix.View<double>());
}

void Factor::Refactorize(const Array& values, uintptr_t stream) {
  const auto refactorize = [&](const auto& span) {
    Run([&](auto& solver) { return solver.Refactorize(span, ToStream(stream)); });
  };
  if (values.Holds<float>()) return refactorize(values.AsSpan<const float>());
  refactorize(values.AsSpan<const double>());
}

void Factor::Solve(const Array& b, const Array& x, uintptr_t stream) {
  std::visit([&](auto& solver) { SolveWith(solver, b, x, ToStream(stream)); }, solver_);
}

nb::dict Factor::Summary() const {
  const SparseCholeskySummary summary = WithoutGil(
      [&] { return std::visit([](const auto& solver) { return solver.summary(); }, solver_); });
  std::vector<int> devices;
  std::vector<int64_t> factor_bytes;
  for (const SparseCholeskySummary::Share& share : summary.shares) {
    devices.push_back(share.device);
    factor_bytes.push_back(share.factor_bytes);
  }
  nb::dict fields;
  fields["num_rows"] = summary.num_rows;
  fields["devices"] = devices;
  fields["factor_bytes"] = factor_bytes;
  fields["factor_nonzeros"] = summary.factor_nonzeros;
  fields["num_supernodes"] = summary.num_supernodes;
  fields["num_levels"] = summary.num_levels;
  fields["log_determinant"] = summary.log_determinant;
  fields["nearly_singular"] = summary.nearly_singular;
  fields["refinement_steps"] = summary.refinement_steps;
  fields["analyze_seconds"] = summary.analyze_seconds;
  fields["factorize_seconds"] = summary.factorize_seconds;
  fields["warnings"] = summary.warnings;
  return fields;
}

void DefineFactor(nb::module_& module) {
  nb::class_<Factor>(module, "Factor")
      .def("__init__", &ConstructFactor)
      .def("factorize", &Factor::Factorize)
      .def("refactorize", &Factor::Refactorize)
      .def("solve", &Factor::Solve)
      .def("summary", &Factor::Summary);
}

}  // namespace occator::python
