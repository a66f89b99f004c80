#include <algorithm>
#include <cstdint>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "internal/base/cores.h"
#include "internal/base/error.h"
#include "internal/base/openmp.h"
#include "internal/base/stopwatch.h"
#include "internal/ceres_bridge/evaluation_callback.h"
#include "internal/ceres_bridge/failure_message.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "internal/ceres_bridge/problem_objective.h"
#include "internal/ceres_bridge/solver_options.h"
#include "internal/ceres_bridge/solver_summary.h"
#include "internal/device/selection.h"
#include "internal/least_squares/minimizer.h"
#include "occator/ceres.h"

namespace occator {
namespace internal {
namespace {

// Ceres forms JᵀJ of such a Jacobian by one dense product. Listing the product of every pair of
// cells would take many times the time and the memory.
bool IsDense(const JacobianLayout& layout) {
  return 2 * int64_t{layout.num_values()} > int64_t{layout.num_residuals()} * layout.num_unknowns();
}

int UsableThreads(int requested) {
  if (IsInInnermostOpenMpRegion()) return 1;
  // A low OMP_NUM_THREADS is meant for other libraries, and does not hold Ceres back either.
  return std::min(requested, std::max(CountCores(), DefaultNumThreads()));
}

// One call of Solve.
class SolveCall {
 public:
  SolveCall(const ceres::Solver::Options& options, const LeastSquaresOptions& own_options,
            ceres::Problem& problem, ceres::Solver::Summary& summary)
      : options_(options), own_options_(own_options), problem_(problem), summary_(summary) {}

  LeastSquaresReport Run() {
    // Other exceptions come from the user's own code, and are the user's to handle.
    try {
      RunOrHandOver();
    } catch (const Error& error) {
      report_.status = error.status();
    } catch (const std::bad_alloc&) {
      report_.status = CurrentExceptionAsStatus();
    }
    if (!report_.status.ok()) {
      summary_.termination_type = ceres::FAILURE;
      // With no memory left for the message, the status still has it.
      static_cast<void>(CatchAsStatus([&] { summary_.message = report_.status.message(); }));
    }
    // After a handover, Ceres has logged.
    if (report_.handover_reason.empty()) {
      static_cast<void>(CatchAsStatus([&] { LogFailure(options_, summary_); }));
    }
    summary_.total_time_in_seconds = clock_.seconds();
    return std::move(report_);
  }

 private:
  void RunOrHandOver() {
    summary_ = {};
    Require(own_options_.memory_limit >= 0, "the memory limit is ", own_options_.memory_limit,
            "; use 0 for no limit");
    devices_ = RequestedDevices(own_options_.devices);
    report_.handover_reason = CanReadEvaluationCallbacks()
                                  ? FindUnsupportedOption(options_)
                                  : "this build of Ceres hides its evaluation callbacks";
    if (!report_.handover_reason.empty()) return HandOver();
    RequireValidOptions(options_);
    const int num_threads = UsableThreads(options_.num_threads);
    try {
      RunOwnLoop(num_threads);
    } catch (const TooLarge& limit) {
      report_.handover_reason = limit.what();
    }
    if (!report_.handover_reason.empty()) HandOver();
  }

  void HandOver() {
    ceres::Solver::Options options = options_;
    if (UseAvailableLibraries(options)) {
      report_.warnings.emplace_back(
          "Ceres was built without the linear algebra library asked for, and used its default");
    }
    report_.ran_own_loop = false;
    report_.devices = {kHost};
    ceres::Solve(options, &problem_, &summary_);
    // Ceres leaves this time negative if it refuses the options or the problem.
    const bool minimized = summary_.minimizer_time_in_seconds >= 0;
    if (minimized && summary_.termination_type == ceres::FAILURE && summary_.iterations.empty()) {
      summary_.message += DescribeFailedStart(problem_);
    }
    // The parameters have changed by now, so a lack of memory must not make this a failure.
    static_cast<void>(CatchAsStatus([&] {
      summary_.message += " Occator handed the problem to ceres::Solve, because ";
      summary_.message += report_.handover_reason;
      EndMessageWithWarnings();
    }));
    Require(minimized || summary_.IsSolutionUsable(), summary_.message);
  }

