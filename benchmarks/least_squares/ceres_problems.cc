#include "benchmarks/least_squares/ceres_problems.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <optional>

#include "benchmarks/ceres_files/ceres_file_problem.h"
#include "benchmarks/harness/resident_memory.h"
#include "benchmarks/least_squares/benchmarks.h"
#include "benchmarks/least_squares/movable_problem.h"
#include "benchmarks/least_squares/rules.h"
#include "internal/base/error.h"
#include "internal/cholesky/cholmod/blas.h"
#include "occator/ceres.h"

namespace occator::benchmark {
namespace {

using internal::Require;

constexpr size_t kNumComparedIterations = 5;

ceres::LinearSolverType LinearSolverNamed(const std::string& name) {
  ceres::LinearSolverType type{};
  Require(ceres::StringToLinearSolverType(name, &type), "Ceres has no linear solver named ", name);
  return type;
}

// The others call no BLAS.
bool IsExact(ceres::LinearSolverType type) {
  return type != ceres::ITERATIVE_SCHUR && type != ceres::CGNR;
}

// The values of a problem's parameters, to start each solve from.
class Start {
 public:
  explicit Start(const ceres::Problem& problem) {
    problem.GetParameterBlocks(&blocks_);
    for (const double* block : blocks_) {
      sizes_.push_back(problem.ParameterBlockSize(block));
      values_.insert(values_.end(), block, block + sizes_.back());
    }
  }

  void Restore() const {
    const double* from = values_.data();
    for (size_t i = 0; i < blocks_.size(); from += sizes_[i++]) {
      std::copy_n(from, sizes_[i], blocks_[i]);
    }
  }

 private:
  std::vector<double*> blocks_;
  std::vector<int> sizes_;
  std::vector<double> values_;
};

class WarmUpCallback : public ceres::IterationCallback {
 public:
  ceres::CallbackReturnType operator()(const ceres::IterationSummary& iteration) override {
    return warm_up.EndsAfter(iteration.iteration) ? ceres::SOLVER_TERMINATE_SUCCESSFULLY
                                                  : ceres::SOLVER_CONTINUE;
  }

  WarmUp warm_up;
};

// Whether the first run has the quickest linear step, of those that both runs took.
bool HasQuickerStep(const ceres::Solver::Summary& first, const ceres::Solver::Summary& second) {
  double least_first = INFINITY;
  double least_second = INFINITY;
  for (size_t i = 1; i < std::min(first.iterations.size(), second.iterations.size()); ++i) {
    least_first = std::min(least_first, first.iterations[i].step_solver_time_in_seconds);
    least_second = std::min(least_second, second.iterations[i].step_solver_time_in_seconds);
  }
  return least_first < least_second;
}

// The time of one solver with one linear solver, and how its first whole run went.
struct Outcome {
  Timing timing;
  ceres::Solver::Summary summary;
  // As Ceres evaluates it at the parameters that the run left.
  double final_cost = NAN;
  int64_t host_bytes = 0;
};

class LeastSquaresBenchmark {
 public:
  LeastSquaresBenchmark(Benchmark& benchmark, ProblemInput& input)
      : benchmark_(benchmark),
        input_(input),
        start_(*input.problem()),
        type_(Candidates().front()) {}

  void FindCeresFastest() {
    const std::vector<ceres::LinearSolverType> candidates = Candidates();
    for (const ceres::LinearSolverType type : candidates) TryCeres(type);
    cost_to_reach_ = ceres_->final_cost;
    ceres_->timing.error = 0;
    Record({"ceres", "optimize"}, *ceres_);
    if (candidates.size() > 1) {
      std::fprintf(stderr, "Ceres is fastest with --linear-solver %s=%s\n",
                   benchmark_.input().c_str(), ceres::LinearSolverTypeToString(type_));
    }
  }

