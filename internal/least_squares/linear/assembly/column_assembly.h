#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COLUMN_ASSEMBLY_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COLUMN_ASSEMBLY_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/linear/assembly/block_columns.h"
#include "internal/least_squares/linear/assembly/column_strip.h"
#include "internal/least_squares/linear/assembly/partner_lists.h"
#include "internal/least_squares/linear/normal_equations.h"

namespace occator::internal {

// On the host: adds FᵀF − WᵀW, without the diagonal blocks of FᵀF, to
// the reduced matrix. One thread sums a block column in its cache, entry by entry, as in
// Gustavson's sparse product. So nothing is stored for a pair of cells.
class ColumnAssembly {
 public:
  ColumnAssembly(SolverDevice& device, const JacobianLayout& layout);

  // The sorted keys of all the blocks of the matrix. Comes first.
  std::vector<uint64_t> FindBlocks(const BlockKeys& block_keys) const;
  // Takes the matrix with those blocks.
  void Locate(const BlockColumns& matrix);
  // T is the type of the equations' J.
  template <typename T>
  void Add(const NormalEquations& equations, T* values);

 private:
  // A column with a large part of all the entries is summed in pieces, each into a copy of its own.
  struct Piece {
    static constexpr int64_t kInPlace = -1;

    ColumnRange entries;
    // Where its copy starts in copies_, or kInPlace.
    int64_t copy;
  };

  // How many of `count` parts of the entries are worth a thread.
  int64_t GrainFor(int64_t count) const;

  const JacobianLayout& layout_;
  Arena arena_;
  CoupledCells coupled_;
  PartnerLists in_rows_;
  PartnerLists in_groups_;
  void* coupled_values_;

  BlockColumns matrix_ = {};
  std::vector<Piece> pieces_;
  void* copies_ = nullptr;
  std::vector<StripWorkspace> workspaces_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_COLUMN_ASSEMBLY_H_
