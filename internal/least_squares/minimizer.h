#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_H_

#include <functional>
#include <string>
#include <vector>

#include "internal/base/stopwatch.h"
#include "internal/least_squares/line_search.h"
#include "internal/least_squares/linear_model.h"
#include "internal/least_squares/objective.h"
#include "internal/least_squares/trust_region.h"
#include "occator/least_squares_options.h"

namespace occator::internal {

// One iteration. The one numbered 0 only evaluates the starting point.
struct Iteration {
  int index = 0;
  bool step_is_valid = false;
  bool step_is_successful = false;
  bool step_is_nonmonotonic = false;
  // At the end of the step, even of a rejected one.
  double cost = 0;
  double cost_change = 0;
  // Of x − (x ⊞ −gradient), which accounts for the bounds.
  double gradient_max_norm = 0;
  double gradient_norm = 0;
  double step_norm = 0;
  double quality = 0;
  double radius = 0;
  int linear_solver_iterations = 0;
  double step_seconds = 0;
  double seconds = 0;
  double cumulative_seconds = 0;
};

struct MinimizerOptions {
  enum Verdict { kContinue, kSucceed, kAbort };

  TrustRegionOptions region;
  double min_radius = 1e-32;
  double min_quality = 1e-3;
  // 0 accepts only steps that lower the cost.
  int max_nonmonotonic_steps = 0;
  int max_invalid_steps = 5;

  // With bounds, the start is projected onto them, and each step is searched along.
  bool has_bounds = false;
  LineSearchOptions line_search;

  int num_threads = 1;
  int max_iterations = 50;
  // On `clock`, as are the cumulative times.
  double max_seconds = 1e9;
  Stopwatch clock;
  double function_tolerance = 1e-6;
  double gradient_tolerance = 1e-10;
  double parameter_tolerance = 1e-8;
  // Whether the parameter tolerance can end the run before any step has been accepted.
  bool test_first_step_size = false;

  // Called after each iteration, with the best point so far.
  std::function<Verdict(const Iteration&, const std::vector<double>& best)> observe;
};

// Whether the line search evaluates Jacobians, for which the model needs `separate_trials`.
bool SearchesWithJacobians(const MinimizerOptions& options);

struct MinimizerSummary {
  Termination termination = Termination::kFailure;
  std::string message;
  // The lowest cost of an accepted point.
  double final_cost = 0;
  int line_search_steps = 0;
  double line_search_seconds = 0;
  double line_search_cost_seconds = 0;
  double line_search_gradient_seconds = 0;
  double line_search_interpolation_seconds = 0;
};

// The trust-region loop, by Ceres's rules. Starts from x, and leaves the best point there.
MinimizerSummary Minimize(const MinimizerOptions& options, Objective& objective, LinearModel& model,
                          std::vector<double>& x);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_H_
