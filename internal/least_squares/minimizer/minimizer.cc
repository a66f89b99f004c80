#include "internal/least_squares/minimizer/minimizer.h"

#include <algorithm>
#include <cmath>
#include <ios>
#include <utility>

#include "internal/base/error.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

class CountedCall {
 public:
  CountedCall(CallTimes& times, const char* name) : times_(times), trace_(name) { ++times.count; }
  ~CountedCall() { times_.seconds += stopwatch_.seconds(); }

 private:
  CallTimes& times_;
  ScopedTrace trace_;
  Stopwatch stopwatch_;
};

// Steps from a float Jacobian give way to double ones once one changes the cost by less than this
// part, or this many have gained less than half of what they promised.
constexpr double kLeastProgressInFloat = 1e-5;
constexpr int kMostPoorStepsInFloat = 3;

}  // namespace

bool SearchesWithJacobians(const MinimizerOptions& options) {
  return options.has_bounds && options.line_search.max_iterations > 0 &&
         options.line_search.interpolation == LineSearchOptions::kCubic;
}

int Minimizer::NumPoints(const MinimizerOptions& options) {
  return options.max_nonmonotonic_steps > 0 ? 3 : 2;
}

Minimizer::Minimizer(const MinimizerOptions& options, bool in_float)
    : options_(options), region_(MakeTrustRegion(options.region)) {
  state_.test_step_size = options.test_first_step_size;
  state_.in_float = in_float;
}

template <typename... Message>
bool Minimizer::End(Termination termination, const Message&... message) {
  summary_.termination = termination;
  summary_.message = Concat(std::scientific, message...);
  return false;
}

int Minimizer::SparePoint() const {
  int index = 0;
  while (index == state_.current || index == state_.best) ++index;
  return index;
}

auto Minimizer::Attach(const Parts& parts) {
  parts_ = parts;
  if (options_.heeds_far_scenes) far_ = FindFarScene(*parts.problem, point(0));
  ParameterSpace& space = parts.evaluator->space();
  space.SetPivots(far_.pivots);
  const auto unset = [](ParameterSpace* it) { it->SetPivots({}); };
  return std::unique_ptr<ParameterSpace, decltype(unset)>(&space, unset);
}

Point& Minimizer::Run(const Parts& parts) {
  const auto pivots = Attach(parts);
  if (!Start()) return point(state_.best);
  state_.rating = StepEvaluator(state_.cost, options_.max_nonmonotonic_steps);
  return FinishIteration() ? Iterate() : point(state_.best);
}

Point& Minimizer::Iterate() {
  while (TakeStep() && FinishIteration()) {
  }
  return point(state_.best);
}

std::optional<Minimizer::Checkpoint> Minimizer::Save() const {
  if (!saved_region_) return std::nullopt;
  Checkpoint checkpoint;
  const auto read = [&](int index, std::vector<double>& values) {
    const double* on_host = parts_.problem->OnHost(point(index));
    values.assign(on_host, on_host + parts_.problem->num_values());
  };
  const Status status = CatchAsStatus([&] {
    read(saved_state_.current, checkpoint.current);
    if (saved_state_.best != saved_state_.current) read(saved_state_.best, checkpoint.best);
  });
  return status.ok() ? std::optional(std::move(checkpoint)) : std::nullopt;
}

Point& Minimizer::Resume(const Parts& parts, const Checkpoint& checkpoint) {
  const auto pivots = Attach(parts);
  region_ = saved_region_->Copy();
  const bool has_ended = summary_.termination != Termination::kFailure;
  // The scales of the columns are those of the first Jacobian.
  state_ = {};
  state_.in_float = saved_state_.in_float;
  if (!has_ended && !(ProjectStart() && Relinearize() && ConfirmPivots()))
    return point(state_.best);
  const bool in_float = state_.in_float;
  state_ = saved_state_;
  state_.in_float = in_float;
  for (const int index : {state_.best, state_.current}) {
    const std::vector<double>& values =
        index == state_.current ? checkpoint.current : checkpoint.best;
    point(index).is_mirrored = false;
    parts_.problem->device().Import(point(index).values, values.data(),
                                    SizeOf(values) * int64_t{sizeof(double)});
  }
  if (has_ended || !Relinearize()) return point(state_.best);
  // What was done twice counts once.
  summary_ = saved_summary_;
  return Iterate();
}

