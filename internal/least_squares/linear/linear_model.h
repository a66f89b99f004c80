#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_LINEAR_MODEL_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_LINEAR_MODEL_H_

#include <optional>
#include <vector>

#include "internal/least_squares/linear/normal_equations.h"
#include "internal/least_squares/linear/reduced_solver.h"

namespace occator::internal {

struct LinearModelOptions {
  // Whether a trial must leave the model as it is until Accept. That takes a second Jacobian.
  bool separate_trials = false;
  DiagonalRule diagonal;
  ReducedSolverOptions solver;
  // What a step counts if every column is eliminated. Ceres's Schur solvers count none.
  int iterations_without_reduced_system = 1;
};

struct Step : ReducedSolution {
  // By how much the model's cost falls along `direction`.
  double predicted_decrease = 0;
  // On the solver's device.
  const double* direction = nullptr;
};

// The model ½‖r + J step‖² of the cost about a point. Its vectors have an element for each unknown,
// and stay on the solver's device. The methods that return a number wait for that device.
// For a share of a problem, they are collective, and the number is that of the whole.
class LinearModel {
 public:
  // `devices` share a Cholesky factor.
  LinearModel(SolverDevice& device, const JacobianLayout& layout, const LinearModelOptions& options,
              const std::vector<int>& devices);

  // The options must need the same solver, and the same trials, as those of the constructor.
  void StartRun(const LinearModelOptions& options, bool in_float);

  // Where the evaluator is to store the next r and J.
  const JacobianValues& NextTrial(bool in_float);
  // The cost's derivative at the trial.
  double TrialSlope(const double* direction);
  // Makes the trial the model.
  void Accept();
  // Lets the next model scale the columns, as the first of a run does.
  void ForgetScales() { is_first_jacobian_ = true; }

  // Jᵀr.
  const double* gradient() const { return equations_.gradient(); }
  // The D that follows from J.
  const double* diagonal() const { return equations_.diagonal(); }
  // Solves (JᵀJ + λD) step = −Jᵀr. The direction lasts until the next call. `progress` is the
  // relative change of the cost in the last step.
  Step Solve(const Damping& damping, double progress);
  // ‖J v‖².
  double Curvature(const double* v);

  // Arithmetic on vectors, for a trust region's own use.
  enum class Scaling { kNone, kTimesRootOfD, kOverRootOfD };
  double* SpareVector(int index);
  // out = αa + βb, scaled.
  void Combine(double alpha, const double* a, double beta, const double* b, double* out,
               Scaling scaling = Scaling::kNone);
  double Inner(const double* a, const double* b);
  double MaxNorm(const double* a);

 private:
  // The model's slope and curvature along v, from u = J v.
  Tally DerivativesAlong(const double* u, const JacobianValues& jacobian);
  // The tally of InnerProducts, over the unknowns.
  Tally Compare(const double* a, const double* b, bool finds_largest);

  const JacobianLayout& layout_;
  Arena arena_;
  DiagonalRule diagonal_rule_;
  ReducedSolution empty_solution_;
  JacobianValues trial_;
  JacobianValues accepted_;
  bool is_first_jacobian_ = true;
  NormalEquations equations_;
  // Nothing if every column is eliminated.
  std::optional<ReducedSolver> solver_;
  std::vector<double*> spare_vectors_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_LINEAR_MODEL_H_
