#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/stopwatch.h"
#include "internal/cholesky/accuracy/tolerances.h"
#include "internal/cholesky/ranks/distributed_cholesky.h"
#include "internal/cli/commands.h"
#include "internal/cli/linear_system.h"
#include "internal/device/selection.h"
#include "occator/conjugate_gradients.h"
#include "occator/device_sparse_matrix.h"
#include "occator/preconditioners.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {
namespace {

// Below this, conjugate gradients usually end on the CPU before a GPU has started.
constexpr int64_t kEntriesWorthAGpu = 500000;

// The library's messages count rows and columns from 0, and Matrix Market from 1.
std::string CountedFromOne(std::string message) {
  constexpr std::string_view kRemark = ", counting from 0,";
  if (const size_t at = message.find(kRemark); at != std::string::npos) {
    message.erase(at, kRemark.size());
  }
  const auto increment = [&](size_t at) {
    int64_t index = 0;
    const auto [end, error] = std::from_chars(&message[at], message.data() + message.size(), index);
    if (error == std::errc()) message.replace(at, end - &message[at], std::to_string(index + 1));
  };
  for (const std::string_view lead : {"column ", "row ", "entry ("}) {
    for (size_t at = message.find(lead); at != std::string::npos; at = message.find(lead, at + 1)) {
      if (lead.back() == '(') increment(message.find(' ', at + lead.size()) + 1);
      increment(at + lead.size());
    }
  }
  return message;
}

template <typename T>
std::vector<T> Converted(Span<const double> values, std::string_view owner) {
  const double* const beyond = std::find_if(values.begin(), values.end(), [](double value) {
    return std::abs(value) > std::numeric_limits<T>::max();
  });
  if (beyond != values.end()) {
    Fail(StatusCode::kInvalidInput, "value ", beyond - values.begin() + 1, " of ", owner, " is ",
         *beyond, ", too large for ", std::is_same_v<T, float> ? "single" : "double", " precision");
  }
  return {values.begin(), values.end()};
}

void ReportAnalysis(const SparseCholeskySummary& summary, Report* report) {
  std::vector<int> devices;
  std::vector<Report::Fields> rows;
  int64_t factor_bytes = 0;
  int64_t peak_bytes = 0;
  for (const SparseCholeskySummary::Share& share : summary.shares) {
    devices.push_back(share.device);
    rows.push_back({{"device", share.device == kHost ? Report::Value(std::string("cpu"))
                                                     : int64_t{share.device}},
                    {"factor_bytes", share.factor_bytes},
                    {"solve_bytes", share.solve_bytes},
                    {"peak_bytes", share.peak_bytes},
                    {"factorization_flops", share.factorization_flops},
                    {"solve_flops", share.solve_flops}});
    factor_bytes += share.factor_bytes;
    peak_bytes += share.peak_bytes;
  }
  report->SetDevices(devices);
  report->AddTable("shares", std::move(rows));
  report->Add({{"ordering", NameOf(summary.ordering)},
               {"factorizer", NameOf(summary.factorizer)},
               {"factor_nonzeros", summary.factor_nonzeros},
               {"supernodes", int64_t{summary.num_supernodes}},
               {"levels", int64_t{summary.num_levels}},
               {"factor_bytes", factor_bytes},
               {"peak_bytes", peak_bytes},
               {"exchanged_bytes", summary.exchanged_bytes},
               {"analyze_seconds", summary.analyze_seconds}});
}

SparseCholeskyOptions FactorOptions(const Arguments& arguments) {
  SparseCholeskyOptions options;
  options.devices = arguments.devices;
  options.memory_limit = arguments.memory_limit;
  options.num_threads = arguments.num_threads;
  options.workload = Workload::kFewSolves;
  options.ordering = arguments.ordering;
  options.factorizer = arguments.factorizer.value_or(Factorizer::kAuto);
  options.factorize_in_float = arguments.precision == SolvePrecision::kMixed;
  return options;
}

// T is the precision that the arguments ask for.
template <typename T>
class SolveJob {
 public:
  SolveJob(const Arguments& arguments, const LinearSystem& system, Report* report)
      : arguments_(arguments), system_(system), report_(*report) {}

  std::vector<double> Run() {
    if (arguments_.method == Method::kCholesky) return SolveDirectly();
    report_.Add({{"preconditioner", NameOf(arguments_.preconditioner)}});
    return arguments_.preconditioner == Preconditioner::kCholesky ? IterateOnFactor()
                                                                  : IterateWithoutFactor();
  }

