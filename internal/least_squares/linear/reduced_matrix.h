#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_REDUCED_MATRIX_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_REDUCED_MATRIX_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/least_squares/linear/column_assembly.h"
#include "internal/least_squares/linear/normal_equations.h"
#include "internal/least_squares/linear/pair_sums.h"
#include "occator/views.h"

namespace occator::internal {

// The Schur complement S = FᵀF + λD − WᵀW, or with no E the damped JᵀJ, as the lower triangle of a
// CSC matrix on the solver's device. W is that of coupling.h, and never exists as a whole.
class ReducedMatrix {
 public:
  ReducedMatrix(SolverDevice& device, const JacobianLayout& layout);

  // On the host. Its rows are kept in `rows`.
  SparsePatternView Pattern(Buffer<int>& rows) const;
  std::vector<int> BlockSizes() const;
  BlockColumns blocks() const;
  int num_entries() const { return column_starts_.back(); }

  // Queues the values for the equations as last reduced. T is the type of their J.
  template <typename T>
  Span<const T> Assemble(const NormalEquations& equations);

 private:
  CellMatrix LayOutCoupling();
  void LayOutBlocks();

  const JacobianLayout& layout_;
  Arena arena_;
  // The host sums by columns. The lists of pairs are for a GPU, and else empty.
  std::optional<ColumnAssembly> by_columns_;
  const int* coupling_entries_ = nullptr;
  CellMatrix coupling_;
  PairSums f_sums_;
  PairSums coupling_sums_;

  // On the host.
  std::vector<int> column_offsets_;
  std::vector<uint64_t> keys_;
  std::vector<int> column_blocks_;
  std::vector<int> column_starts_;

  const int* device_column_starts_ = nullptr;
  void* coupling_values_ = nullptr;
  void* values_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_REDUCED_MATRIX_H_
