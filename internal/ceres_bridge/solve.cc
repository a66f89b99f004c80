#include "internal/least_squares/solve.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/base/stopwatch.h"
#include "internal/ceres_bridge/evaluation_callback.h"
#include "internal/ceres_bridge/failure_message.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "internal/ceres_bridge/solver_options.h"
#include "internal/ceres_bridge/solver_summary.h"
#include "internal/ceres_bridge/translated_problem.h"
#include "internal/ceres_bridge/user_functions.h"
#include "internal/device/selection.h"
#include "occator/ceres.h"

namespace occator {
namespace internal {
namespace {

// Ceres forms JᵀJ of such a Jacobian by one dense product, which is quicker than one for each pair
// of cells unless there are few unknowns.
bool IsWideAndDense(const RowPattern& pattern) {
  constexpr int kFewUnknowns = 12;
  int64_t unknowns = 0;
  for (const int width : pattern.widths) unknowns += width;
  if (unknowns <= kFewUnknowns) return false;
  int64_t residuals = 0;
  int64_t values = 0;
  for (int row = 0; row < pattern.num_rows(); ++row) {
    residuals += pattern.heights[row];
    for (const int column : pattern.ColumnsOf(row)) {
      values += int64_t{pattern.heights[row]} * pattern.widths[column];
    }
  }
  return 2 * values > residuals * unknowns;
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
    report_.num_residual_blocks_on_cpu =
        problem_.NumResidualBlocks() - report_.num_residual_blocks_on_gpu;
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
    if (options_.linear_solver_type == ceres::DENSE_NORMAL_CHOLESKY &&
        IsWideAndDense(blocks.pattern)) {
      report_.handover_reason = "DENSE_NORMAL_CHOLESKY has a Jacobian that is more than half full";
      return;
    }
    const LinearSolverChoice choice = ChooseLinearSolver(options_, blocks, num_threads);
    SummarizeStructure(blocks, choice, num_threads, summary_);
    summary_.fixed_cost = FixedCost(blocks, num_threads);
    if (summary_.num_residuals_reduced == 0) return FinishWithoutUnknowns();

    DriverOptions options = ToDriverOptions(options_, choice, blocks.has_bounds);
    options.devices = devices_;
    options.memory_limit = own_options_.memory_limit;
    options.num_threads = num_threads;
    options.minimizer.clock = clock_;
    options.model.solver.factorizer = own_options_.factorizer;
    options.model.solver.reuse_factor = own_options_.reuse_factor;
    // An evaluation callback exists to change what the functors read.
    const bool may_move =
        devices_ != std::vector{kHost} && EvaluationCallbackOf(problem_) == nullptr;
    TranslatedProblem translated(problem_, blocks, choice.eliminated, may_move, num_threads);
    MinimizeAndPublish(std::move(options), blocks, translated);
  }

  // The cost of the residual blocks that are not rows.
  double FixedCost(const ProblemBlocks& blocks, int num_threads) const {
    ceres::EvaluationCallback* callback = EvaluationCallbackOf(problem_);
    if (callback != nullptr && !blocks.fixed_residuals.empty()) {
      callback->PrepareForEvaluation(/*evaluate_jacobians=*/false, /*new_evaluation_point=*/true);
    }
    constexpr int64_t kGrain = 2048;
    Buffer<double> costs(blocks.fixed_residuals.size());
    ParallelFor(num_threads, SizeOf(costs), kGrain,
                [&](int64_t i) { costs[i] = CostOfFixedBlock(blocks, i); });
    double total = 0;
    for (int64_t i = 0; i < SizeOf(costs); ++i) {
      if (!std::isfinite(costs[i])) {
        Fail(StatusCode::kInvalidInput,
             "A residual block whose parameters are all constant failed to evaluate.",
             DescribeFailedResidual(blocks, blocks.fixed_residuals[i],
                                    [&](int index) { return blocks.parameters[index].values; }));
      }
      total += costs[i];
    }
    return total;
  }

  void FinishWithoutUnknowns() {
    MinimizerSummary result;
    result.termination = Termination::kConvergence;
    result.message = "Function tolerance reached: the cost depends on no variable parameter block.";
    SummarizeResult(result, summary_);
    summary_.initial_cost = summary_.final_cost = summary_.fixed_cost;
    summary_.preprocessor_time_in_seconds = clock_.seconds();
    summary_.minimizer_time_in_seconds = summary_.postprocessor_time_in_seconds = 0;
    report_.ran_own_loop = true;
    report_.devices = {kHost};
  }