bool Minimizer::Relinearize() {
  return AdoptTrial(Linearize(point(state_.current), /*new_point=*/true));
}

bool Minimizer::Start() {
  state_.iteration.step_is_valid = true;
  return ProjectStart() && Relinearize() && ConfirmPivots() && RecordPoint();
}

bool Minimizer::ProjectStart() {
  if (!options_.has_bounds) return true;
  const int projected = SparePoint();
  if (!parts_.evaluator->space().Plus(point(state_.current), 0, nullptr, &point(projected))) {
    return End(Termination::kFailure, "The initial point cannot be projected onto the bounds.");
  }
  state_.current = state_.best = projected;
  return true;
}

std::optional<double> Minimizer::Linearize(Point& x, bool new_point) {
  const CountedCall call(summary_.jacobians, "evaluate Jacobian");
  return parts_.evaluator->Linearize(x, new_point, parts_.model->NextTrial(state_.in_float));
}

bool Minimizer::AdoptTrial(std::optional<double> cost) {
  // A derivative may overflow a float alone.
  if (!cost && state_.in_float) return GoOnInDouble();
  if (!cost) {
    summary_.evaluation_failed = true;
    return End(Termination::kFailure,
               "Residual and Jacobian evaluation failed: a cost function or a manifold returned "
               "false, or left a value unset or not finite.");
  }
  const ScopedTrace trace("gradient");
  const Stopwatch stopwatch;
  parts_.model->Accept();
  ParameterSpace& space = parts_.evaluator->space();
  Point& x = point(state_.current);
  const std::optional<Displacement> gradient =
      options_.measures_gradient_by_plus ? space.Plus(x, -1, parts_.model->gradient(), nullptr)
                                         : space.Measure(x, -1, parts_.model->gradient());
  summary_.jacobians.seconds += stopwatch.seconds();
  if (!gradient) return End(Termination::kFailure, "A manifold's Plus failed along the gradient.");
  state_.iteration.gradient_max_norm = gradient->max_norm;
  state_.iteration.gradient_norm = gradient->norm;
  state_.norm_of_x = gradient->norm_of_x;
  state_.cost = *cost;
  state_.fixed_cost = parts_.evaluator->fixed_cost();
  return true;
}

bool Minimizer::RecordPoint() {
  IterationSummary& iteration = state_.iteration;
  iteration.cost = state_.cost;
  iteration.step_is_successful = true;
  iteration.step_is_nonmonotonic = !(state_.cost < state_.lowest_cost);
  // Without non-monotonic steps only rounding can make an accepted point no better than the last.
  if (iteration.step_is_nonmonotonic && options_.max_nonmonotonic_steps > 0) return true;
  state_.lowest_cost = state_.cost;
  state_.best = state_.current;
  summary_.final_cost = state_.cost + state_.fixed_cost;
  return true;
}

bool Minimizer::GoOnInDouble() {
  state_.in_float = false;
  region_ = region_->Copy();
  return Relinearize();
}

bool Minimizer::FinishIteration() {
  IterationSummary& iteration = state_.iteration;
  const auto has_small_gradient = [&] {
    return iteration.step_is_successful &&
           iteration.gradient_max_norm <= options_.gradient_tolerance;
  };
  if (state_.in_float && has_small_gradient() && !GoOnInDouble()) return false;
  iteration.trust_region_radius = region_->radius();
  iteration.seconds = iteration_clock_.seconds();
  iteration.cumulative_seconds = options_.clock.seconds();
  IterationSummary reported = iteration;
  reported.cost += state_.fixed_cost;
  const CallbackResult verdict =
      options_.observe(reported, [&] { return parts_.problem->OnHost(point(state_.best)); });
  saved_region_ = region_->Copy();
  saved_state_ = state_;
  saved_summary_ = summary_;

  if (verdict == CallbackResult::kStop) {
    return End(Termination::kUserSuccess, "User callback asked to stop.");
  }
  if (verdict == CallbackResult::kAbort) {
    return End(Termination::kUserFailure, "User callback asked to abort.");
  }
  const double seconds = parts_.problem->device().MaxOverRanks(options_.clock.seconds());
  if (seconds >= options_.max_seconds) {
    return End(Termination::kNoConvergence, "Maximum solver time reached: ", seconds,
               " >= ", options_.max_seconds, " seconds.");
  }
  if (iteration.iteration >= options_.max_iterations) {
    return End(Termination::kNoConvergence,
               "Maximum number of iterations reached: ", iteration.iteration, ".");
  }
  if (has_small_gradient()) {
    return End(Termination::kConvergence, "Gradient tolerance reached: its largest element is ",
               iteration.gradient_max_norm, " <= ", options_.gradient_tolerance, ".");
  }
  if (iteration.trust_region_radius <= options_.min_radius) {
    return End(Termination::kConvergence,
               "Minimum trust region radius reached: ", iteration.trust_region_radius,
               " <= ", options_.min_radius, ".");
  }
  return true;
}

