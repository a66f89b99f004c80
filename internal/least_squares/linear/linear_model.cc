#include "internal/least_squares/linear/linear_model.h"

#include <cmath>
#include <utility>

namespace occator::internal {
namespace {

JacobianValues AllocateJacobian(Arena& arena, const JacobianLayout& layout) {
  return {arena.Allocate<double>(layout.num_residuals), arena.Allocate<double>(layout.num_values)};
}

}  // namespace

LinearModel::LinearModel(SolverDevice& device, const JacobianLayout& layout,
                         const LinearModelOptions& options, const std::vector<int>& devices)
    : layout_(layout),
      arena_(device),
      trial_(AllocateJacobian(arena_, layout)),
      accepted_(options.separate_trials ? AllocateJacobian(arena_, layout) : trial_),
      equations_(device, layout) {
  if (layout.num_kept > 0) solver_.emplace(device, layout, options.solver, devices);
}

void LinearModel::StartRun(const LinearModelOptions& options, bool in_float) {
  diagonal_rule_ = options.diagonal;
  empty_solution_.iterations = options.iterations_without_reduced_system;
  is_first_jacobian_ = true;
  if (solver_) solver_->StartRun(options.solver, in_float);
}

const JacobianValues& LinearModel::NextTrial(bool in_float) {
  trial_.in_float = in_float;
  return trial_;
}

void LinearModel::Accept() {
  std::swap(trial_, accepted_);
  equations_.SetJacobian(accepted_, diagonal_rule_, std::exchange(is_first_jacobian_, false));
}

Tally LinearModel::DerivativesAlong(const double* u, const JacobianValues& jacobian) {
  SolverDevice& device = arena_.device();
  device.Reduce(layout_.num_residuals,
                InnerProducts{{device.StartTally()}, u, jacobian.residuals, /*finds_largest=*/0});
  return device.ReadTotal();
}

double LinearModel::TrialSlope(const double* direction) {
  return DerivativesAlong(equations_.Multiply(trial_, direction), trial_).sums[0];
}

double LinearModel::Curvature(const double* v) {
  return DerivativesAlong(equations_.Multiply(accepted_, v), accepted_).sums[1];
}

Step LinearModel::Solve(const Damping& damping, double progress) {
  equations_.Reduce(damping);
  Step step = {solver_ ? solver_->Solve(equations_, progress) : empty_solution_};
  if (!step.found) return step;
  const Tally along = DerivativesAlong(equations_.BackSubstitute(), accepted_);
  step.predicted_decrease = -(along.sums[0] + along.sums[1] / 2);
  step.direction = equations_.step();
  // Whatever is not finite in the step has reached this sum.
  step.found = std::isfinite(step.predicted_decrease);
  return step;
}

double* LinearModel::SpareVector(int index) {
  while (SizeOf(spare_vectors_) <= index) {
    spare_vectors_.push_back(arena_.Allocate<double>(layout_.num_unknowns));
  }
  return spare_vectors_[index];
}

void LinearModel::Combine(double alpha, const double* a, double beta, const double* b, double* out,
                          Scaling scaling) {
  const double power =
      scaling == Scaling::kNone ? 0 : (scaling == Scaling::kTimesRootOfD ? 0.5 : -0.5);
  ForEach(arena_.queue(), layout_.num_unknowns,
          CombineVectors{alpha, a, beta, b, equations_.diagonal(), power, out});
}

Tally LinearModel::Compare(const double* a, const double* b, bool finds_largest) {
  SolverDevice& device = arena_.device();
  const int first = layout_.first_counted_unknown;
  device.Reduce(layout_.num_unknowns - first,
                InnerProducts{{device.StartTally()}, a + first, b + first, finds_largest ? 1 : 0});
  return device.ReadTotal();
}

double LinearModel::Inner(const double* a, const double* b) {
  return Compare(a, b, /*finds_largest=*/false).sums[0];
}

double LinearModel::MaxNorm(const double* a) {
  return Compare(a, a, /*finds_largest=*/true).largest();
}

}  // namespace occator::internal
