#include "internal/least_squares/linear/iterative_solver.h"

namespace occator::internal {
namespace {

int ReserveVectors(Arena& arena, int size) {
  constexpr int64_t kVectors = 4;
  arena.Reserve(kVectors * size * int64_t{sizeof(double)} + sizeof(PartialSums) + sizeof(CgState));
  return size;
}

}  // namespace

IterativeSolver::IterativeSolver(SolverDevice& device, const JacobianLayout& layout)
    : arena_(device),
      inverses_(arena_.Allocate<double>(layout.num_kept_diagonal_values)),
      schur_blocks_(arena_.Allocate<double>(layout.num_kept_diagonal_values)),
      solver_(device.queue(), ReserveVectors(arena_, layout.num_reduced_unknowns)) {
  if (device.ranks() != nullptr) {
    solver_.DivideAmong(*device.ranks(), device.device(), layout.first_counted_unknown);
  }
}

IterativeSolver::Operator IterativeSolver::Precondition(const NormalEquations& equations,
                                                        Preconditioner preconditioner) {
  const JacobianLayout& layout = equations.layout();
  if (preconditioner == kIdentity) {
    // The same iterates as with no preconditioner on scaled columns.
    return [&](const Queue& queue, const double* x, double* y) {
      ForEach(queue, layout.num_reduced_unknowns,
              MultiplyByDiagonal{equations.squared_scales(), x, y});
    };
  }
  if (preconditioner == kSchurJacobi) equations.ComputeSchurBlocks(schur_blocks_);
  const void* blocks = preconditioner == kSchurJacobi ? schur_blocks_ : equations.diagonal_blocks();
  const DiagonalBlocks places = {layout.column_offsets, layout.diagonal_offsets};
  WithScalar(equations.jacobian().in_float, [&](auto zero) {
    using T = decltype(zero);
    ForEachBlock(arena_.queue(), layout.num_kept,
                 InvertDiagonalBlocks<T>{places, static_cast<const T*>(blocks), equations.damping(),
                                         inverses_});
  });
  return [this, &layout, places](const Queue& queue, const double* x, double* y) {
    ForEachBlock(queue, layout.num_kept, ApplyInverseBlocks{places, inverses_, x, y});
  };
}

CgResult IterativeSolver::Solve(const NormalEquations& equations, const Operator& preconditioner,
                                const CgRules& rules, const std::function<void()>& poll) {
  const auto multiply = [&](const Queue& queue, const double* in, double* out) {
    if (poll) poll();
    equations.MultiplyReduced(queue, in, out);
  };
  return solver_.Solve(arena_.queue(), multiply, preconditioner, rules,
                       equations.reduced_right_hand_side(), equations.step());
}

}  // namespace occator::internal