Damping Minimizer::DampingFor(double lambda) {
  LinearModel& model = *parts_.model;
  if (!options_.damps_near_bounds) return {model.diagonal(), lambda};
  double* diagonal = model.SpareVector(0);
  model.Combine(1, model.diagonal(), 0, model.diagonal(), diagonal);
  parts_.evaluator->space().AddDampingOfBounds(point(state_.current), model.gradient(), lambda,
                                               diagonal);
  return {diagonal, lambda};
}

Step Minimizer::Solve(double lambda, double progress) {
  const CountedCall call(summary_.solves, "linear step");
  const Step step = parts_.model->Solve(DampingFor(lambda), progress);
  summary_.num_factorizations += step.factorized ? 1 : 0;
  return step;
}

void Minimizer::FindStep() {
  step_ = region_->FindStep(*parts_.model,
                            [&](double lambda) { return Solve(lambda, state_.progress); });
  IterationSummary& iteration = state_.iteration;
  iteration.step_seconds = iteration_clock_.seconds();
  iteration.linear_solver_iterations = step_.iterations;
  iteration.step_is_exact = step_.exact;
  iteration.step_is_mixed_precision = state_.in_float;
  iteration.step_is_valid = step_.found && step_.predicted_decrease > 0;
}

bool Minimizer::TakeStep() {
  iteration_clock_ = {};
  IterationSummary& iteration = state_.iteration;
  const IterationSummary previous = std::exchange(iteration, {});
  iteration.iteration = previous.iteration + 1;
  iteration.gradient_max_norm = previous.gradient_max_norm;
  iteration.gradient_norm = previous.gradient_norm;

  FindStep();
  if (!iteration.step_is_valid && state_.in_float) {
    if (!GoOnInDouble()) return false;
    FindStep();
  }
  if (!iteration.step_is_valid) return SkipInvalidStep();
  state_.invalid_steps = 0;

  bool searched = options_.has_bounds && options_.line_search.max_iterations > 0 && Search();
  if (!searched) TryCandidate(1, /*linearize=*/false);
  iteration.cost = candidate_cost_.value_or(kUnusableCost);
  // The tolerances are tested before the step is accepted, so a step that meets one is not taken.
  std::optional<std::string> tolerance = TestTolerances();
  if (tolerance && step_.conclusive && !state_.in_float) {
    if (!MayStall() || !FindHiddenStep()) return End(Termination::kConvergence, *tolerance);
    tolerance.reset();
    searched = false;
  }

  iteration.relative_decrease =
      state_.rating.RelativeDecrease(iteration.cost, step_.predicted_decrease);
  const bool accepted = iteration.relative_decrease > options_.min_relative_decrease;
  if (tolerance || accepted) {
    state_.progress = tolerance ? 0 : std::abs(iteration.cost_change) / state_.cost;
  }
  state_.poor_steps += iteration.relative_decrease < 0.5 ? 1 : 0;
  const bool leaves_float = state_.in_float && (state_.progress < kLeastProgressInFloat ||
                                                state_.poor_steps >= kMostPoorStepsInFloat ||
                                                2 * iteration.iteration >= options_.max_iterations);
  if (!accepted) {
    region_->Rejected();
    return !leaves_float || GoOnInDouble();
  }
  state_.rating.Accept(iteration.cost, step_.predicted_decrease);
  region_->Accepted(iteration.relative_decrease);
  state_.test_step_size = true;
  state_.current = SparePoint();
  if (leaves_float) return GoOnInDouble() && RecordPoint();
  const bool linearized = searched && SearchesWithJacobians(options_);
  return AdoptTrial(linearized ? candidate_cost_
                               : Linearize(point(state_.current), /*new_point=*/false)) &&
         RecordPoint();
}

