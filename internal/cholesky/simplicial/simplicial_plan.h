#ifndef OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_PLAN_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/cholesky/simplicial/subtree_cut.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// The symbolic part of a simplicial factorization P A Pᵀ = L D Lᵀ, which has no supernodes. It
// never changes, and serves any number of factors. L has a unit diagonal, which is not stored.
struct SimplicialPlan {
  struct Entry {
    int column;
    // Its position among the values of A's LowerPattern.
    int source;
  };

  // What the plan and one factor take, for an L of `nonzeros` entries with its diagonal, and
  // without a cut.
  static int64_t Bytes(const LowerPattern& pattern, int64_t nonzeros, bool has_long_sums);

  // Row k of L is row order[k] of A. `order` must outlive the plan, and L must have fewer than 2³¹
  // entries.
  SimplicialPlan(const LowerPattern& pattern, const std::vector<int>& order, int num_threads);

  int num_rows() const { return static_cast<int>(order.size()); }

  const std::vector<int>& order;
  // The lower triangle of P A Pᵀ by rows.
  std::vector<int> first_entry;
  Buffer<Entry> entries;
  // The pattern of L by columns, as its values are stored, and by rows. Both ascend.
  std::vector<int> column_offsets;
  Buffer<int> rows;
  std::vector<int> row_offsets;
  Buffer<int> columns;
  // Whether some sums are so long that they must be compensated.
  bool has_long_sums = false;
  // If threads share the solves of a large tree.
  std::optional<SubtreeCut> cut;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_PLAN_H_
