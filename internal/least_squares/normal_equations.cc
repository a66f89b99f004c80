#include "internal/least_squares/normal_equations.h"

#include <utility>

namespace occator::internal {

NormalEquations::NormalEquations(Workspace& workspace, const JacobianLayout& layout,
                                 const DiagonalRule& rule,
                                 const std::vector<double>& squared_scales)
    : layout_(layout),
      queue_(workspace.queue()),
      rule_(rule),
      view_{layout.num_kept,
            workspace.Mirror(layout.column_offsets),
            workspace.Mirror(layout.diagonal_offsets),
            workspace.Mirror(layout.f.row_offsets),
            workspace.Mirror(layout.f.row_cells),
            workspace.Mirror(layout.f.cell_columns),
            workspace.Mirror(layout.f.cell_values),
            workspace.Mirror(layout.group_rows),
            workspace.Mirror(layout.e_values)},
      block_sums_(DiagonalBlockSums(workspace, layout, layout.f)),
      transpose_sums_(TransposeSums(workspace, layout)),
      must_set_scales_(rule.jacobi_scaling && squared_scales.empty()),
      squared_scales_(workspace.Allocate<double>(layout.num_unknowns())),
      gradient_(workspace.Allocate<double>(layout.num_unknowns())),
      diagonal_(workspace.Allocate<double>(layout.num_unknowns())),
      blocks_(workspace.Allocate<double>(layout.diagonal_offsets.back())),
      inverses_(workspace.Allocate<double>(layout.diagonal_offsets.back())),
      q_(workspace.Allocate<double>(layout.e_values.back())),
      right_hand_side_(workspace.Allocate<double>(layout.num_reduced_unknowns())),
      row_scratch_(workspace.Allocate<double>(layout.num_residuals())),
      column_scratch_(workspace.Allocate<double>(layout.num_unknowns())) {
  if (must_set_scales_) return;
  std::vector<double> scales = squared_scales;
  scales.resize(layout.num_unknowns(), 1);
  queue_.Copy(squared_scales_, scales.data(), layout.num_unknowns());
}

void NormalEquations::SetJacobian(const JacobianValues& jacobian) {
  jacobian_ = jacobian;
  block_sums_.Apply(queue_, {jacobian.f, jacobian.f, blocks_});
  transpose_sums_.Apply(queue_, {jacobian.residuals, jacobian.f, gradient_});
  ForEachBlock(queue_, layout_.num_eliminated(),
               NormalEquationsOfE{view_, jacobian.e, jacobian.residuals, blocks_, gradient_});
  ForEachBlock(queue_, layout_.num_columns(),
               ComputeDiagonal{view_, blocks_, rule_.least, rule_.most,
                               std::exchange(must_set_scales_, false), squared_scales_, diagonal_});
}

void NormalEquations::Reduce(double lambda) {
  lambda_ = lambda;
  const int num_eliminated = layout_.num_eliminated();
  if (num_eliminated == 0) {
    ForEach(queue_, layout_.num_unknowns(), Negate{gradient_, right_hand_side_});
    return;
  }
  ForEachBlock(queue_, num_eliminated,
               FactorizeE{view_, jacobian_.e, blocks_, damping(), inverses_, q_});
  queue_.Copy(row_scratch_, jacobian_.residuals, layout_.num_residuals());
  ForEachBlock(queue_, num_eliminated, ProjectOutE{view_, q_, column_scratch_, row_scratch_});
  transpose_sums_.Apply(queue_, {row_scratch_, jacobian_.f, right_hand_side_, -1});
}

void NormalEquations::MultiplyReduced(const Queue& queue, const double* x, double* y) const {
  ForEachBlock(queue, layout_.num_rows(), MultiplyByF{view_, jacobian_.f, x, row_scratch_});
  ForEachBlock(queue, layout_.num_eliminated(),
               ProjectOutE{view_, q_, column_scratch_, row_scratch_});
  ForEach(queue, layout_.num_reduced_unknowns(), MultiplyByDiagonal{damping(), x, y});
  transpose_sums_.Apply(queue, {row_scratch_, jacobian_.f, y, 1, /*accumulate=*/true});
}

const double* NormalEquations::BackSubstitute(double* step) const {
  ForEachBlock(queue_, layout_.num_rows(), MultiplyByF{view_, jacobian_.f, step, row_scratch_});
  ForEachBlock(queue_, layout_.num_eliminated(),
               BackSubstituteE{view_, q_, inverses_, jacobian_.residuals, step, row_scratch_});
  return row_scratch_;
}

void NormalEquations::Multiply(const JacobianValues& jacobian, const double* x, double* u) const {
  ForEachBlock(queue_, layout_.num_rows(), MultiplyByF{view_, jacobian.f, x, u});
  ForEachBlock(queue_, layout_.num_eliminated(), AddProductWithE{view_, jacobian.e, x, u});
}

Coupling::Coupling(Workspace& workspace, const JacobianLayout& layout, const CellMatrix& cells)
    : queue_(workspace.queue()),
      sums_(CouplingSums(workspace, layout, cells)),
      values_(workspace.Allocate<double>(cells.num_values())) {}

const double* Coupling::Compute(const NormalEquations& equations) const {
  sums_.Apply(queue_, {equations.q(), equations.jacobian().f, values_});
  return values_;
}

}  // namespace occator::internal