  // On rank 0, which gives all entries. The other ranks call JoinSolve.
  std::vector<double> Lead(Communicator& ranks) {
    DistributedCholesky<T> factor(ranks, FactorOptions(arguments_));
    const Status status = CatchAsStatus([&] { factor.Factorize(system_.a().view()); });
    ReportFactorization(status, factor.summary());
    return SolveWith([&](DenseView<T> columns) { factor.Solve(columns, columns); });
  }

 private:
  std::vector<double> SolveDirectly() {
    SparseCholesky<T> factor = Factorize();
    return SolveWith([&](DenseView<T> columns) { ThrowIfFailed(factor.Solve(columns, columns)); });
  }

  template <typename SolveInPlace>
  std::vector<double> SolveWith(const SolveInPlace& solve) {
    const ArrayMatrix& b = system_.b();
    std::vector<T> x = Converted<T>(b.values, "b");
    const auto columns = DenseView<T>::ColumnMajor(x.data(), b.num_rows, b.num_columns);
    const Stopwatch stopwatch;
    solve(columns);
    report_.Add({{"solve_seconds", stopwatch.seconds()}});
    std::vector<double> solution = Judged(x);
    if (errors_.backward > std::sqrt(std::numeric_limits<T>::epsilon())) {
      Fail(StatusCode::kNotConverged, "the backward error is ", errors_.backward,
           ": the values underflow in this precision; scale them");
    }
    if (errors_.backward > kPromisedError<T>) {
      report_.Warn(Concat("the backward error is ", errors_.backward, ", above the ",
                          kPromisedError<T>, " expected in this precision"));
    }
    return solution;
  }

  // The iteration is in double whatever T is, since it is there to refine a factor in float.
  std::vector<double> IterateOnFactor() {
    SparseCholesky<T> factor = Factorize();
    const int device = factor.summary().shares.front().device;
    CholeskyPreconditioner<double, T> preconditioner(ContextOn(device));
    ThrowIfFailed(preconditioner.Assign(&factor));
    return Iterate<double>(Upload<double>(device), &preconditioner);
  }

  std::vector<double> IterateWithoutFactor() {
    const std::vector<int>& listed = arguments_.devices;
    Require(listed.size() <= 1,
            "only a Cholesky factor can be shared among GPUs; list one, or use "
            "--preconditioner cholesky");
    const bool large = SizeOf(system_.a().values) >= kEntriesWorthAGpu;
    std::vector<std::string> passed_over;
    const int device =
        listed.empty() ? AutomaticDevice(kHost, large, &passed_over) : listed.front();
    for (const std::string& warning : passed_over) report_.Warn(warning);
    report_.SetDevices({device});
    const Stopwatch stopwatch;
    const DeviceSparseMatrix<T> a = Upload<T>(device);
    const std::unique_ptr<LinearOperator<T>> preconditioner = Precondition(a);
    report_.Add({{"setup_seconds", stopwatch.seconds()}});
    return Iterate<T>(a, preconditioner.get());
  }

  SparseCholesky<T> Factorize() {
    SparseCholesky<T> factor(FactorOptions(arguments_));
    const Status status = factor.Factorize(system_.a().view());
    ReportFactorization(status, factor.summary());
    return factor;
  }

  void ReportFactorization(const Status& status, const SparseCholeskySummary& summary) {
    if (!summary.shares.empty()) ReportAnalysis(summary, &report_);
    for (const std::string& warning : summary.warnings) report_.Warn(warning);
    CheckMatrix(status);
    report_.Add({{"factorize_seconds", summary.factorize_seconds},
                 {"log_determinant", summary.log_determinant},
                 {"refinement_steps", int64_t{summary.refinement_steps}}});
  }

  template <typename U>
  DeviceSparseMatrix<U> Upload(int device) const {
    const std::vector<U> values = Converted<U>(system_.a().values, arguments_.input);
    DeviceSparseMatrix<U> a(ContextOn(device));
    CheckMatrix(a.AssignSymmetric({system_.a().view().pattern, values}));
    return a;
  }

  std::unique_ptr<LinearOperator<T>> Precondition(const DeviceSparseMatrix<T>& a) {
    if (arguments_.preconditioner == Preconditioner::kNone) return nullptr;
    if (arguments_.preconditioner == Preconditioner::kJacobi) {
      auto jacobi = std::make_unique<JacobiPreconditioner<T>>();
      CheckMatrix(jacobi->Compute(a));
      return jacobi;
    }
    auto incomplete = std::make_unique<IncompleteCholesky<T>>();
    CheckMatrix(incomplete->Compute(a));
    const IncompleteCholeskySummary summary = incomplete->summary();
    report_.Add({{"levels", int64_t{summary.num_levels}}, {"shift", summary.shift}});
    if (summary.shift > 0) {
      report_.Warn(Concat("IC(0) broke down, and was computed with a shift of ", summary.shift,
                          " times the diagonal"));
    }
    return incomplete;
  }

