#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_NORMAL_EQUATIONS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_NORMAL_EQUATIONS_H_

#include <vector>

#include "internal/least_squares/block_kernels.h"
#include "internal/least_squares/jacobian_layout.h"
#include "internal/least_squares/objective.h"
#include "internal/least_squares/product_sums.h"
#include "internal/least_squares/workspace.h"

namespace occator::internal {

// How D, the diagonal that damps a step and shapes the trust region, follows from J.
struct DiagonalRule {
  // Scales each column by 1 / (1 + its norm in the first Jacobian) before D is taken.
  bool jacobi_scaling = true;
  // The bounds on a scaled column's squared norm.
  double least = 1e-6;
  double most = 1e32;
};

// (JᵀJ + λD) step = −Jᵀr, on the workspace's device, where all the pointers here point.
//
// With J = [F E], eliminating E leaves the reduced system S y = b for the step's part in F:
// S = Fᵀ(I − QQᵀ)F + λD and b = −Fᵀ(I − QQᵀ)r, with the Q of block_kernels.h.
class NormalEquations {
 public:
  // `squared_scales` are those of an earlier object for the same problem, or else empty.
  NormalEquations(Workspace& workspace, const JacobianLayout& layout, const DiagonalRule& rule,
                  const std::vector<double>& squared_scales);

  // Takes a new J and r, which stay the caller's, and computes the gradient and D.
  void SetJacobian(const JacobianValues& jacobian);
  // Takes a new λ, and computes Q and b.
  void Reduce(double lambda);
  // y = S x, without forming S.
  void MultiplyReduced(const Queue& queue, const double* x, double* y) const;
  // Completes a step that has its part in F. Returns J step, which lasts until the next call.
  const double* BackSubstitute(double* step) const;
  // u = J x, for any Jacobian of this layout.
  void Multiply(const JacobianValues& jacobian, const double* x, double* u) const;

  const JacobianLayout& layout() const { return layout_; }
  const LayoutView& view() const { return view_; }
  const JacobianValues& jacobian() const { return jacobian_; }
  const double* gradient() const { return gradient_; }
  // The blocks on the diagonal of JᵀJ.
  const double* diagonal_blocks() const { return blocks_; }
  const double* squared_scales() const { return squared_scales_; }
  Damping damping() const { return {diagonal_, lambda_}; }
  const double* q() const { return q_; }
  const double* reduced_right_hand_side() const { return right_hand_side_; }

 private:
  const JacobianLayout& layout_;
  Queue queue_;
  DiagonalRule rule_;
  LayoutView view_;
  ProductSums block_sums_;
  ProductSums transpose_sums_;

  JacobianValues jacobian_;
  double lambda_ = 0;
  bool must_set_scales_;
  double* squared_scales_;
  double* gradient_;
  double* diagonal_;
  double* blocks_;
  double* inverses_;
  double* q_;
  double* right_hand_side_;
  // An element for each residual, and one for each unknown.
  double* row_scratch_;
  double* column_scratch_;
};

// W = QᵀF, so that S = FᵀF + λD − WᵀW.
class Coupling {
 public:
  Coupling(Workspace& workspace, const JacobianLayout& layout, const CellMatrix& cells);

  // Queues W for the equations as last reduced, and returns its values.
  const double* Compute(const NormalEquations& equations) const;

 private:
  Queue queue_;
  ProductSums sums_;
  double* values_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_NORMAL_EQUATIONS_H_
