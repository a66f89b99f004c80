#ifndef OCCATOR_INTERNAL_ANALYSIS_SUPERNODAL_TREE_H_
#define OCCATOR_INTERNAL_ANALYSIS_SUPERNODAL_TREE_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/stored_columns.h"
#include "internal/base/buffer.h"
#include "occator/views.h"

namespace occator::internal {

inline constexpr int kNoParent = -1;

// The structure of L in P A Pᵀ = L Lᵀ. A supernode is a run of columns stored as one dense block:
// its diagonal block, and the rows below that. Together these rows are its front.
//
// Supernodes are in postorder, and the front of a parent contains all the rows below its children.
struct SupernodalTree {
  int num_rows() const { return first_column.back(); }
  int size() const { return static_cast<int>(parent.size()); }
  int width(int s) const { return first_column[s + 1] - first_column[s]; }
  int num_below(int s) const { return static_cast<int>(first_below[s + 1] - first_below[s]); }
  int height(int s) const { return width(s) + num_below(s); }
  // Of its block in a FactorLayout, without the padding.
  int64_t num_entries(int s) const { return StoredColumns{height(s), height(s)}.size(width(s)); }
  // Ascending.
  Span<const int> below(int s) const { return {rows_below.data() + first_below[s], num_below(s)}; }

  // Row k of L is row order[k] of A.
  std::vector<int> order;
  std::vector<int> parent;
  // These two have one more element than there are supernodes.
  std::vector<int> first_column = {0};
  std::vector<int64_t> first_below = {0};
  Buffer<int> rows_below;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SUPERNODAL_TREE_H_
