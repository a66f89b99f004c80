#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_REDUCED_MATRIX_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_REDUCED_MATRIX_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/least_squares/linear/assembly/block_triangle.h"
#include "internal/least_squares/linear/assembly/column_assembly.h"
#include "internal/least_squares/linear/assembly/pair_assembly.h"
#include "internal/least_squares/linear/normal_equations.h"
#include "occator/views.h"

namespace occator::internal {

// The Schur complement S = FᵀF + λD − WᵀW, or with no E the damped JᵀJ, as the lower triangle of a
// CSC matrix on the solver's device. W is that of coupling.h, and never exists as a whole.
// For a share of a problem, it is that rank's term of S.
class ReducedMatrix {
 public:
  ReducedMatrix(SolverDevice& device, const JacobianLayout& layout);

  // On the host. Its rows are kept in `rows`.
  SparsePatternView Pattern(Buffer<int>& rows) const {
    return triangle_.Pattern(rows, arena_.queue().num_threads());
  }
  std::vector<int> BlockSizes() const { return triangle_.BlockSizes(); }
  BlockColumns blocks() const { return triangle_.blocks(); }
  int num_entries() const { return triangle_.num_entries(); }
  const BlockTriangle& triangle() const { return triangle_; }

  // Queues the values for the equations as last reduced. T is the type of their J.
  template <typename T>
  Span<const T> Assemble(const NormalEquations& equations);

 private:
  void LayOutBlocks();

  const JacobianLayout& layout_;
  Arena arena_;
  // The first is there on the host, and the second on a GPU.
  std::optional<ColumnAssembly> by_columns_;
  std::optional<PairAssembly> by_pairs_;

  BlockTriangle triangle_;
  const int* device_column_starts_ = nullptr;
  void* values_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_REDUCED_MATRIX_H_
