#include "internal/least_squares/linear/normal_equations.h"

namespace occator::internal {
namespace {

// The power of two, up to a warp, whose lanes each take about `per_lane` of `count` items.
int LanesFor(int64_t items, int64_t count, int per_lane) {
  int lanes = 1;
  while (lanes < 32 && lanes * count * per_lane < items) lanes *= 2;
  return lanes;
}

}  // namespace

NormalEquations::NormalEquations(SolverDevice& device, const JacobianLayout& layout)
    : layout_(layout),
      arena_(device),
      column_sums_(ColumnSums(layout, arena_)),
      row_lanes_(LanesFor(layout.num_residuals, layout.f.num_rows, 1)),
      group_lanes_(std::max(4, LanesFor(layout.num_grouped_residuals, layout.num_groups, 3))),
      squared_scales_(arena_.Allocate<double>(layout.num_unknowns)),
      gradient_(arena_.Allocate<double>(layout.num_unknowns)),
      diagonal_(arena_.Allocate<double>(layout.num_unknowns)),
      step_(arena_.Allocate<double>(layout.num_unknowns)),
      blocks_(arena_.Allocate<double>(layout.num_kept_diagonal_values)),
      own_blocks_(device.ranks() != nullptr
                      ? arena_.Allocate<double>(layout.num_kept_diagonal_values)
                      : blocks_),
      own_diagonal_(device.counts_replicated()
                        ? nullptr
                        : arena_.AllocateZeros<double>(layout.num_reduced_unknowns)),
      inverses_(arena_.Allocate<double>(layout.num_groups > 0 ? layout.num_diagonal_values : 0)),
      right_hand_side_(arena_.Allocate<double>(layout.num_reduced_unknowns)),
      u_(arena_.Allocate<double>(layout.num_residuals)) {}

void NormalEquations::SetJacobian(const JacobianValues& jacobian, const DiagonalRule& rule,
                                  bool is_first) {
  jacobian_ = jacobian;
  const Queue& queue = arena_.queue();
  const DiagonalUpdate update = {squared_scales_, diagonal_,           rule.least,
                                 rule.most,       rule.jacobi_scaling, is_first};
  WithScalar(jacobian.in_float, [&](auto zero) {
    using T = decltype(zero);
    auto* blocks = static_cast<T*>(blocks_);
    column_sums_.Apply(queue, ProductOperands<T>{static_cast<const T*>(jacobian.values), 1},
                       ProductResult<T>{static_cast<T*>(own_blocks_), 1, 0});
    if (own_blocks_ != blocks_) {
      queue.Copy(blocks, static_cast<const T*>(own_blocks_), layout_.num_kept_diagonal_values);
      arena_.device().SumOverRanks(blocks, layout_.num_replicated_diagonal_values);
    }
    ForEachBlock(
        queue, layout_.num_kept,
        DiagonalOfColumns<T>{{layout_.column_offsets, layout_.diagonal_offsets}, blocks, update});
    ForEachGroup(queue,
                 GradientOfGroups<T>{Groups<T>(jacobian), jacobian.residuals, gradient_, update});
  });
  MultiplyTransposed(queue, 1, jacobian.residuals, nullptr, gradient_);
}

void NormalEquations::Reduce(const Damping& damping) {
  damping_ = damping;
  const Queue& queue = arena_.queue();
  if (own_diagonal_ != nullptr) {
    const int first = layout_.num_replicated_unknowns;
    queue.Copy(own_diagonal_ + first, damping.diagonal + first,
               layout_.num_reduced_unknowns - first);
  }
  if (layout_.totals.num_groups == 0) {
    return ForEach(queue, layout_.num_unknowns,
                   ScaleAndConvert<double, double>{-1, gradient_, right_hand_side_});
  }
  const int grouped = layout_.num_grouped_residuals;
  queue.Copy(u_ + grouped, jacobian_.residuals + grouped, layout_.num_residuals - grouped);
  WithScalar(jacobian_.in_float, [&](auto zero) {
    using T = decltype(zero);
    ForEachGroup(queue, FactorizeGroups<T>{Groups<T>(jacobian_), jacobian_.residuals, gradient_,
                                           damping, inverses_, step_, u_});
  });
  MultiplyTransposed(queue, -1, u_, nullptr, right_hand_side_);
}

void NormalEquations::MultiplyReduced(const Queue& queue, const double* x, double* y) const {
  MultiplyByKept(queue, jacobian_, x);
  WithScalar(jacobian_.in_float, [&](auto zero) {
    using T = decltype(zero);
    ForEachGroup(queue, SolveGroups<T>{Groups<T>(jacobian_), inverses_, nullptr, step_, u_});
  });
  MultiplyTransposed(queue, 1, u_, x, y);
}

const double* NormalEquations::BackSubstitute() const {
  MultiplyByKept(arena_.queue(), jacobian_, step_);
  WithScalar(jacobian_.in_float, [&](auto zero) {
    using T = decltype(zero);
    ForEachGroup(arena_.queue(),
                 SolveGroups<T>{Groups<T>(jacobian_), inverses_, gradient_, step_, u_});
  });
  return u_;
}

const double* NormalEquations::Multiply(const JacobianValues& jacobian, const double* x) const {
  MultiplyByKept(arena_.queue(), jacobian, x);
  WithScalar(jacobian.in_float, [&](auto zero) {
    using T = decltype(zero);
    ForEachGroup(arena_.queue(), AddProductWithGroups<T>{Groups<T>(jacobian), x, u_});
  });
  return u_;
}

void NormalEquations::ComputeSchurBlocks(void* blocks) const {
  const Queue& queue = arena_.queue();
  WithScalar(jacobian_.in_float, [&](auto zero) {
    using T = decltype(zero);
    queue.Copy(static_cast<T*>(blocks), static_cast<const T*>(own_blocks_),
               layout_.num_kept_diagonal_values);
    if (layout_.num_groups > 0) {
      column_sums_.Apply(queue, coupling<T>(), ProductResult<T>{static_cast<T*>(blocks), -1, 1});
    }
    arena_.device().SumOverRanks(static_cast<T*>(blocks), layout_.num_replicated_diagonal_values);
  });
}

void NormalEquations::MultiplyByKept(const Queue& queue, const JacobianValues& jacobian,
                                     const double* x) const {
  WithScalar(jacobian.in_float, [&](auto zero) {
    using T = decltype(zero);
    ForEachTeam(queue, layout_.f.num_rows, row_lanes_,
                MultiplyByF<T>{layout_.f, layout_.row_offsets, layout_.column_offsets,
                               static_cast<const T*>(jacobian.values), x, u_});
  });
}

void NormalEquations::MultiplyTransposed(const Queue& queue, double scale, const double* u,
                                         const double* x, double* y) const {
  WithScalar(jacobian_.in_float, [&](auto zero) {
    using T = decltype(zero);
    column_sums_.Apply(queue, TransposedProduct<T>{static_cast<const T*>(jacobian_.values), u,
                                                   layout_.column_offsets, scale, own_damping(), x,
                                                   y, layout_.common_height});
  });
  arena_.device().SumOverRanks(y, layout_.num_replicated_unknowns);
}

}  // namespace occator::internal