  void TimeOccator(const std::string& measure, const std::vector<int>& devices,
                   ceres::Problem* problem) {
    const Series series = {"occator", measure};
    if (!benchmark_.Wants(series)) return;
    LeastSquaresOptions occator_options;
    occator_options.devices = devices;
    LeastSquaresReport report;
    const auto solve = [&](ceres::Solver::Options& options, ceres::Solver::Summary* summary) {
      report = occator::Solve(options, occator_options, problem, summary);
      internal::ThrowIfFailed(report.status);
      Require(report.ran_own_loop, "its own loop did not run: ", report.handover_reason);
    };
    const Outcome outcome = Run(type_, solve, [&] { RunBriefly(type_, solve); });
    Record(series, outcome);
    benchmark_.Figure({"occator", measure + "_on_gpu"},
                      report.devices == std::vector{kHost} ? 0 : 1);
    if (problem != input_.problem()) {
      benchmark_.Figure({"occator", measure + "_blocks_on_cpu"},
                        static_cast<double>(report.num_residual_blocks_on_cpu));
    }
    for (const std::string& warning : report.warnings) {
      std::fprintf(stderr, "%s: %s\n", benchmark_.input().c_str(), warning.c_str());
    }
    benchmark_.results().AddRatio({"ceres", "optimize"}, series);
    benchmark_.results().AddRatio({"occator", measure + "_host_bytes"},
                                  {"ceres", "optimize_host_bytes"});
    if (ceres_ && IsExact(type_)) {
      benchmark_.Figure({"occator", measure + "_first_costs_difference"},
                        FirstCostsDifference(outcome.summary, /*with_rejected=*/true));
      benchmark_.Figure({"occator", measure + "_accepted_costs_difference"},
                        FirstCostsDifference(outcome.summary, /*with_rejected=*/false));
    }
  }

 private:
  using SolveFunction = std::function<void(ceres::Solver::Options&, ceres::Solver::Summary*)>;

  // The warm-up also finds whether OpenBLAS is quicker on all cores or on one.
  void TryCeres(ceres::LinearSolverType type) {
    int blas_threads = 1;
    const auto solve = [&](ceres::Solver::Options& options, ceres::Solver::Summary* summary) {
      // Left on, CHOLMOD's OpenMP loops fight with OpenBLAS and can make Ceres ten times slower.
      const internal::ScopedBlasThreads threads(blas_threads);
      if (ceres_) options.max_solver_time_in_seconds = 1e-3 * ceres_->timing.median_ms;
      ceres::Solve(options, input_.problem(), summary);
    };
    const auto warm_up = [&] {
      const ceres::Solver::Summary serial = RunBriefly(type, solve);
      if (!IsExact(type) || OptionsWith(type).num_threads == 1) return;
      blas_threads = benchmark_.num_threads();
      if (HasQuickerStep(serial, RunBriefly(type, solve))) blas_threads = 1;
    };
    const Outcome outcome = Run(type, solve, warm_up);
    std::fprintf(stderr, "%s: Ceres's %s with %d BLAS threads: %.0f ms, cost %.7g\n",
                 benchmark_.input().c_str(), ceres::LinearSolverTypeToString(type), blas_threads,
                 1e3 * outcome.summary.total_time_in_seconds, outcome.final_cost);
    if (!ceres_ || outcome.timing.median_ms < ceres_->timing.median_ms) {
      ceres_ = outcome;
      type_ = type;
    }
    if (std::isnan(cost_to_reach_)) cost_to_reach_ = outcome.final_cost;
  }

  std::vector<ceres::LinearSolverType> Candidates() const {
    const auto named = benchmark_.settings().linear_solvers.find(benchmark_.input());
    if (named == benchmark_.settings().linear_solvers.end()) return input_.linear_solvers();
    std::vector<ceres::LinearSolverType> types;
    for (const std::string& name : named->second) types.push_back(LinearSolverNamed(name));
    return types;
  }

  ceres::Solver::Options OptionsWith(ceres::LinearSolverType type) {
    ceres::Solver::Options options;
    options.linear_solver_type = type;
    options.num_threads = benchmark_.num_threads();
    options.logging_type = ceres::SILENT;
    options.dense_linear_algebra_library_type = ceres::LAPACK;
    if (type == ceres::ITERATIVE_SCHUR) options.preconditioner_type = ceres::SCHUR_JACOBI;
    input_.Configure(&options);
    return options;
  }

  ceres::Solver::Summary RunBriefly(ceres::LinearSolverType type, const SolveFunction& solve) {
    start_.Restore();
    ceres::Solver::Options options = OptionsWith(type);
    WarmUpCallback callback;
    options.callbacks.push_back(&callback);
    ceres::Solver::Summary summary;
    solve(options, &summary);
    return summary;
  }

