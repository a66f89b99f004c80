#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_REDUCED_MATRIX_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_REDUCED_MATRIX_H_

#include <vector>

#include "internal/base/buffer.h"
#include "internal/least_squares/jacobian_layout.h"
#include "internal/least_squares/normal_equations.h"
#include "internal/least_squares/product_sums.h"
#include "internal/least_squares/workspace.h"
#include "occator/views.h"

namespace occator::internal {

// The reduced system's matrix S, formed explicitly: the Schur complement, or the damped JᵀJ if
// nothing is eliminated. It is stored as its lower triangle in CSC, with sorted rows.
class ReducedMatrix {
 public:
  ReducedMatrix(Workspace& workspace, const JacobianLayout& layout);

  // On the host. The view lasts as long as `rows`, which this fills.
  SparsePatternView Pattern(Buffer<int>& rows) const;

  // Queues S for the equations as last reduced, and returns its values, which are on the device.
  Span<const double> Assemble(const NormalEquations& equations) const;

 private:
  ReducedMatrix(Workspace& workspace, const JacobianLayout& layout, const CellMatrix& coupling);

  void FindBlocks(const CellMatrix& coupling);
  // The blocks of MᵀM below the diagonal, and those on it if asked.
  ProductSums PairSums(Workspace& workspace, const CellMatrix& matrix, bool with_diagonal) const;

  const JacobianLayout& layout_;
  Queue queue_;
  // For each column of blocks, its rows of blocks in order. The first is the column itself.
  std::vector<std::vector<int>> block_rows_;
  Buffer<int> column_starts_;

  Coupling coupling_;
  ProductSums f_sums_;
  ProductSums coupling_sums_;
  const int* device_column_starts_ = nullptr;
  double* values_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_REDUCED_MATRIX_H_
