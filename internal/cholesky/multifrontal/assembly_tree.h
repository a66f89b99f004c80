#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ASSEMBLY_TREE_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ASSEMBLY_TREE_H_

#include <vector>

#include "internal/analysis/grouping.h"
#include "internal/cholesky/multifrontal/front_layout.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "occator/views.h"

namespace occator::internal::multifrontal {

// The supernodal tree with the panels of each wide supernode joined again. The panels of a node
// share one front, and the last of them holds its update matrix. Most nodes have one panel.
// Children come before their parents.
class AssemblyTree {
 public:
  explicit AssemblyTree(const FrontTree& tree);

  int size() const { return static_cast<int>(parent_.size()); }
  int parent(int node) const { return parent_[node]; }
  // Ascending.
  Span<const int> children(int node) const { return children_[node]; }
  int first_panel(int node) const { return first_panel_[node]; }
  int last_panel(int node) const { return first_panel_[node + 1] - 1; }
  int num_panels(int node) const { return first_panel_[node + 1] - first_panel_[node]; }

 private:
  std::vector<int> first_panel_ = {0};
  std::vector<int> parent_;
  Grouping children_{{}, 0};
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ASSEMBLY_TREE_H_
