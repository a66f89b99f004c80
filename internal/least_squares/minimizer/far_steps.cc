// The minimizer's part in a scene far from the origin: it tests the guesses of far_scene.h, and
// looks for the steps that the damping hides there.

#include <cmath>
#include <utility>

#include "internal/least_squares/minimizer/minimizer.h"

namespace occator::internal {

double Minimizer::GainOfPivots(int array) {
  LinearModel& model = *parts_.model;
  const auto curvature = [&](bool about_centres) {
    double* step = model.SpareVector(0);
    model.Combine(0, model.gradient(), 0, model.gradient(), step);
    parts_.evaluator->space().WriteTurns(array, about_centres, step);
    return model.Curvature(step);
  };
  const double about_centres = curvature(true);
  return about_centres == 0 ? HUGE_VAL : curvature(false) / about_centres;
}

bool Minimizer::ConfirmPivots() {
  bool dropped = false;
  bool kept = false;
  for (int a = 0; a < SizeOf(far_.pivots); ++a) {
    if (far_.pivots[a] == PoseForm::kNone) continue;
    if (GainOfPivots(a) >= far_.least_gain) {
      kept = true;
      continue;
    }
    dropped = true;
    far_.pivots[a] = PoseForm::kNone;
    far_.turns_about_origin |= std::exchange(far_.remoteness[a], 0) > 0;
  }
  if (!dropped) return true;
  if (!kept) far_.pivots.clear();
  parts_.evaluator->space().SetPivots(far_.pivots);
  parts_.model->ForgetScales();
  return Relinearize();
}

bool Minimizer::MayStall() {
  // Rotations of another kind, such as Euler angles, fit the pivots only while they are small.
  constexpr double kMostShortfall = 30;
  for (int a = 0; a < SizeOf(far_.pivots) && !far_.may_stall(); ++a) {
    const double expected = far_.remoteness[a] * far_.remoteness[a];
    far_.turns_about_origin = expected > 0 && GainOfPivots(a) * kMostShortfall < expected;
  }
  return far_.may_stall();
}

bool Minimizer::FindHiddenStep() {
  // A turn about the origin raises D so much that even the least damping can hide a direction.
  constexpr double kRoundingLambda = 1e-15;
  // In function tolerances: what the whole step must promise, and a part of it.
  constexpr double kLeastGain = 10;
  constexpr double kLeastGainOfPart = 0.01;
  // Only a short part of a linear step stays near the curve of such a turn.
  constexpr double kShrink = 4;
  constexpr double kShortest = 1e-5;
  constexpr double kLeastRelativeDecrease = 0.25;
  const double tolerance = options_.function_tolerance * state_.cost;
  const double least_size =
      options_.parameter_tolerance * (state_.norm_of_x + options_.parameter_tolerance);
  for (const double lambda : {kLeastLambda, kRoundingLambda}) {
    if (lambda < kLeastLambda && !far_.turns_about_origin) break;
    // Conjugate gradients that stop early hide the same directions as the damping does.
    const Step bold = Solve(lambda, far_.turns_about_origin ? kExhaustiveSolve : 0);
    if (!bold.found || !(bold.predicted_decrease > kLeastGain * tolerance)) continue;
    // The promise alone proves nothing: it is also made by a singular J, and by rounding.
    step_ = bold;
    for (double length = 1; length > kShortest; length /= kShrink) {
      step_.predicted_decrease = length * (2 - length) * bold.predicted_decrease;
      if (step_.predicted_decrease < kLeastGainOfPart * tolerance) break;
      TryCandidate(length, /*linearize=*/false);
      const double decrease = state_.cost - candidate_cost_.value_or(kUnusableCost);
      if (decrease < kLeastRelativeDecrease * step_.predicted_decrease) continue;
      if (candidate_distance_ <= least_size) break;
      IterationSummary& iteration = state_.iteration;
      iteration.cost = candidate_cost_.value_or(kUnusableCost);
      iteration.cost_change = decrease;
      iteration.step_norm = candidate_distance_;
      iteration.linear_solver_iterations += bold.iterations;
      return true;
    }
  }
  return false;
}

}  // namespace occator::internal
