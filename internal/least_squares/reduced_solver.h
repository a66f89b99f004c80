#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_REDUCED_SOLVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_REDUCED_SOLVER_H_

#include <memory>
#include <vector>

#include "internal/least_squares/jacobian_layout.h"
#include "internal/least_squares/normal_equations.h"
#include "internal/least_squares/workspace.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

struct ReducedSolverOptions {
  enum Method { kCholesky, kConjugateGradients };
  // The inverse of the diagonal blocks of nothing, of FᵀF + λD, or of S.
  enum Preconditioner { kIdentity, kJacobi, kSchurJacobi };

  Method method = kCholesky;

  // For kCholesky. With `reuse_factor`, it first tries conjugate gradients with the last factor.
  Factorizer factorizer = Factorizer::kAuto;
  bool reuse_factor = false;

  // For kConjugateGradients, which stop when i (Qᵢ − Qᵢ₋₁) / Qᵢ < eta, for the quadratic model Q.
  Preconditioner preconditioner = kJacobi;
  double eta = 0.1;
  int min_iterations = 0;
  int max_iterations = 500;
};

struct ReducedSolution {
  // False after a numerical failure, which more damping may cure. Other failures are thrown.
  bool found = true;
  int iterations = 0;
  bool factorized = false;
};

// Solves the reduced system S y = b of NormalEquations.
class ReducedSolver {
 public:
  virtual ~ReducedSolver() = default;
  // y is on the device.
  virtual ReducedSolution Solve(const NormalEquations& equations, double* y) = 0;
};

// The workspace is on the first of `devices`, which share a factor. That gets all the
// memory that the workspace has left.
std::unique_ptr<ReducedSolver> MakeReducedSolver(Workspace& workspace, const JacobianLayout& layout,
                                                 const ReducedSolverOptions& options,
                                                 const std::vector<int>& devices,
                                                 int factor_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_REDUCED_SOLVER_H_
