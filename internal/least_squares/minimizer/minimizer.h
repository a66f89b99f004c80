#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_MINIMIZER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_MINIMIZER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "internal/base/stopwatch.h"
#include "internal/least_squares/evaluate/evaluator.h"
#include "internal/least_squares/linear/linear_model.h"
#include "internal/least_squares/minimizer/line_search.h"
#include "internal/least_squares/minimizer/step_evaluator.h"
#include "internal/least_squares/minimizer/trust_region.h"
#include "occator/least_squares_options.h"

namespace occator::internal {

struct MinimizerOptions {
  // Gives the best point so far, in host memory.
  using BestPoint = std::function<const double*()>;

  TrustRegionOptions region;
  double min_radius = 1e-32;
  double min_relative_decrease = 1e-3;
  // 0 accepts only steps that lower the cost.
  int max_nonmonotonic_steps = 0;
  int max_invalid_steps = 5;

  // With bounds, the start is projected onto them, and each step is searched along.
  bool has_bounds = false;
  // Whether Levenberg-Marquardt's steps also heed the bounds. Ceres's do not, and can stall short
  // of a minimum that lies on one.
  bool damps_near_bounds = false;
  LineSearchOptions line_search;

  int max_iterations = 50;
  // On `clock`, as are the cumulative times.
  double max_seconds = 1e9;
  Stopwatch clock;
  double function_tolerance = 1e-6;
  double gradient_tolerance = 1e-10;
  double parameter_tolerance = 1e-8;
  // Whether the parameter tolerance can end the run before any step has been accepted.
  bool test_first_step_size = false;
  // Whether the gradient is measured as x − (x ⊞ −gradient), as Ceres does, or by itself.
  bool measures_gradient_by_plus = true;
  // Whether the function tolerance is waived while Levenberg-Marquardt's damping alone keeps the
  // decrease small. Ceres's is not.
  bool outlasts_damping = false;
  // Whether a scene far from the origin is treated as far_scene.h describes. Ceres's is not.
  bool heeds_far_scenes = false;

  // Called after each iteration. Its cost includes that of the rows that do not vary.
  std::function<CallbackResult(const IterationSummary&, const BestPoint&)> observe;
};

// Whether the line search evaluates Jacobians, for which the model needs `separate_trials`.
bool SearchesWithJacobians(const MinimizerOptions& options);

// The number of calls of some kind, and the time that they took.
struct CallTimes {
  int count = 0;
  double seconds = 0;
};

struct MinimizerSummary {
  Termination termination = Termination::kFailure;
  std::string message;
  // The lowest cost of an accepted point.
  double final_cost = 0;
  // Whether the run failed because the evaluator did.
  bool evaluation_failed = false;

  CallTimes costs;
  CallTimes jacobians;
  CallTimes solves;
  int num_factorizations = 0;
  int line_search_steps = 0;
  double line_search_seconds = 0;
  double line_search_cost_seconds = 0;
  double line_search_gradient_seconds = 0;
  double line_search_interpolation_seconds = 0;
};

// The trust-region loop, by Ceres's rules. It sees only scalars: points and steps stay on a device.
class Minimizer {
 public:
  // All on one device.
  struct Parts {
    DeviceProblem* problem;
    Evaluator* evaluator;
    LinearModel* model;
    // NumPoints of them. The first holds the start.
    std::vector<Point>* points;
  };
  // The points of the last finished iteration, in host memory.
  struct Checkpoint {
    std::vector<double> current;
    std::vector<double> best;
  };

  static int NumPoints(const MinimizerOptions& options);

  Minimizer(const MinimizerOptions& options, bool in_float);

  // Returns the best point.
  Point& Run(const Parts& parts);
  // After Run has thrown: saves what Resume needs, if an iteration has finished and the points can
  // still be read.
  std::optional<Checkpoint> Save() const;
  // Goes on from there with other parts.
  Point& Resume(const Parts& parts, const Checkpoint& checkpoint);

  const MinimizerSummary& summary() const { return summary_; }

 private:
  // With less damping, rounding can make the matrix of a problem with a free gauge indefinite.
  static constexpr double kLeastLambda = 1e-12;

  // All that the next iteration depends on, besides the points and the trust region.
  struct State {
    IterationSummary iteration;
    StepEvaluator rating;
    // Indices of points.
    int current = 0;
    int best = 0;
    double cost = 0;
    double lowest_cost = kUnusableCost;
    double fixed_cost = 0;
    double norm_of_x = 0;
    // The relative change of the cost in the last step.
    double progress = 1;
    int invalid_steps = 0;
    int poor_steps = 0;
    bool test_step_size = false;
    bool in_float = false;
  };

  // Those that return a bool return false once they have ended the run.
  template <typename... Message>
  bool End(Termination termination, const Message&... message);
  // Sets the pivots for a run on these parts, until the result is destroyed.
  [[nodiscard]] auto Attach(const Parts& parts);
  Point& Iterate();
  bool Start();
  bool ProjectStart();
  // How many times the curvature of a turn of the array's cameras is larger about the origin than
  // about their centres. It is about the squared remoteness if their form is right.
  double GainOfPivots(int array);
  // Drops the pivots that the first Jacobian does not bear out.
  bool ConfirmPivots();
  // Makes the trial, which has this cost, the model about the current point.
  bool AdoptTrial(std::optional<double> cost);
  bool Relinearize();
  bool RecordPoint();
  bool GoOnInDouble();
  bool FinishIteration();
  bool TakeStep();
  Damping DampingFor(double lambda);
  Step Solve(double lambda, double progress);
  void FindStep();
  bool SkipInvalidStep();
  // Whether the search along the step found a candidate.
  bool Search();
  void TryCandidate(double length, bool linearize);
  // Why the step is too small to matter, if it is.
  std::optional<std::string> TestTolerances();
  // Whether a step with next to no damping promises far more than the function tolerance. It may
  // overwrite the direction of the present step.
  bool DampingHidesProgress();
  // Whether the scene is so far from the origin that a small step is no sign of a minimum.
  bool MayStall();
  // Whether a part of a step with next to no damping does lower the cost. That is then the step and
  // the candidate, which are otherwise lost.
  bool FindHiddenStep();
  std::optional<double> Linearize(Point& x, bool new_point);

  Point& point(int index) const { return (*parts_.points)[index]; }
  // A point that is neither the current nor the best.
  int SparePoint() const;

  const MinimizerOptions& options_;
  Parts parts_ = {};
  FarScene far_;
  MinimizerSummary summary_;
  State state_;
  std::unique_ptr<TrustRegion> region_;
  // As they were after the last finished iteration.
  State saved_state_;
  std::unique_ptr<TrustRegion> saved_region_;
  MinimizerSummary saved_summary_;

  Step step_;
  std::optional<double> candidate_cost_;
  double candidate_distance_ = 0;
  Stopwatch iteration_clock_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_MINIMIZER_H_
