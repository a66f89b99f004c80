#include <algorithm>
#include <cctype>
#include <cstdio>
#include <string>
#include <vector>

#include "ceres/iteration_callback.h"
#include "glog/logging.h"
#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/base/stopwatch.h"
#include "internal/cli/commands.h"
#include "internal/io/file.h"
#include "internal/io/plot.h"
#include "internal/io/text_reader.h"
#include "internal/problems/ceres_file_problem.h"
#include "occator/ceres.h"

namespace occator::internal {
namespace {

class ProgressPrinter : public ceres::IterationCallback {
 public:
  ceres::CallbackReturnType operator()(const ceres::IterationSummary& step) override {
    const bool rejected = step.iteration > 0 && !step.step_is_successful;
    std::fprintf(
        stderr, "iteration %3d  cost %.6e  gradient %.2e  step %.2e  radius %.2e  %.3f s%s\n",
        step.iteration, step.cost, step.gradient_max_norm, step.step_norm, step.trust_region_radius,
        step.cumulative_time_in_seconds, rejected ? "  rejected" : "");
    return ceres::SOLVER_CONTINUE;
  }
};

std::string Lowercase(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  return text;
}

// Empty if the arguments leave it to the problem.
std::optional<ceres::LinearSolverType> ChosenLinearSolver(const Arguments& arguments) {
  if (arguments.linear_solver == "auto") return std::nullopt;
  std::string name = arguments.linear_solver;
  std::replace(name.begin(), name.end(), '-', '_');
  ceres::LinearSolverType type = ceres::SPARSE_NORMAL_CHOLESKY;
  Require(ceres::StringToLinearSolverType(name, &type), "unknown linear solver ",
          Quote(arguments.linear_solver), "; use ", kLinearSolverNames);
  const bool has_factor =
      type != ceres::ITERATIVE_SCHUR && type != ceres::CGNR && type != ceres::DENSE_QR;
  Require(has_factor || !(arguments.factorizer || arguments.reuse_factor),
          "--factorizer and --reuse-factor need a Cholesky factor, which ", name, " does not have");
  return type;
}

ceres::Solver::Options CeresOptions(const Arguments& arguments, ceres::LinearSolverType solver,
                                    CeresFileProblem* problem) {
  ceres::Solver::Options options;
  options.linear_solver_type = solver;
  options.linear_solver_ordering = problem->NewOrdering(solver);
  if (solver == ceres::ITERATIVE_SCHUR) options.preconditioner_type = ceres::SCHUR_JACOBI;
  options.max_num_iterations = arguments.max_iterations.value_or(options.max_num_iterations);
  options.num_threads = ResolveNumThreads(arguments.num_threads);
  options.logging_type = ceres::SILENT;
  return options;
}

LeastSquaresOptions OccatorOptions(const Arguments& arguments) {
  LeastSquaresOptions options;
  options.devices = arguments.devices;
  options.memory_limit = arguments.memory_limit;
  options.factorizer = arguments.factorizer.value_or(Factorizer::kAuto);
  options.reuse_factor = arguments.reuse_factor;
  return options;
}

void ReportResult(const LeastSquaresReport& result, const ceres::Solver::Summary& summary,
                  Report* report) {
  report->SetDevices(result.devices);
  for (const std::string& warning : result.warnings) report->Warn(warning);
  if (!result.handover_reason.empty()) report->Warn("handed to Ceres: " + result.handover_reason);
  ThrowIfFailed(result.status);
  if (!summary.IsSolutionUsable()) Fail(StatusCode::kNotConverged, summary.message);
  if (summary.termination_type == ceres::NO_CONVERGENCE) {
    report->Warn("stopped at the iteration limit, before convergence; see --max-iterations");
  }
  const int iterations = summary.iterations.empty() ? 0 : summary.iterations.back().iteration;
  report->Add({{"minimizer", std::string(result.ran_own_loop ? "occator" : "ceres")},
               {"linear_solver",
                Lowercase(ceres::LinearSolverTypeToString(summary.linear_solver_type_used))},
               {"initial_cost", summary.initial_cost},
               {"final_cost", summary.final_cost},
               {"iterations", int64_t{iterations}},
               {"factorizations", int64_t{result.num_factorizations}},
               {"termination", Lowercase(ceres::TerminationTypeToString(summary.termination_type))},
               {"termination_reason", summary.message},
               {"evaluation_seconds", summary.residual_evaluation_time_in_seconds +
                                          summary.jacobian_evaluation_time_in_seconds},
               {"linear_solver_seconds", summary.linear_solver_time_in_seconds},
               {"optimize_seconds", summary.total_time_in_seconds}});
}

// A rejected step leaves the cost as it was.
std::vector<double> CostByIteration(const ceres::Solver::Summary& summary) {
  std::vector<double> costs = {summary.initial_cost};
  for (const ceres::IterationSummary& step : summary.iterations) {
    if (step.iteration > 0) costs.push_back(step.step_is_successful ? step.cost : costs.back());
  }
  return costs;
}

}  // namespace

void RunOptimize(const Arguments& arguments, Report* report) {
  // What Ceres would log is in its summary too.
  FLAGS_minloglevel = google::GLOG_FATAL;
  RequireValidLoss(arguments.loss);
  const std::optional<ceres::LinearSolverType> chosen = ChosenLinearSolver(arguments);

  const Stopwatch stopwatch;
  CeresFileProblem problem(ReadProblemFile(arguments.input), arguments.loss);
  for (const std::string& warning : problem.warnings()) report->Warn(warning);
  report->Add({{"parameters", int64_t{problem.problem()->NumParameters()}},
               {"residuals", int64_t{problem.problem()->NumResiduals()}},
               {"read_seconds", stopwatch.seconds()}});

  const Geometry before = arguments.plot.empty() ? Geometry() : GeometryOf(problem.file());
  ceres::Solver::Options options =
      CeresOptions(arguments, chosen.value_or(problem.usual_linear_solver()), &problem);
  ProgressPrinter progress;
  options.callbacks.push_back(&progress);
  ceres::Solver::Summary summary;
  const LeastSquaresReport result =
      occator::Solve(options, OccatorOptions(arguments), problem.problem(), &summary);
  if (!summary.IsSolutionUsable()) {
    // The parameters are those of the file again.
    if (const std::string term = problem.FirstTermNotFinite(); !term.empty()) {
      report->SetDevices(result.devices);
      Fail(StatusCode::kNotConverged, arguments.input, ": the cost of ", term, " is not finite");
    }
  }
  ReportResult(result, summary, report);
  // The result goes first, so that a plot which cannot be written does not lose it.
  if (FormatExtension(arguments.output) == ".ply") {
    WritePly(GeometryOf(problem.file()), arguments.output);
  } else if (!arguments.output.empty()) {
    WriteProblemFile(problem.file(), arguments.output);
  }
  if (!arguments.plot.empty()) {
    WritePlot(before, GeometryOf(problem.file()), CostByIteration(summary), arguments.plot);
  }
}

}  // namespace occator::internal
