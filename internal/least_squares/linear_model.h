#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_MODEL_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_MODEL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "internal/least_squares/jacobian_layout.h"
#include "internal/least_squares/normal_equations.h"
#include "internal/least_squares/objective.h"
#include "internal/least_squares/reduced_solver.h"

namespace occator::internal {

struct LinearModelOptions {
  // {kHost} or GPUs, as RequestedDevices gives them. Empty is automatic.
  std::vector<int> devices;
  int64_t memory_limit = 0;
  int num_threads = 1;
  // Whether Linearize must leave the model as it is until Accept. That takes a second Jacobian.
  bool separate_trials = false;
  DiagonalRule diagonal;
  ReducedSolverOptions solver;
};

// The number of calls of some kind, and the time that they took.
struct CallTimes {
  int count = 0;
  double seconds = 0;
};

struct LinearModelReport {
  CallTimes costs;
  CallTimes jacobians;
  CallTimes solves;
  int num_factorizations = 0;
  std::vector<int> devices;
  std::vector<std::string> warnings;
};

struct Step {
  bool found = false;
  int linear_solver_iterations = 0;
  // By how much the model's cost falls along `direction`.
  double predicted_decrease = 0;
  std::vector<double> direction;
};

// The objective and its model ½‖r + J step‖² about a point. J stays on a device, and all the
// vectors here are on the host.
//
// If the device was chosen automatically, and fails or is full, the model moves to the host and
// the call goes on there. Otherwise that is an Error.
class LinearModel {
 public:
  using Vector = std::vector<double>;

  LinearModel(Objective& objective, const JacobianLayout& layout, LinearModelOptions options);
  ~LinearModel();

  int num_unknowns() const { return layout_.num_unknowns(); }

  // The cost at x, or nothing if the objective fails there.
  std::optional<double> Cost(const Vector& x);
  // The same, keeping r and J as a trial. `new_point` is false if the last call was at x too.
  std::optional<double> Linearize(const Vector& x, bool new_point);
  // The objective's derivative at the trial.
  double TrialSlope(const Vector& direction);
  // Makes the trial the model.
  void Accept();

  // Jᵀr and D.
  const Vector& gradient() const { return gradient_; }
  Vector Diagonal();
  // Solves (JᵀJ + λD) step = −Jᵀr.
  void Solve(double lambda, Step& step);
  // ‖J v‖².
  double Curvature(const Vector& v);

  const LinearModelReport& report() const { return report_; }

 private:
  struct Resident;

  template <typename Operation>
  auto WithFallback(const Operation& operation);
  void MoveToHost(const Status& cause);
  std::optional<double> LinearizeResident(const Vector& x, bool new_point);

  Objective& objective_;
  const JacobianLayout& layout_;
  LinearModelOptions options_;
  LinearModelReport report_;
  std::unique_ptr<Resident> resident_;
  Vector gradient_;

  // What it takes to rebuild the model on the host. Kept only while that can happen.
  bool may_fall_back_ = false;
  Vector squared_scales_;
  Vector point_;
  Vector trial_point_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_MODEL_H_
