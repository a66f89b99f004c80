#include "internal/cholesky/multifrontal/assembly_tree.h"

#include "internal/sparse/counting_sort.h"

namespace occator::internal::multifrontal {
namespace {

// A front of one tile is cheaper to assemble anew than to share.
bool SharesFrontWithNext(const SupernodalTree& tree, int s) {
  return tree.parent[s] == s + 1 && tree.num_below(s) == tree.height(s + 1) &&
         !TilingOf(tree, s + 1).is_one_tile();
}

}  // namespace

AssemblyTree::AssemblyTree(const SupernodalTree& tree) {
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
  auto by_parent = CountByKey<int>(size(), size(), 1, [&](int64_t begin, int64_t end, auto emit) {
    for (auto node = static_cast<int>(begin); node < end; ++node) {
      if (parent_[node] != kNoParent) emit(parent_[node], node);
    }
  });
  children_.resize(by_parent.num_items());
  first_child_ = by_parent.PlaceItems([&](int slot, int node) { children_[slot] = node; });
}

}  // namespace occator::internal::multifrontal