  Outcome Run(ceres::LinearSolverType type, const SolveFunction& solve,
              const std::function<void()>& warm_up) {
    Outcome outcome;
    ceres::Solver::Summary summary;
    std::vector<ceres::Solver::Options> options(input_.num_solves());
    // Watching the memory disturbs a run, so it is done on the one that is not timed.
    const auto watched_warm_up = [&] {
      const ResidentMemoryWatch memory;
      warm_up();
      outcome.host_bytes = memory.growth_bytes();
    };
    const auto prepare = [&] {
      start_.Restore();
      for (ceres::Solver::Options& each : options) each = OptionsWith(type);
    };
    const auto run = [&] {
      for (ceres::Solver::Options& each : options) {
        if (&each != options.data()) start_.Restore();
        solve(each, &summary);
      }
    };
    const auto check = [&] {
      outcome.summary = summary;
      outcome.final_cost = summary.IsSolutionUsable() ? Cost() : NAN;
      if (!(outcome.final_cost <= summary.initial_cost)) return double{NAN};
      return std::isnan(cost_to_reach_) ? 0 : outcome.final_cost / cost_to_reach_ - 1;
    };
    outcome.timing = benchmark_.Measure({prepare, run, check, kCostTolerance, watched_warm_up});
    // Without Ceres's cost, the excess over it is unknown.
    if (std::isnan(cost_to_reach_)) outcome.timing.error = NAN;
    return outcome;
  }

  double Cost() {
    ceres::Problem::EvaluateOptions options;
    options.num_threads = benchmark_.num_threads();
    double cost = NAN;
    return input_.problem()->Evaluate(options, &cost, nullptr, nullptr, nullptr) ? cost : NAN;
  }

  double FirstCostsDifference(const ceres::Solver::Summary& summary, bool with_rejected) const {
    const auto& ours = summary.iterations;
    const auto& theirs = ceres_->summary.iterations;
    const size_t count = std::min(kNumComparedIterations + 1, theirs.size());
    if (ours.size() < count) return INFINITY;
    double largest = 0;
    for (size_t i = 0; i < count; ++i) {
      if (!with_rejected && !ours[i].step_is_successful && !theirs[i].step_is_successful) continue;
      largest = std::max(largest, std::abs(ours[i].cost / theirs[i].cost - 1));
    }
    return largest;
  }

  void Record(const Series& series, const Outcome& outcome) {
    benchmark_.Record(series, outcome.timing);
    const auto figure = [&](const char* name, double value) {
      benchmark_.Figure({series.solver, series.name + name}, value);
    };
    const ceres::Solver::Summary& summary = outcome.summary;
    figure("_final_cost", outcome.final_cost);
    figure("_iterations", static_cast<double>(summary.iterations.size()) - 1);
    figure("_evaluation_share", (summary.residual_evaluation_time_in_seconds +
                                 summary.jacobian_evaluation_time_in_seconds) /
                                    summary.total_time_in_seconds);
    figure("_set_up_share", summary.preprocessor_time_in_seconds / summary.total_time_in_seconds);
    figure("_host_bytes", static_cast<double>(outcome.host_bytes));
  }

  Benchmark& benchmark_;
  ProblemInput& input_;
  Start start_;
  ceres::LinearSolverType type_;
  std::optional<Outcome> ceres_;
  double cost_to_reach_ = NAN;
};

}  // namespace

void BenchmarkLeastSquares(Benchmark& benchmark, ProblemInput& input) {
  LeastSquaresBenchmark least_squares(benchmark, input);
  if (benchmark.Wants({"ceres", "optimize"})) least_squares.FindCeresFastest();
  benchmark.Guard("Occator", [&] {
    least_squares.TimeOccator("optimize", benchmark.settings().devices, input.problem());
  });
  benchmark.Guard("Occator on the CPU",
                  [&] { least_squares.TimeOccator("optimize_cpu", {kHost}, input.problem()); });
  if (!benchmark.Wants({"occator", "optimize_moved"})) return;
  benchmark.Guard("Occator with its own cost functions", [&] {
    const std::unique_ptr<ceres::Problem> movable = NewMovableProblem(*input.problem());
    if (movable)
      least_squares.TimeOccator("optimize_moved", benchmark.settings().devices, movable.get());
  });
}

void RequireLinearSolver(const std::string& name) { LinearSolverNamed(name); }

}  // namespace occator::benchmark