bool Minimizer::SkipInvalidStep() {
  if (++state_.invalid_steps >= options_.max_invalid_steps) {
    return End(Termination::kFailure, "The linear solver gave no usable step ",
               state_.invalid_steps, " times in a row.");
  }
  region_->Invalid();
  state_.iteration.cost = state_.cost;
  return true;
}

void Minimizer::TryCandidate(double length, bool linearize) {
  candidate_cost_.reset();
  candidate_distance_ = kUnusableCost;
  Point& candidate = point(SparePoint());
  const std::optional<Displacement> moved =
      parts_.evaluator->space().Plus(point(state_.current), length, step_.direction, &candidate);
  if (!moved) return;
  candidate_distance_ = moved->norm;
  if (linearize) {
    candidate_cost_ = Linearize(candidate, /*new_point=*/true);
    return;
  }
  const CountedCall call(summary_.costs, "evaluate cost");
  candidate_cost_ = parts_.evaluator->Cost(candidate);
}

bool Minimizer::Search() {
  const Stopwatch stopwatch;
  const double cost_seconds = summary_.costs.seconds;
  const double jacobian_seconds = summary_.jacobians.seconds;
  LinearModel& model = *parts_.model;
  const auto value = [&](double length) {
    TryCandidate(length, SearchesWithJacobians(options_));
    return candidate_cost_;
  };
  const LineSearchResult result =
      SearchLine(options_.line_search,
                 {value, [&] { return model.TrialSlope(step_.direction); }, state_.cost,
                  model.Inner(model.gradient(), step_.direction), model.MaxNorm(step_.direction)});
  summary_.line_search_steps += result.iterations;
  summary_.line_search_seconds += stopwatch.seconds();
  summary_.line_search_cost_seconds += summary_.costs.seconds - cost_seconds;
  summary_.line_search_gradient_seconds += summary_.jacobians.seconds - jacobian_seconds;
  summary_.line_search_interpolation_seconds += result.interpolation_seconds;
  return result.length.has_value();
}

std::optional<std::string> Minimizer::TestTolerances() {
  IterationSummary& iteration = state_.iteration;
  iteration.step_norm = candidate_distance_;
  const double size = state_.norm_of_x + options_.parameter_tolerance;
  iteration.cost_change = state_.cost - iteration.cost;
  if (state_.test_step_size && iteration.step_norm <= options_.parameter_tolerance * size) {
    return Concat(std::scientific, "Parameter tolerance reached: the relative step is ",
                  iteration.step_norm / size, " <= ", options_.parameter_tolerance, ".");
  }
  if (std::abs(iteration.cost_change) <= options_.function_tolerance * state_.cost &&
      !DampingHidesProgress()) {
    return Concat(std::scientific, "Function tolerance reached: the relative change is ",
                  std::abs(iteration.cost_change) / state_.cost,
                  " <= ", options_.function_tolerance, ".");
  }
  return std::nullopt;
}

bool Minimizer::DampingHidesProgress() {
  constexpr double kLeastGain = 100;
  // From this relative decrease on, the radius triples.
  constexpr double kFullGrowth = 0.94;
  if (!options_.outlasts_damping || state_.in_float || !step_.conclusive) return false;
  // The solve is spent only if the model is that good, and the damping outweighs the curvature:
  // the predicted decrease is ½‖J step‖² + λ stepᵀD step.
  const double predicted = step_.predicted_decrease;
  if (state_.iteration.cost_change < kFullGrowth * predicted ||
      region_->radius() * kLeastLambda >= 1 ||
      parts_.model->Curvature(step_.direction) > predicted) {
    return false;
  }
  const Step bold = Solve(kLeastLambda, /*progress=*/0);
  return bold.found &&
         bold.predicted_decrease > kLeastGain * options_.function_tolerance * state_.cost;
}

}  // namespace occator::internal
