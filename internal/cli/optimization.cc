#include "internal/cli/optimization.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <string_view>

#include "internal/base/error.h"
#include "internal/cli/optimize_devices.h"
#include "internal/io/text_reader.h"
#include "internal/least_squares/ranks/problem_ranks.h"
#include "internal/problems/loss_choice.h"
#include "occator/least_squares.h"

namespace occator::internal {
namespace {

struct NamedSolver {
  std::string_view name;
  LinearSolver solver;
};

// Ceres's names. The exact ones all give the same step, so the library finds the quickest way to
// it.
constexpr std::array<NamedSolver, 8> kNamedSolvers = {{
    {"auto", LinearSolver::kAuto},
    {"sparse_schur", LinearSolver::kCholesky},
    {"dense_schur", LinearSolver::kCholesky},
    {"sparse_normal_cholesky", LinearSolver::kCholesky},
    {"dense_normal_cholesky", LinearSolver::kCholesky},
    {"dense_qr", LinearSolver::kCholesky},
    {"iterative_schur", LinearSolver::kIterativeSchur},
    {"cgnr", LinearSolver::kCgnr},
}};

NamedSolver ChosenLinearSolver(const Arguments& arguments) {
  std::string name = arguments.linear_solver;
  std::replace(name.begin(), name.end(), '-', '_');
  const auto chosen =
      std::find_if(kNamedSolvers.begin(), kNamedSolvers.end(),
                   [&](const NamedSolver& named) { return SameWord(named.name, name); });
  Require(chosen != kNamedSolvers.end(), "unknown linear solver ", Quote(arguments.linear_solver),
          "; use ", kLinearSolverNames);
  const bool has_factor =
      chosen->solver == LinearSolver::kAuto || chosen->solver == LinearSolver::kCholesky;
  Require(has_factor || !(arguments.factorizer || arguments.reuse_factor),
          "--factorizer and --reuse-factor need a Cholesky factor, which ", chosen->name,
          " does not have");
  return *chosen;
}

// For `auto` and `dense_qr`, which name no method of the library, what gave the last step.
std::string NameOfSolverUsed(const NamedSolver& chosen, const SolverSummary& summary) {
  const bool is_open = chosen.solver == LinearSolver::kAuto || chosen.name == "dense_qr";
  if (!is_open || summary.iterations.size() < 2) return std::string(chosen.name);
  const bool eliminated = summary.num_reduced_unknowns < summary.num_unknowns;
  if (summary.num_factorizations > 0) return eliminated ? "sparse_schur" : "sparse_normal_cholesky";
  return eliminated ? "iterative_schur" : "cgnr";
}

CallbackResult PrintProgress(const IterationSummary& step) {
  const bool rejected = step.iteration > 0 && !step.step_is_successful;
  std::fprintf(stderr,
               "iteration %3d  cost %.6e  gradient %.2e  step %.2e  radius %.2e  %.3f s%s\n",
               step.iteration, step.cost, step.gradient_max_norm, step.step_norm,
               step.trust_region_radius, step.cumulative_seconds, rejected ? "  rejected" : "");
  return CallbackResult::kContinue;
}

SolverOptions SolverOptionsOf(const Arguments& arguments, const FileProblem& problem) {
  SolverOptions options;
  options.devices = DevicesToOptimizeOn(arguments, problem);
  options.memory_limit = arguments.memory_limit;
  options.num_threads = arguments.num_threads;
  options.linear_solver = ChosenLinearSolver(arguments).solver;
  options.factorizer = arguments.factorizer.value_or(options.factorizer);
  options.reuse_factor = arguments.reuse_factor;
  options.precision = arguments.step_precision;
  options.max_iterations = arguments.max_iterations.value_or(options.max_iterations);
  options.function_tolerance = arguments.function_tolerance.value_or(options.function_tolerance);
  options.gradient_tolerance = arguments.gradient_tolerance.value_or(options.gradient_tolerance);
  options.parameter_tolerance = arguments.parameter_tolerance.value_or(options.parameter_tolerance);
  options.callback = PrintProgress;
  return options;
}

void ReportSummary(const Arguments& arguments, const SolverSummary& summary, Report* report) {
  const bool converged = summary.termination == Termination::kConvergence;
  if (!converged)
    report->Warn("stopped at the iteration limit, before convergence; see --max-iterations");
  int64_t linear_iterations = 0;
  int64_t mixed_iterations = 0;
  for (const IterationSummary& step : summary.iterations) {
    if (!step.step_is_exact) linear_iterations += step.linear_solver_iterations;
    mixed_iterations += step.iteration > 0 && step.step_is_mixed_precision;
  }
  report->Add({{"minimizer", std::string("occator")},
               {"linear_solver", NameOfSolverUsed(ChosenLinearSolver(arguments), summary)},
               {"initial_cost", summary.initial_cost},
               {"final_cost", summary.final_cost},
               {"iterations",
                int64_t{summary.iterations.empty() ? 0 : summary.iterations.back().iteration}},
               {"mixed_iterations", mixed_iterations},
               {"cg_iterations", linear_iterations},
               {"factorizations", int64_t{summary.num_factorizations}},
               {"termination", std::string(converged ? "convergence" : "no_convergence")},
               {"termination_reason", summary.message},
               {"peak_bytes", summary.peak_bytes},
               {"setup_seconds", summary.setup_seconds},
               {"evaluation_seconds", summary.evaluation_seconds},
               {"linear_solver_seconds", summary.linear_solver_seconds},
               {"optimize_seconds", summary.total_seconds}});
  std::vector<Report::Fields> shares;
  for (const SolverSummary::Share& share : summary.shares) {
    shares.push_back({{"device", int64_t{share.device}},
                      {"residuals", share.num_residuals},
                      {"eliminated_blocks", share.num_eliminated_blocks},
                      {"peak_bytes", share.peak_bytes},
                      {"sent_bytes", share.bytes_sent},
                      {"setup_sent_bytes", share.setup_bytes_sent}});
  }
  if (!shares.empty()) report->AddTable("shares", std::move(shares));
}

// A rejected step leaves the cost as it was.
std::vector<double> CostByIteration(const SolverSummary& summary) {
  std::vector<double> costs = {summary.initial_cost};
  for (const IterationSummary& step : summary.iterations) {
    if (step.iteration > 0) costs.push_back(step.step_is_successful ? step.cost : costs.back());
  }
  return costs;
}

}  // namespace

void CheckOptimizeArguments(const Arguments& arguments) {
  ParseLoss(arguments.loss);
  ChosenLinearSolver(arguments);
}

std::vector<double> Optimize(const Arguments& arguments, FileProblem* problem, Report* report,
                             Communicator* ranks) {
  for (const std::string& warning : problem->warnings()) report->Warn(warning);
  report->Add(
      {{"parameters", problem->size().parameters}, {"residuals", problem->size().residuals}});

  Problem solver;
  if (ranks != nullptr) ProblemRanks::Join(solver, *ranks);
  const LossChoice loss = ParseLoss(arguments.loss);
  for (const BatchId batch : problem->AddTo(&solver)) ApplyLoss(loss, batch, &solver);
  SolverSummary summary;
  SolverOptions options = SolverOptionsOf(arguments, *problem);
  if (ranks != nullptr && ranks->rank() > 0) options.callback = nullptr;
  const Status status = solver.Solve(options, &summary);

  report->SetDevices(ranks != nullptr ? ranks->AllGather(arguments.devices.front())
                                      : summary.devices);
  for (const std::string& warning : summary.warnings) report->Warn(warning);
  if (!status.ok() && summary.failed_entry >= 0) {
    // The readers have checked every index and number, so what is left is a numerical failure.
    Fail(StatusCode::kNotConverged, arguments.input, ": the cost of ",
         problem->NameOfEntry(summary.failed_batch, summary.failed_entry), " is not finite");
  }
  // Another rank may have that to say.
  if (ranks != nullptr) ranks->Barrier();
  ThrowIfFailed(status);
  ReportSummary(arguments, summary, report);
  // Otherwise every number stays as it was read.
  if (summary.final_cost < summary.initial_cost) problem->StoreSolution();
  return CostByIteration(summary);
}

}  // namespace occator::internal
