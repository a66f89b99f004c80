#include "internal/least_squares/minimizer.h"

#include <algorithm>
#include <cmath>
#include <ios>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "internal/base/error.h"
#include "internal/least_squares/vectors.h"

namespace occator::internal {
namespace {

using Vector = std::vector<double>;

// The cost of a point at which the objective fails.
constexpr double kUnusable = std::numeric_limits<double>::max();

// Rates steps by their actual decrease over the predicted one. For non-monotonic steps, both may
// be counted from an earlier point: algorithm 10.1.2 of Conn, Gould and Toint, Trust-Region
// Methods.
class StepJudge {
 public:
  StepJudge(double cost, int max_nonmonotonic_steps)
      : max_steps_(max_nonmonotonic_steps),
        current_(cost),
        lowest_(cost),
        reference_{cost, 0},
        next_reference_(reference_) {}

  double Quality(double cost, double predicted) const {
    if (cost >= kUnusable) return -kUnusable;
    return std::max((current_ - cost) / predicted,
                    (reference_.cost - cost) / (reference_.predicted_since + predicted));
  }

  void Accept(double cost, double predicted) {
    current_ = cost;
    reference_.predicted_since += predicted;
    next_reference_.predicted_since += predicted;
    const bool record = cost < lowest_;
    lowest_ = std::min(lowest_, cost);
    steps_since_record_ = record ? 0 : steps_since_record_ + 1;
    if (record || cost > next_reference_.cost) next_reference_ = {cost, 0};
    if (steps_since_record_ == max_steps_) reference_ = next_reference_;
  }

 private:
  struct Reference {
    double cost;
    double predicted_since;
  };

  int max_steps_;
  int steps_since_record_ = 0;
  double current_;
  double lowest_;
  Reference reference_;
  Reference next_reference_;
};

// Its methods that return a bool return false once they have ended the run.
class Minimizer {
 public:
  Minimizer(const MinimizerOptions& options, Objective& objective, LinearModel& model, Vector& x)
      : options_(options),
        objective_(objective),
        model_(model),
        region_(MakeTrustRegion(options.region)),
        best_(x),
        x_(x),
        candidate_(x.size()),
        test_step_size_(options.test_first_step_size) {}

  MinimizerSummary Run() {
    summary_.final_cost = kUnusable;
    if (!Start()) return summary_;
    StepJudge judge(cost_, options_.max_nonmonotonic_steps);
    while (FinishIteration() && TakeStep(judge)) {
    }
    return summary_;
  }

 private:
  template <typename... Parts>
  bool End(Termination termination, const Parts&... message) {
    summary_.termination = termination;
    summary_.message = Concat(std::scientific, message...);
    return false;
  }

  bool Start() {
    if (options_.has_bounds) {
      if (!objective_.Plus(x_, 1, Vector(model_.num_unknowns()), candidate_)) {
        return End(Termination::kFailure, "The initial point cannot be projected onto the bounds.");
      }
      x_.swap(candidate_);
    }
    iteration_.step_is_valid = true;
    return AdoptPoint(model_.Linearize(x_, /*new_point=*/true));
  }

  // Makes the linearization at x_, which has this cost, the model.
  bool AdoptPoint(const std::optional<double>& cost) {
    if (!cost) {
      return End(Termination::kFailure,
                 "Residual and Jacobian evaluation failed: a cost function or a manifold returned "
                 "false, or left a value unset or not finite.");
    }
    model_.Accept();
    if (!objective_.Plus(x_, -1, model_.gradient(), candidate_)) {
      return End(Termination::kFailure, "A manifold's Plus failed along the gradient.");
    }
    const Separation gradient = Separate(x_, candidate_, options_.num_threads);
    iteration_.gradient_max_norm = gradient.largest;
    iteration_.gradient_norm = gradient.distance;
    length_ = gradient.length;
    iteration_.cost = cost_ = *cost;
    iteration_.step_is_successful = true;
    iteration_.step_is_nonmonotonic = !(cost_ < summary_.final_cost);
    if (!iteration_.step_is_nonmonotonic) {
      summary_.final_cost = cost_;
      CopyVector(x_, best_, options_.num_threads);
    }
    return true;
  }

  bool FinishIteration() {
    iteration_.radius = region_->radius();
    iteration_.seconds = iteration_clock_.seconds();
    iteration_.cumulative_seconds = options_.clock.seconds();
    const MinimizerOptions::Verdict verdict = options_.observe(iteration_, best_);
    if (verdict == MinimizerOptions::kSucceed) {
      return End(Termination::kUserSuccess,
                 "User callback returned SOLVER_TERMINATE_SUCCESSFULLY.");
    }
    if (verdict == MinimizerOptions::kAbort) {
      return End(Termination::kUserFailure, "User callback returned SOLVER_ABORT.");
    }
    if (const double seconds = options_.clock.seconds(); seconds >= options_.max_seconds) {
      return End(Termination::kNoConvergence, "Maximum solver time reached: ", seconds,
                 " >= ", options_.max_seconds, " seconds.");
    }
    if (iteration_.index >= options_.max_iterations) {
      return End(Termination::kNoConvergence,
                 "Maximum number of iterations reached: ", iteration_.index, ".");
    }
    if (iteration_.step_is_successful &&
        iteration_.gradient_max_norm <= options_.gradient_tolerance) {
      return End(Termination::kConvergence, "Gradient tolerance reached: its largest element is ",
                 iteration_.gradient_max_norm, " <= ", options_.gradient_tolerance, ".");
    }
    if (iteration_.radius <= options_.min_radius) {
      return End(Termination::kConvergence,
                 "Minimum trust region radius reached: ", iteration_.radius,
                 " <= ", options_.min_radius, ".");
    }
    return true;
  }

