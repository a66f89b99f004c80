#ifndef OCCATOR_INTERNAL_ANALYSIS_FACTOR_LAYOUT_H_
#define OCCATOR_INTERNAL_ANALYSIS_FACTOR_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/stored_columns.h"
#include "internal/analysis/supernodal_tree.h"

namespace occator::internal {

// Where the partitioned inverse is stored: L⁻¹ as a product with one factor for each supernode.
// With diagonal block L11 and L21 below it, the supernode's block is M = [L11⁻¹; −L21 L11⁻¹], by
// columns, in the array of the share that owns the supernode. The entries that are stored above
// the diagonal, and the padding at the end of each column, are zero.
//
// A wide supernode may have been cut into panels. They are consecutive supernodes, each with its
// own owner, and the rows below one are the whole front of the next.
struct FactorLayout {
  int num_shares() const { return static_cast<int>(share_size.size()); }
  StoredColumns columns(int s) const { return {stride[s], tree.height(s)}; }
  // Entry (i, j) of supernode s is at column(s, j) + i, for i from columns(s).first_row(j) on.
  int64_t column(int s, int j) const { return offset[s] + columns(s).offset(j); }
  int64_t block_size(int s) const { return columns(s).size(tree.width(s)); }

  SupernodalTree tree;
  std::vector<int> owner;
  std::vector<int64_t> offset;
  std::vector<int> stride;
  // The length of each share's array.
  std::vector<int64_t> share_size;
};

// Lays out the supernodes of `tree`, each in the share that `owner` names.
FactorLayout LayOutFactor(SupernodalTree tree, std::vector<int> owner, int num_shares);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_FACTOR_LAYOUT_H_
