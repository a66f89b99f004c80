#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_LAYOUT_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "occator/views.h"

namespace occator::internal::multifrontal {

// Like a SupernodalTree, from which it borrows its rows.
struct FrontTree {
  int num_rows() const { return first_column.back(); }
  int size() const { return static_cast<int>(parent.size()); }
  int width(int s) const { return first_column[s + 1] - first_column[s]; }
  int num_below(int s) const { return static_cast<int>(rows_below[s].size()); }
  int height(int s) const { return width(s) + num_below(s); }
  Span<const int> below(int s) const { return rows_below[s]; }

  Span<const int> order;
  std::vector<int> parent;
  std::vector<int> first_column;
  std::vector<Span<const int>> rows_below;
  // The columns of tiles in each of its panels but the last, which may have fewer.
  std::vector<int> panel_blocks;
};

inline FrontShape ShapeOf(const FrontTree& tree, int s) {
  return {tree.width(s), tree.height(s), tree.panel_blocks[s]};
}

// A FactorLayout as the plan sees it: consecutive panels that lie one after another in one share
// are joined into one supernode again. They are eliminated together, and only inverted apart.
// `offset` and `stride` are those of the first of them.
struct FrontLayout {
  int num_shares() const { return share_count; }
  int64_t block_size(int s) const { return ShapeOf(tree, s).StoredSize(stride[s]); }

  FrontTree tree;
  std::vector<int> owner;
  std::vector<int64_t> offset;
  std::vector<int> stride;
  // Whether the host stores what `owner` computes.
  std::vector<bool> is_downloaded;
  int share_count = 0;
};

// `workers` has the share that computes each supernode. The result refers to `layout`.
FrontLayout JoinPanels(const FactorLayout& layout, const std::vector<int>& workers);

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_LAYOUT_H_
