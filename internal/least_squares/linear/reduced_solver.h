#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_REDUCED_SOLVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_REDUCED_SOLVER_H_

#include <functional>
#include <optional>
#include <vector>

#include "internal/least_squares/linear/cholesky_solver.h"
#include "internal/least_squares/linear/iterative_solver.h"
#include "internal/least_squares/linear/solver_choice.h"

namespace occator::internal {

struct ReducedSolverOptions {
  enum Method { kCholesky, kConjugateGradients, kAutomatic };

  // Whether a solver made with these options serves those too.
  bool NeedsSameSolver(const ReducedSolverOptions& other) const {
    return method == other.method && factorizer == other.factorizer &&
           reuse_factor == other.reuse_factor && process_devices == other.process_devices &&
           process_threads == other.process_threads;
  }

  Method method = kCholesky;

  // With `reuse_factor`, Cholesky first tries conjugate gradients with the last factor.
  Factorizer factorizer = Factorizer::kAuto;
  bool reuse_factor = false;
  // For shares within one process: all its devices and threads, which the first share uses for the
  // factor. Otherwise empty and 0.
  std::vector<int> process_devices;
  int process_threads = 0;

  // Conjugate gradients stop when i (Qᵢ − Qᵢ₋₁) / Qᵢ < eta, for the quadratic model Q.
  IterativeSolver::Preconditioner preconditioner = IterativeSolver::kJacobi;
  double eta = 0.1;
  // Lowers eta as the run nears its end, and lets only an accurate step end it.
  bool tightens_eta = false;
  int min_iterations = 0;
  int max_iterations = 500;
  // If set, is called often during a long solve, and may throw.
  std::function<void()> poll;
};

struct ReducedSolution {
  // False after a numerical failure, which more damping may cure. Other failures are thrown.
  bool found = true;
  int iterations = 0;
  bool factorized = false;
  bool exact = true;
  // Whether a small change of the cost along this step shows that the run has converged.
  bool conclusive = true;
};

// As the `progress` of a solve: conjugate gradients are to go on through their plateaus.
inline constexpr double kExhaustiveSolve = -1;

// Solves the reduced system S y = b of NormalEquations, by the method of its options.
class ReducedSolver {
 public:
  // `devices` share a factor, and the solver's device is the first of them.
  ReducedSolver(SolverDevice& device, const JacobianLayout& layout,
                const ReducedSolverOptions& options, const std::vector<int>& devices);

  // Analyzes the matrix if the run starts with Cholesky.
  void StartRun(const ReducedSolverOptions& options, bool in_float);
  // Sets the step's part in F. `progress` is the relative change of the cost in the last step.
  ReducedSolution Solve(const NormalEquations& equations, double progress);

 private:
  CholeskySolver& cholesky();
  bool UsesCholesky() const;
  // If the factor does not fit, an automatic choice goes on with conjugate gradients.
  template <typename Work>
  void TryCholesky(const Work& work);
  ReducedSolution SolveByCholesky(const NormalEquations& equations);
  ReducedSolution SolveIteratively(const NormalEquations& equations, double progress);

  SolverDevice& device_;
  const JacobianLayout& layout_;
  ReducedSolverOptions options_;
  std::vector<int> devices_;
  std::optional<SolverChoice> choice_;
  std::optional<IterativeSolver> iterative_;
  std::optional<CholeskySolver> cholesky_;
  // The precision of the last factor of this run, if that succeeded.
  std::optional<bool> factor_in_float_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_REDUCED_SOLVER_H_
