// What goes into a least-squares solve, and what comes out. docs/least-squares.md explains them.

#ifndef OCCATOR_LEAST_SQUARES_OPTIONS_H_
#define OCCATOR_LEAST_SQUARES_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "occator/device.h"
#include "occator/sparse_cholesky.h"

namespace occator {

// Where and how steps are computed, for occator::Problem and for a Ceres problem alike.
struct LeastSquaresOptions {
  // {kHost}, or GPUs, which divide an occator::Problem and share a Cholesky factor. A list is
  // obeyed or refused. Empty is the value of OCCATOR_DEVICES, or else automatic: the GPU that holds
  // the arrays, or the current GPU for a large problem, and the CPU for a small one or once the GPU
  // has failed.
  std::vector<int> devices;
  // The most bytes to allocate on each GPU. 0 is whatever it has free.
  int64_t memory_limit = 0;
  Factorizer factorizer = Factorizer::kAuto;
  // Where a linear solver would factorize at every iteration, tries conjugate gradients first,
  // preconditioned by the last factor, and factorizes only if they converge slowly.
  bool reuse_factor = false;
};

enum class LinearSolver {
  // Conjugate gradients first, and Cholesky once that is cheaper.
  kAuto,
  // Exact steps: eliminates the points of a scene, and factorizes what is left.
  kCholesky,
  // The same elimination, and conjugate gradients with the Schur-Jacobi preconditioner.
  kIterativeSchur,
  // Conjugate gradients on the whole normal equations, with the block Jacobi preconditioner.
  kCgnr,
};

enum class Precision {
  // kMixed on a GPU that reports slow double precision, and else kDouble.
  kAuto,
  kDouble,
  // Jacobians, their products and the factor are float, and everything else is double. Once such
  // steps make no more progress the run goes on in double, so only a step in double converges.
  kMixed,
};

enum class Termination {
  kConvergence,
  // The limit on iterations or on time was reached.
  kNoConvergence,
  kFailure,
  // The callback returned kStop, or kAbort.
  kUserSuccess,
  kUserFailure,
};

// One iteration. The one numbered 0 only evaluates the starting point.
struct IterationSummary {
  int iteration = 0;
  // Whether the linear solver gave a step along which the model falls, and whether it was taken.
  bool step_is_valid = false;
  bool step_is_successful = false;
  bool step_is_nonmonotonic = false;
  // At the end of the step, even of a rejected one.
  double cost = 0;
  double cost_change = 0;
  // Of the gradient, projected onto the bounds.
  double gradient_max_norm = 0;
  double gradient_norm = 0;
  double step_norm = 0;
  // The decrease of the cost over that of its model.
  double relative_decrease = 0;
  double trust_region_radius = 0;
  int linear_solver_iterations = 0;
  // Whether a Cholesky factor gave the step, and whether its Jacobian was float.
  bool step_is_exact = false;
  bool step_is_mixed_precision = false;
  double step_seconds = 0;
  double seconds = 0;
  // Since Solve was called.
  double cumulative_seconds = 0;
};

enum class CallbackResult {
  kContinue,
  // Ends the run with the best parameters so far.
  kStop,
  // Ends the run, and leaves the parameters as they were.
  kAbort,
};

struct SolverOptions : LeastSquaresOptions {
  // The most CPU threads to use. 0 is one for each core.
  int num_threads = 0;
  // Arrays in GPU memory are read after the work that is queued here.
  Stream stream = nullptr;

  LinearSolver linear_solver = LinearSolver::kAuto;
  Precision precision = Precision::kAuto;

  int max_iterations = 50;
  double max_seconds = 1e9;
  // The run has converged once a step changes the cost by at most this part of it,
  double function_tolerance = 1e-6;
  // or no element of the gradient is larger than this,
  double gradient_tolerance = 1e-10;
  // or a step is at most this part of the parameters' norm, which depends on where the origin is.
  double parameter_tolerance = 0;
  // Levenberg-Marquardt starts with a damping of its inverse.
  double initial_trust_region_radius = 1e4;

  // Called after each iteration, on the thread that called Solve.
  std::function<CallbackResult(const IterationSummary&)> callback;
  // Asked on that thread too, also within a long iteration. True acts as kAbort.
  std::function<bool()> interrupted;
};

struct SolverSummary {
  // Whether the parameters hold the result. Otherwise they are as they were.
  bool IsSolutionUsable() const {
    return termination != Termination::kFailure && termination != Termination::kUserFailure;
  }

  Termination termination = Termination::kFailure;
  std::string message;
  // Half the sum of the losses of the squared, weighted residuals.
  double initial_cost = 0;
  double final_cost = 0;
  std::vector<IterationSummary> iterations;

  // The numbers that vary, and those of them that are left after elimination.
  int64_t num_unknowns = 0;
  int64_t num_reduced_unknowns = 0;
  int64_t num_residuals = 0;
  int num_factorizations = 0;

  // Where the last step was computed, and where each batch was last evaluated.
  std::vector<int> devices;
  std::vector<int> batch_devices;
  // The most that was allocated at one time on the first of `devices`.
  int64_t peak_bytes = 0;
  // What each device or rank took of a divided problem. Empty if it was not divided.
  struct Share {
    int device = kHost;
    int64_t num_residuals = 0;
    int64_t num_eliminated_blocks = 0;
    int64_t peak_bytes = 0;
    // To the other shares: in all, and up to the end of iteration 0.
    int64_t bytes_sent = 0;
    int64_t setup_bytes_sent = 0;
  };
  std::vector<Share> shares;
  // Whether the layout, any analysis and the memory of an earlier Solve were used again.
  bool reused_structure = false;
  // Such as a GPU's failure, after which the run went on on the CPU.
  std::vector<std::string> warnings;

  // The batch and the entry that the status names, or -1.
  int failed_batch = -1;
  int64_t failed_entry = -1;

  double setup_seconds = 0;
  double evaluation_seconds = 0;
  double linear_solver_seconds = 0;
  double total_seconds = 0;
};

}  // namespace occator

#endif  // OCCATOR_LEAST_SQUARES_OPTIONS_H_
