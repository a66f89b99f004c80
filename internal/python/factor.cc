#include "internal/python/factor.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/sparse/input/symmetric_input.h"

namespace occator::python {
namespace {

template <typename T, typename Method>
void SolveWith(SparseCholesky<T>& solver, Method method, const Array& b, const Array& x,
               Stream stream) {
  const DenseView<const T> b_view = b.AsDense<const T>();
  const DenseView<T> x_view = x.AsDense<T>();
  RaiseIfFailed(WithoutGil([&] { return (solver.*method)(b_view, x_view, stream); }));
}

template <typename T>
void InvertWith(SparseCholesky<T>& solver, bool diagonal_only, const Array& results,
                Stream stream) {
  const Span<T> span = results.AsSpan<T>();
  RaiseIfFailed(WithoutGil([&] {
    return diagonal_only ? solver.InverseDiagonal(span, stream)
                         : solver.SelectedInverse(span, stream);
  }));
}

// An array of NumPy's that takes over the elements.
template <typename T>
nb::object ToNumPy(std::vector<T>&& elements) {
  auto owned = std::make_unique<std::vector<T>>(std::move(elements));
  const nb::capsule owner(
      owned.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  std::vector<T>* vector = owned.release();
  return nb::cast(nb::ndarray<nb::numpy, T>(vector->data(), {vector->size()}, owner));
}

template <typename T>
nb::tuple ExportLOf(SparseCholesky<T>& solver) {
  CscMatrix<T> l;
  RaiseIfFailed(WithoutGil([&] { return solver.ExportL(&l); }));
  return nb::make_tuple(ToNumPy(std::move(l.column_offsets)), ToNumPy(std::move(l.rows)),
                        ToNumPy(std::move(l.values)));
}

// Tells whether later matrices have the entries of a first one.
class KnownPattern {
 public:
  explicit KnownPattern(const SparseArrays& matrix, uintptr_t stream) {
    const SparsePatternView pattern = matrix.Pattern();
    Run([&] { input_ = std::make_unique<internal::SymmetricInput>(pattern, ToStream(stream), 1); });
  }

  bool Matches(const SparseArrays& matrix, uintptr_t stream) const {
    const SparsePatternView pattern = matrix.Pattern();
    bool matches = false;
    Run([&] { matches = input_->HasPattern(pattern, ToStream(stream)); });
    return matches;
  }

 private:
  template <typename Call>
  static void Run(const Call& call) {
    RaiseIfFailed(WithoutGil([&] { return internal::CatchAsStatus(call); }));
  }

  std::unique_ptr<internal::SymmetricInput> input_;
};

template <typename From, typename To>
void Convert(const DenseView<From>& from, const DenseView<To>& to) {
  for (int64_t i = 0; i < from.num_rows; ++i) {
    for (int64_t j = 0; j < from.num_columns; ++j) {
      to.data[i * to.row_stride + j * to.column_stride] =
          static_cast<To>(from.data[i * from.row_stride + j * from.column_stride]);
    }
  }
}

void DefineFactorOptions(nb::module_& module) {
  nb::enum_<Workload>(module, "Workload")
      .value("many_solves", Workload::kManySolves)
      .value("few_solves", Workload::kFewSolves);
  nb::enum_<Ordering>(module, "Ordering")
      .value("auto", Ordering::kAuto)
      .value("minimum_degree", Ordering::kMinimumDegree)
      .value("nested_dissection", Ordering::kNestedDissection)
      .value("given", Ordering::kGiven);
  nb::enum_<Factorizer>(module, "Factorizer")
      .value("auto", Factorizer::kAuto)
      .value("cholmod", Factorizer::kCholmod)
      .value("multifrontal", Factorizer::kMultifrontal)
      .value("simplicial", Factorizer::kSimplicial)
      .value("supernodal", Factorizer::kSupernodal);

  using Options = SparseCholeskyOptions;
  nb::class_<Options>(module, "FactorOptions")
      .def(nb::init<>())
      .def_rw("devices", &Options::devices)
      .def_rw("memory_limit", &Options::memory_limit)
      .def_rw("num_threads", &Options::num_threads)
      .def_rw("workload", &Options::workload)
      .def_rw("ordering", &Options::ordering)
      .def_rw("permutation", &Options::permutation)
      .def_rw("block_sizes", &Options::block_sizes)
      .def_rw("factorizer", &Options::factorizer)
      .def_rw("factorize_in_float", &Options::factorize_in_float)
      .def_rw("check_factor", &Options::check_factor);
}

}  // namespace

Factor::Factor(bool in_float, const SparseCholeskyOptions& options)
    : solver_(in_float ? Solver(SparseCholesky<float>(options))
                       : Solver(SparseCholesky<double>(options))) {}

Factor Factor::Like() const {
  Factor twin(std::holds_alternative<SparseCholesky<float>>(solver_), {});
  twin.Run([&](auto& solver) {
    return solver.AnalyzeLike(std::get<std::decay_t<decltype(solver)>>(solver_));
  });
  return twin;
}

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
  std::visit(
      [&](auto& solver) {
        SolveWith(solver, &std::decay_t<decltype(solver)>::Solve, b, x, ToStream(stream));
      },
      solver_);
}

void Factor::SolveHalf(bool transposed, const Array& b, const Array& x, uintptr_t stream) {
  std::visit(
      [&](auto& solver) {
        using Type = std::decay_t<decltype(solver)>;
        SolveWith(solver, transposed ? &Type::SolveLt : &Type::SolveL, b, x, ToStream(stream));
      },
      solver_);
}

void Factor::Invert(bool diagonal_only, const Array& results, uintptr_t stream) {
  std::visit([&](auto& solver) { InvertWith(solver, diagonal_only, results, ToStream(stream)); },
             solver_);
}

void Factor::Permutation(const Array& order) {
  const Span<int> span = order.AsSpan<int>();
  Run([&](auto& solver) { return solver.Permutation(span); });
}

nb::tuple Factor::ExportL() {
  return std::visit([](auto& solver) { return ExportLOf(solver); }, solver_);
}

nb::tuple Factor::ExportMatrix() {
  CooMatrix a;
  Run([&](auto& solver) { return solver.ExportMatrix(&a); });
  return nb::make_tuple(ToNumPy(std::move(a.rows)), ToNumPy(std::move(a.columns)),
                        ToNumPy(std::move(a.values)));
}

void Factor::SolveAndRound(const Array& b, const Array& x) {
  const DenseView<const float> from = b.AsDense<const float>();
  const DenseView<float> to = x.AsDense<float>();
  SparseCholesky<double>& solver = std::get<SparseCholesky<double>>(solver_);
  RaiseIfFailed(WithoutGil([&] {
    std::vector<double> values(from.num_rows * from.num_columns);
    const auto wide = DenseView<double>::RowMajor(values.data(), from.num_rows, from.num_columns);
    Convert(from, wide);
    Status status = solver.Solve(wide, wide);
    if (status.ok()) Convert(wide, to);
    return status;
  }));
}

nb::dict Factor::Summary() const {
  const SparseCholeskySummary summary = WithoutGil(
      [&] { return std::visit([](const auto& solver) { return solver.summary(); }, solver_); });
  using Share = SparseCholeskySummary::Share;
  const auto of_each_share = [&](auto field) {
    nb::list values;
    for (const Share& share : summary.shares) values.append(share.*field);
    return nb::tuple(values);
  };
  nb::dict fields;
  fields["num_rows"] = summary.num_rows;
  fields["devices"] = of_each_share(&Share::device);
  fields["factor_bytes"] = of_each_share(&Share::factor_bytes);
  fields["solve_bytes"] = of_each_share(&Share::solve_bytes);
  fields["peak_bytes"] = of_each_share(&Share::peak_bytes);
  fields["factorization_flops"] = of_each_share(&Share::factorization_flops);
  fields["solve_flops"] = of_each_share(&Share::solve_flops);
  fields["exchanged_bytes"] = summary.exchanged_bytes;
  fields["ordering"] = nb::cast(summary.ordering).attr("name");
  fields["factorizer"] = nb::cast(summary.factorizer).attr("name");
  fields["factor_nonzeros"] = summary.factor_nonzeros;
  fields["num_supernodes"] = summary.num_supernodes;
  fields["num_levels"] = summary.num_levels;
  fields["log_determinant"] = summary.log_determinant;
  fields["nearly_singular"] = summary.nearly_singular;
  fields["refinement_steps"] = summary.refinement_steps;
  fields["analyze_seconds"] = summary.analyze_seconds;
  fields["factorize_seconds"] = summary.factorize_seconds;
  fields["warnings"] = nb::tuple(nb::cast(summary.warnings));
  return fields;
}

void DefineFactor(nb::module_& module) {
  DefineFactorOptions(module);
  nb::class_<Factor>(module, "Factor")
      .def(nb::init<bool, const SparseCholeskyOptions&>())
      .def("like", &Factor::Like)
      .def("factorize", &Factor::Factorize)
      .def("refactorize", &Factor::Refactorize)
      .def("solve", &Factor::Solve)
      .def("solve_and_round", &Factor::SolveAndRound)
      .def("solve_half", &Factor::SolveHalf)
      .def("invert", &Factor::Invert)
      .def("permutation", &Factor::Permutation)
      .def("export_l", &Factor::ExportL)
      .def("export_matrix", &Factor::ExportMatrix)
      .def("summary", &Factor::Summary);
  nb::class_<KnownPattern>(module, "KnownPattern")
      .def(nb::init<const SparseArrays&, uintptr_t>())
      .def("matches", &KnownPattern::Matches);
}

}  // namespace occator::python