  void MinimizeAndPublish(DriverOptions options, const ProblemBlocks& blocks,
                          TranslatedProblem& translated) {
    DriverReport result;
    options.minimizer.observe = [&](const IterationSummary& iteration, const auto& best) {
      SummarizeIteration(options_, iteration, summary_);
      if (options_.update_state_every_iteration) translated.Publish(best());
      const CallbackResult answer = AskCallbacks();
      bool& stale = translated.description().functors_are_stale;
      if (!stale && !options_.callbacks.empty() && result.devices.front() != kHost) {
        stale = translated.moved().AreStale();
        if (stale) {
          result.warnings.emplace_back(
              "a callback changed a functor or a constant block, so the CPU evaluated the "
              "residuals "
              "from then on");
        }
      }
      return answer;
    };
    if (ceres::EvaluationCallback* callback = EvaluationCallbackOf(problem_)) {
      translated.description().prepare_pass = [&, callback](const double* x, bool jacobians,
                                                            bool new_point) {
        translated.Publish(x);
        callback->PrepareForEvaluation(jacobians, new_point);
      };
    }
    // The description's arrays get the result if it is usable, and else keep the start.
    const std::vector<double> start =
        KeepsStart() ? std::vector<double>()
                     : std::vector<double>(translated.point().begin(), translated.point().end());
    try {
      LeastSquaresDriver(translated.description()).Solve(options, result);
      summary_.preprocessor_time_in_seconds = result.setup_seconds;
      summary_.minimizer_time_in_seconds = clock_.seconds() - result.setup_seconds;
      SummarizeResult(result.minimizer, summary_);
      if (result.minimizer.evaluation_failed) {
        summary_.message += DescribeFailedEvaluation(blocks, [&](int parameter) {
          return translated.ValuesAt(result.failed_point.data(), parameter);
        });
      }
      ReportDevices(result, translated.description());
    } catch (...) {
      report_.ran_own_loop = result.started;
      if (result.started) report_.devices = std::move(result.devices);
      if (!start.empty()) translated.Publish(start.data());
      throw;
    }
    const Stopwatch finishing;
    translated.Publish(translated.point().data());
    summary_.postprocessor_time_in_seconds = finishing.seconds();
  }

  // Whether the user's arrays hold the start until the end.
  bool KeepsStart() const {
    return !options_.update_state_every_iteration && EvaluationCallbackOf(problem_) == nullptr;
  }

  void ReportDevices(const DriverReport& result, const ProblemDescription& description) {
    report_.ran_own_loop = true;
    report_.devices = result.devices;
    report_.warnings = result.warnings;
    report_.num_factorizations = result.minimizer.num_factorizations;
    summary_.message += " Occator computed the steps on";
    for (const int& device : report_.devices) {
      summary_.message += Concat(&device == report_.devices.data() ? " " : ", ",
                                 device == kHost ? "the CPU" : DeviceName(device));
    }
    for (size_t b = 0; b < result.batch_devices.size(); ++b) {
      if (result.batch_devices[b] == kHost) continue;
      report_.num_residual_blocks_on_gpu += description.batches[b].shape.num_entries;
    }
    if (report_.num_residual_blocks_on_gpu > 0) {
      summary_.message += Concat(", and evaluated ", report_.num_residual_blocks_on_gpu, " of ",
                                 problem_.NumResidualBlocks(), " residual blocks on ",
                                 DeviceName(report_.devices[0]));
    }
    EndMessageWithWarnings();
  }

  void EndMessageWithWarnings() {
    for (const std::string& warning : report_.warnings) summary_.message += "; " + warning;
    summary_.message += ".";
  }

  CallbackResult AskCallbacks() const {
    for (ceres::IterationCallback* callback : options_.callbacks) {
      const ceres::CallbackReturnType answer = (*callback)(summary_.iterations.back());
      if (answer == ceres::SOLVER_TERMINATE_SUCCESSFULLY) return CallbackResult::kStop;
      if (answer != ceres::SOLVER_CONTINUE) return CallbackResult::kAbort;
    }
    return CallbackResult::kContinue;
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