  bool TakeStep(StepJudge& judge) {
    iteration_clock_ = {};
    const Iteration previous = std::exchange(iteration_, {});
    iteration_.index = previous.index + 1;
    iteration_.gradient_max_norm = previous.gradient_max_norm;
    iteration_.gradient_norm = previous.gradient_norm;

    region_->FindStep(model_, step_);
    iteration_.step_seconds = iteration_clock_.seconds();
    iteration_.linear_solver_iterations = step_.linear_solver_iterations;
    iteration_.step_is_valid = step_.found && step_.predicted_decrease > 0;
    if (!iteration_.step_is_valid) return SkipInvalidStep();
    invalid_steps_ = 0;

    const bool searched =
        options_.has_bounds && options_.line_search.max_iterations > 0 && Search();
    if (!searched) TryCandidate(1, /*linearize=*/false);
    iteration_.cost = candidate_cost_.value_or(kUnusable);
    if (!StepMatters()) return false;

    iteration_.quality = judge.Quality(iteration_.cost, step_.predicted_decrease);
    if (!(iteration_.quality > options_.min_quality)) {
      region_->Rejected();
      return true;
    }
    judge.Accept(iteration_.cost, step_.predicted_decrease);
    region_->Accepted(iteration_.quality);
    test_step_size_ = true;
    x_.swap(candidate_);
    const bool linearized = searched && SearchesWithJacobians(options_);
    return AdoptPoint(linearized ? candidate_cost_ : model_.Linearize(x_, /*new_point=*/false));
  }

  bool SkipInvalidStep() {
    if (++invalid_steps_ >= options_.max_invalid_steps) {
      return End(Termination::kFailure, "The linear solver gave no usable step ", invalid_steps_,
                 " times in a row; see Solver::Options::max_num_consecutive_invalid_steps.");
    }
    region_->Invalid();
    iteration_.cost = cost_;
    return true;
  }

  void TryCandidate(double length, bool linearize) {
    candidate_cost_.reset();
    if (!objective_.Plus(x_, length, step_.direction, candidate_)) return;
    candidate_cost_ =
        linearize ? model_.Linearize(candidate_, /*new_point=*/true) : model_.Cost(candidate_);
  }

  // Whether the search along the step found a candidate.
  bool Search() {
    const Stopwatch stopwatch;
    const LinearModelReport& report = model_.report();
    const double cost_seconds = report.costs.seconds;
    const double jacobian_seconds = report.jacobians.seconds;
    double step_size = 0;
    for (const double element : step_.direction) step_size = std::max(step_size, std::abs(element));
    const LineSearchResult result =
        SearchLine(options_.line_search, {[&](double length) {
                                            TryCandidate(length, SearchesWithJacobians(options_));
                                            return candidate_cost_;
                                          },
                                          [&] { return model_.TrialSlope(step_.direction); }, cost_,
                                          Inner(model_.gradient(), step_.direction), step_size});
    summary_.line_search_steps += result.iterations;
    summary_.line_search_seconds += stopwatch.seconds();
    summary_.line_search_cost_seconds += report.costs.seconds - cost_seconds;
    summary_.line_search_gradient_seconds += report.jacobians.seconds - jacobian_seconds;
    summary_.line_search_interpolation_seconds += result.interpolation_seconds;
    return result.length.has_value();
  }

  // The tolerances are tested before the step is accepted, so a step that meets one is not taken.
  bool StepMatters() {
    iteration_.step_norm = Separate(x_, candidate_, options_.num_threads).distance;
    const double size = length_ + options_.parameter_tolerance;
    if (test_step_size_ && iteration_.step_norm <= options_.parameter_tolerance * size) {
      return End(Termination::kConvergence, "Parameter tolerance reached: the relative step is ",
                 iteration_.step_norm / size, " <= ", options_.parameter_tolerance, ".");
    }
    iteration_.cost_change = cost_ - iteration_.cost;
    if (std::abs(iteration_.cost_change) <= options_.function_tolerance * cost_) {
      return End(Termination::kConvergence, "Function tolerance reached: the relative change is ",
                 std::abs(iteration_.cost_change) / cost_, " <= ", options_.function_tolerance,
                 ".");
    }
    return true;
  }

  const MinimizerOptions& options_;
  Objective& objective_;
  LinearModel& model_;
  std::unique_ptr<TrustRegion> region_;
  MinimizerSummary summary_;

  Vector& best_;
  Vector x_;
  double length_ = 0;
  double cost_ = 0;
  Step step_;
  Vector candidate_;
  std::optional<double> candidate_cost_;
  Iteration iteration_;
  Stopwatch iteration_clock_;
  int invalid_steps_ = 0;
  bool test_step_size_;
};

}  // namespace

bool SearchesWithJacobians(const MinimizerOptions& options) {
  return options.has_bounds && options.line_search.max_iterations > 0 &&
         options.line_search.interpolation == LineSearchOptions::kCubic;
}

MinimizerSummary Minimize(const MinimizerOptions& options, Objective& objective, LinearModel& model,
                          std::vector<double>& x) {
  return Minimizer(options, objective, model, x).Run();
}

}  // namespace occator::internal
