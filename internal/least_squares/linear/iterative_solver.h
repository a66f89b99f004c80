#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ITERATIVE_SOLVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ITERATIVE_SOLVER_H_

#include <functional>

#include "internal/iterative/cg_solver.h"
#include "internal/least_squares/linear/normal_equations.h"

namespace occator::internal {

// Conjugate gradients on the reduced system, which is never formed.
class IterativeSolver {
 public:
  // As in Ceres: none, or the inverse of the diagonal blocks of FᵀF + λD, or of those of S.
  enum Preconditioner { kIdentity, kJacobi, kSchurJacobi };
  using Operator = CgSolver<double>::Operator;

  IterativeSolver(SolverDevice& device, const JacobianLayout& layout);

  // Queues the set-up of a preconditioner, which lasts until the next.
  Operator Precondition(const NormalEquations& equations, Preconditioner preconditioner);
  // Sets the step's part in F. `poll`, unless it is empty, is called before each product.
  CgResult Solve(const NormalEquations& equations, const Operator& preconditioner,
                 const CgRules& rules, const std::function<void()>& poll);

 private:
  Arena arena_;
  double* inverses_;
  void* schur_blocks_;
  CgSolver<double> solver_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ITERATIVE_SOLVER_H_
