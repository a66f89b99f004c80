#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_NORMAL_EQUATIONS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_NORMAL_EQUATIONS_H_

#include "internal/least_squares/evaluate/chunk.h"
#include "internal/least_squares/linear/column_kernels.h"
#include "internal/least_squares/linear/product_sums.h"
#include "internal/least_squares/linear/vector_kernels.h"
#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

// (JᵀJ + λD) step = −Jᵀr, on the solver's device, where all the pointers here point.
//
// With J = [F E] and V = EᵀE + λD, eliminating E leaves the reduced system S y = b for the step's
// part in F. S = Fᵀ(I − E V⁻¹Eᵀ)F + λD is the Schur complement, and b = −Fᵀ(I − E V⁻¹Eᵀ)r.
//
// This class is what Ceres calls ImplicitSchurComplement, with the SchurEliminator's back
// substitution. S itself is formed by ReducedMatrix. jacobian_layout.h defines the words.
//
// Each share of a problem has a term of S, of b and of the gradient, from its own rows. The methods
// add up the parts in the replicated columns over all ranks, and are then collective.
class NormalEquations {
 public:
  NormalEquations(SolverDevice& device, const JacobianLayout& layout);

  // Takes a new J and r, which stay the caller's, and computes the gradient and D. The first of a
  // run sets the scales of the columns.
  void SetJacobian(const JacobianValues& jacobian, const DiagonalRule& rule, bool is_first);
  // Takes a new λ and D, which is diagonal() or lasts until the next call. Factorizes V and
  // computes b.
  void Reduce(const Damping& damping);
  // y = S x, without forming S.
  void MultiplyReduced(const Queue& queue, const double* x, double* y) const;
  // Completes step(), which has its part in F. Returns J step, which lasts until the next call.
  const double* BackSubstitute() const;
  // The same product for any vector, and any Jacobian of this layout.
  const double* Multiply(const JacobianValues& jacobian, const double* x) const;

  // Sets `blocks` to those on the diagonal of S − λD. They have the type of J.
  void ComputeSchurBlocks(void* blocks) const;
  template <typename T>
  Coupling<T> coupling() const {
    return {layout_.groups, layout_.entries, layout_.entry_groups,
            static_cast<const T*>(jacobian_.values), inverses_};
  }

  const JacobianLayout& layout() const { return layout_; }
  const JacobianValues& jacobian() const { return jacobian_; }
  const double* gradient() const { return gradient_; }
  // The blocks on the diagonal of FᵀF, in the type of J.
  const void* diagonal_blocks() const { return blocks_; }
  // This rank's terms of those blocks, and of λD in F.
  const void* own_diagonal_blocks() const { return own_blocks_; }
  Damping own_damping() const {
    return {own_diagonal_ != nullptr ? own_diagonal_ : damping_.diagonal, damping_.lambda};
  }
  const double* squared_scales() const { return squared_scales_; }
  const double* diagonal() const { return diagonal_; }
  Damping damping() const { return damping_; }
  const double* reduced_right_hand_side() const { return right_hand_side_; }
  // Its part in E is scratch until BackSubstitute.
  double* step() const { return step_; }

 private:
  template <typename T>
  GroupKernel<T> Groups(const JacobianValues& jacobian) const {
    return {layout_.groups, static_cast<const T*>(jacobian.values)};
  }
  template <typename Body>
  void ForEachGroup(const Queue& queue, const Body& body) const {
    ForEachTeam(queue, layout_.num_groups, group_lanes_, body);
  }
  // u_ = F x.
  void MultiplyByKept(const Queue& queue, const JacobianValues& jacobian, const double* x) const;
  // y = scale · Fᵀu, plus λD x unless x is null.
  void MultiplyTransposed(const Queue& queue, double scale, const double* u, const double* x,
                          double* y) const;

  const JacobianLayout& layout_;
  Arena arena_;
  ProductSums column_sums_;
  // The GPU threads that share a row, and a group.
  int row_lanes_;
  int group_lanes_;

  JacobianValues jacobian_;
  Damping damping_ = {};
  double* squared_scales_;
  double* gradient_;
  double* diagonal_;
  double* step_;
  void* blocks_;
  void* own_blocks_;
  // D in F, with zeros in the replicated columns. Null on the rank that counts those.
  double* own_diagonal_;
  // Each group's packed L⁻¹, for V = L Lᵀ, at the layout's diagonal offsets.
  double* inverses_;
  double* right_hand_side_;
  // Scratch with an element for each residual, such as F x.
  double* u_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_NORMAL_EQUATIONS_H_