  template <typename U>
  std::vector<double> Iterate(const LinearOperator<U>& a, const LinearOperator<U>* preconditioner) {
    ConjugateGradientsOptions options;
    options.relative_tolerance = arguments_.tolerance;
    options.max_iterations = arguments_.max_iterations;
    options.num_threads = arguments_.num_threads;
    ConjugateGradients<U> solver(options);
    std::vector<U> x = Converted<U>(system_.b().values, "b");
    const Stopwatch stopwatch;
    int64_t iterations = 0;
    Status status;
    for (int64_t start = 0; start < SizeOf(x) && status.ok(); start += a.num_rows()) {
      const Span<U> column(&x[start], a.num_rows());
      status = preconditioner != nullptr ? solver.Solve(a, *preconditioner, column, column)
                                         : solver.Solve(a, column, column);
      iterations = std::max(iterations, solver.summary().iterations);
    }
    report_.Add({{"iterations", iterations}, {"solve_seconds", stopwatch.seconds()}});
    CheckMatrix(status);
    return Judged(x);
  }

  template <typename U>
  std::vector<double> Judged(const std::vector<U>& x) {
    if (!std::all_of(x.begin(), x.end(), [](U value) { return std::isfinite(value); })) {
      Fail(StatusCode::kNotConverged, "the solution overflows in this precision; scale the values");
    }
    std::vector<double> solution(x.begin(), x.end());
    errors_ = system_.ErrorsOf(solution);
    report_.Add(
        {{"backward_error", errors_.backward}, {"relative_residual", errors_.relative_residual}});
    return solution;
  }

  Context ContextOn(int device) const { return Context(device, nullptr, arguments_.num_threads); }

  // Puts a failure in the terms of the matrix's file.
  void CheckMatrix(const Status& status) const {
    if (!status.ok()) Fail(status.code(), arguments_.input, ": ", CountedFromOne(status.message()));
  }

  const Arguments& arguments_;
  const LinearSystem& system_;
  Report& report_;
  LinearSystem::Errors errors_;
};

template <typename T>
void JoinSolve(const Arguments& arguments, Communicator& ranks) {
  DistributedCholesky<T> factor(ranks, FactorOptions(arguments));
  // Rank 0 reports a failure, in the terms of the file.
  if (CatchAsStatus([&] { factor.Factorize(SparseMatrixView<double>()); }).ok())
    factor.Solve({}, {});
}

LinearSystem ReadSystem(const Arguments& arguments, Report* report) {
  const Stopwatch stopwatch;
  LinearSystem system(arguments.input, arguments.right_hand_sides, arguments.num_threads);
  for (const std::string& warning : system.warnings()) report->Warn(warning);
  report->Add({{"rows", int64_t{system.b().num_rows}},
               {"entries", SizeOf(system.a().values)},
               {"right_hand_sides", int64_t{system.b().num_columns}},
               {"read_seconds", stopwatch.seconds()}});
  return system;
}

void WriteSolution(const Arguments& arguments, const LinearSystem& system, std::vector<double> x) {
  if (arguments.output.empty()) return;
  WriteMatrixMarket(ArrayMatrix{system.b().num_rows, system.b().num_columns, std::move(x)},
                    arguments.output, arguments.num_threads);
}

}  // namespace

void RunSolve(const Arguments& arguments, Report* report) {
  const LinearSystem system = ReadSystem(arguments, report);
  WriteSolution(arguments, system,
                arguments.precision == SolvePrecision::kSingle
                    ? SolveJob<float>(arguments, system, report).Run()
                    : SolveJob<double>(arguments, system, report).Run());
}

void RunSolveOnRanks(const Arguments& arguments, Communicator& ranks, Report* report) {
  Require(arguments.method == Method::kCholesky,
          "occator-mpi lacks --method pcg; use occator, or --method cholesky");
  const bool is_single = arguments.precision == SolvePrecision::kSingle;
  std::optional<LinearSystem> system;
  std::vector<double> x;
  if (ranks.rank() == 0) {
    system = ReadSystem(arguments, report);
    x = is_single ? SolveJob<float>(arguments, *system, report).Lead(ranks)
                  : SolveJob<double>(arguments, *system, report).Lead(ranks);
  } else {
    is_single ? JoinSolve<float>(arguments, ranks) : JoinSolve<double>(arguments, ranks);
  }
  // Nothing is written if a rank has been lost by now.
  ranks.Barrier();
  if (system) WriteSolution(arguments, *system, std::move(x));
}

}  // namespace occator::internal