  void RunOwnLoop(int num_threads) {
    SummarizeRequest(options_, problem_, summary_);
    summary_.num_threads_used = num_threads;
    const ProblemBlocks blocks = ReadProblem(problem_, num_threads);
    const LinearSolverChoice choice = ChooseLinearSolver(options_, blocks, num_threads);
    const JacobianLayout layout = LayOutJacobian(blocks.pattern, choice.eliminated, num_threads);
    if (options_.linear_solver_type == ceres::DENSE_NORMAL_CHOLESKY && IsDense(layout)) {
      report_.handover_reason = "DENSE_NORMAL_CHOLESKY has a Jacobian that is more than half full";
      return;
    }
    SummarizeStructure(blocks, choice, layout, summary_);
    ProblemObjective objective(problem_, blocks, layout, num_threads);
    summary_.fixed_cost = objective.FixedCost();
    if (layout.num_columns() == 0) return FinishWithoutUnknowns();

    MinimizerOptions minimizer_options = ToMinimizerOptions(options_, blocks.has_bounds);
    minimizer_options.num_threads = num_threads;
    minimizer_options.clock = clock_;
    minimizer_options.observe = [&](const Iteration& iteration, const std::vector<double>& best) {
      return Observe(objective, iteration, best);
    };
    LinearModelOptions model_options = ToLinearModelOptions(options_, choice);
    model_options.devices = devices_;
    model_options.memory_limit = own_options_.memory_limit;
    model_options.num_threads = num_threads;
    model_options.separate_trials = SearchesWithJacobians(minimizer_options);
    model_options.solver.factorizer = own_options_.factorizer;
    model_options.solver.reuse_factor = own_options_.reuse_factor;
    LinearModel model(objective, layout, std::move(model_options));
    summary_.preprocessor_time_in_seconds = clock_.seconds();
    MinimizeAndPublish(minimizer_options, objective, model);
  }

  void FinishWithoutUnknowns() {
    MinimizerSummary result;
    result.termination = Termination::kConvergence;
    result.message = "Function tolerance reached: the cost depends on no variable parameter block.";
    SummarizeResult(result, {}, summary_);
    summary_.initial_cost = summary_.final_cost = summary_.fixed_cost;
    summary_.preprocessor_time_in_seconds = clock_.seconds();
    summary_.minimizer_time_in_seconds = summary_.postprocessor_time_in_seconds = 0;
    report_.ran_own_loop = true;
    report_.devices = {kHost};
  }

  void MinimizeAndPublish(const MinimizerOptions& options, ProblemObjective& objective,
                          LinearModel& model) {
    const Stopwatch minimizing;
    report_.ran_own_loop = true;
    report_.devices = model.report().devices;
    std::vector<double> x = objective.initial_point();
    try {
      const MinimizerSummary result = Minimize(options, objective, model, x);
      SummarizeResult(result, model.report(), summary_);
      if (summary_.termination_type == ceres::FAILURE)
        summary_.message += objective.DescribeFailure();
      ReportDevices(model.report());
    } catch (...) {
      objective.Publish(objective.initial_point());
      throw;
    }
    summary_.minimizer_time_in_seconds = minimizing.seconds();

    const Stopwatch finishing;
    objective.Publish(summary_.IsSolutionUsable() ? x : objective.initial_point());
    summary_.postprocessor_time_in_seconds = finishing.seconds();
  }

  void ReportDevices(const LinearModelReport& model) {
    report_.devices = model.devices;
    report_.warnings = model.warnings;
    report_.num_factorizations = model.num_factorizations;
    summary_.message += " Occator computed the steps on";
    for (const int& device : report_.devices) {
      summary_.message += Concat(&device == report_.devices.data() ? " " : ", ",
                                 device == kHost ? "the CPU" : DeviceName(device));
    }
    EndMessageWithWarnings();
  }

  void EndMessageWithWarnings() {
    for (const std::string& warning : report_.warnings) summary_.message += "; " + warning;
    summary_.message += ".";
  }

  MinimizerOptions::Verdict Observe(const ProblemObjective& objective, const Iteration& iteration,
                                    const std::vector<double>& best) {
    SummarizeIteration(options_, iteration, summary_);
    if (options_.update_state_every_iteration) objective.Publish(best);
    for (ceres::IterationCallback* callback : options_.callbacks) {
      const ceres::CallbackReturnType answer = (*callback)(summary_.iterations.back());
      if (answer == ceres::SOLVER_TERMINATE_SUCCESSFULLY) return MinimizerOptions::kSucceed;
      if (answer != ceres::SOLVER_CONTINUE) return MinimizerOptions::kAbort;
    }
    return MinimizerOptions::kContinue;
  }

  const Stopwatch clock_;
  const ceres::Solver::Options& options_;
  const LeastSquaresOptions& own_options_;
  ceres::Problem& problem_;
  ceres::Solver::Summary& summary_;
  std::vector<int> devices_;
  LeastSquaresReport report_;
};

}  // namespace
}  // namespace internal

void Solve(const ceres::Solver::Options& options, ceres::Problem* problem,
           ceres::Solver::Summary* summary) {
  Solve(options, LeastSquaresOptions(), problem, summary);
}

LeastSquaresReport Solve(const ceres::Solver::Options& options,
                         const LeastSquaresOptions& occator_options, ceres::Problem* problem,
                         ceres::Solver::Summary* summary) {
  if (problem == nullptr || summary == nullptr) {
    LeastSquaresReport report;
    report.status = {StatusCode::kInvalidInput, "the problem or the summary is null"};
    if (summary != nullptr) {
      *summary = {};
      summary->message = report.status.message();
    }
    return report;
  }
  return internal::SolveCall(options, occator_options, *problem, *summary).Run();
}

}  // namespace occator
