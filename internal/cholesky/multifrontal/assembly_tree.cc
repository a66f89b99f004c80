#include "internal/cholesky/multifrontal/assembly_tree.h"

namespace occator::internal::multifrontal {
namespace {

// A front of one tile is cheaper to assemble anew than to share.
bool SharesFrontWithNext(const FrontTree& tree, int s) {
  return tree.parent[s] == s + 1 && tree.num_below(s) == tree.height(s + 1) &&
         !ShapeOf(tree, s + 1).is_one_tile();
}

}  // namespace

AssemblyTree::AssemblyTree(const FrontTree& tree) {
  std::vector<int> node_of(tree.size());
  for (int s = 0; s < tree.size(); ++s) {
    node_of[s] = size();
    if (SharesFrontWithNext(tree, s)) continue;
    first_panel_.push_back(s + 1);
    parent_.push_back(tree.parent[s]);
  }
  for (int& parent : parent_) {
    if (parent != kNoParent) parent = node_of[parent];
  }
  children_ = Grouping(parent_, size());
}

}  // namespace occator::internal::multifrontal
