#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_UPDATE_SLABS_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_UPDATE_SLABS_H_

#include <algorithm>
#include <vector>

#include "internal/cholesky/multifrontal/assembly_tree.h"
#include "internal/cholesky/multifrontal/front_layout.h"

namespace occator::internal::multifrontal {

// Most of the work on a front is on its update matrix. So where the panels of a node are on several
// shares, each of those computes a slab of that matrix: consecutive columns, of about equal area.
//
// The columns of a node's front are then in "pieces", its panels and its slabs. A panel's piece has
// the number of its supernode, and the slabs follow all of those. Without slabs, the last panel's
// piece includes the update matrix.
class UpdateSlabs {
 public:
  struct Slab {
    // The node's last panel.
    int supernode;
    int owner;
    // In the update matrix. A slab starts at a multiple of kTile.
    IndexRange columns;
  };

  UpdateSlabs(const FrontLayout& layout, const AssemblyTree& nodes);

  int num_pieces() const { return first_slab_.back(); }
  // The pieces that are slabs of a node.
  IndexRange of(int node) const { return {first_slab_[node], first_slab_[node + 1]}; }
  bool has_slabs(int node) const { return first_slab_[node] < first_slab_[node + 1]; }
  bool is_slab(int piece) const { return piece >= first_slab_.front(); }
  const Slab& slab(int piece) const { return slabs_[piece - first_slab_.front()]; }
  int supernode(int piece) const { return is_slab(piece) ? slab(piece).supernode : piece; }
  int owner(int piece) const { return is_slab(piece) ? slab(piece).owner : layout_.owner[piece]; }
  // A slab's columns of tiles, in the front of its supernode.
  IndexRange block_columns(int piece) const {
    const auto& [s, owner, columns] = slab(piece);
    const int pivots = ShapeOf(layout_.tree, s).num_pivot_blocks();
    return {pivots + columns.begin / kTile, pivots + DivideUp(columns.end, kTile)};
  }
  // Slabs take a round after the last panel, for its product.
  int num_rounds(int node) const { return nodes_.num_panels(node) + (has_slabs(node) ? 1 : 0); }

  // Calls visit(piece, columns) for each piece of the node's parent in which some columns of the
  // node's update matrix land.
  template <typename Visit>
  void ForPiecesOfParent(int node, const Visit& visit) const {
    const FrontTree& tree = layout_.tree;
    const int parent = nodes_.parent(node);
    const int last = nodes_.last_panel(parent);
    const Span<const int> rows = tree.below(nodes_.last_panel(node));
    const int* first = rows.begin();
    const auto visit_up_to = [&](int piece, const int* end) {
      if (end == first) return;
      visit(piece, IndexRange{static_cast<int>(first - rows.begin()),
                              static_cast<int>(end - rows.begin())});
      first = end;
    };
    const auto find = [&](int row) { return std::lower_bound(first, rows.end(), row); };
    for (int s = nodes_.first_panel(parent); s < last && first != rows.end(); ++s) {
      visit_up_to(s, find(tree.first_column[s + 1]));
    }
    int piece = last;
    for (int next = of(parent).begin; next < of(parent).end; piece = next++) {
      visit_up_to(piece, find(tree.below(last)[slab(next).columns.begin]));
    }
    visit_up_to(piece, rows.end());
  }

 private:
  void Cut(int node);

  const FrontLayout& layout_;
  const AssemblyTree& nodes_;
  std::vector<int> first_slab_;
  std::vector<Slab> slabs_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_UPDATE_SLABS_H_
