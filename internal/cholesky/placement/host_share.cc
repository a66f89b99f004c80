#include "internal/cholesky/placement/host_share.h"

#include <algorithm>
#include <numeric>

#include "internal/analysis/ordering_cost.h"

namespace occator::internal {

HostSubtrees::HostSubtrees(const SupernodalTree& tree)
    : tree_(tree), priority_(tree.size(), 0), order_(tree.size()) {
  for (int s = 0; s < tree.size(); ++s) {
    priority_[s] += FactorizationFlops(tree.width(s), tree.num_below(s));
    if (tree.parent[s] != kNoParent) priority_[tree.parent[s]] += priority_[s];
  }
  // The panels of a front go together, or the host would compute half of its update matrix. A
  // root has none.
  bool is_in_root = false;
  for (int s = tree.size() - 1; s >= 0; --s) {
    const bool is_panel = tree.parent[s] == s + 1 && tree.num_below(s) == tree.height(s + 1);
    if (!is_panel) is_in_root = tree.parent[s] == kNoParent;
    if (is_panel && !is_in_root) priority_[s] = priority_[s + 1];
  }
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](int a, int b) { return priority_[a] > priority_[b]; });
}

std::vector<bool> HostSubtrees::Choose(double gpu_entries) const {
  double highest_on_host = -1;
  for (const int s : order_) {
    gpu_entries -= static_cast<double>(tree_.num_entries(s));
    if (gpu_entries >= 0) continue;
    highest_on_host = priority_[s];
    break;
  }
  std::vector<bool> on_host(tree_.size());
  for (int s = 0; s < tree_.size(); ++s) on_host[s] = priority_[s] <= highest_on_host;
  return on_host;
}

}  // namespace occator::internal
