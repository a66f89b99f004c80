#include "internal/cholesky/multifrontal/update_slabs.h"

#include <cmath>

#include "internal/base/integers.h"

namespace occator::internal::multifrontal {

UpdateSlabs::UpdateSlabs(const FrontLayout& layout, const AssemblyTree& nodes)
    : layout_(layout), nodes_(nodes), first_slab_(nodes.size() + 1, layout.tree.size()) {
  for (int node = 0; node < nodes.size() && layout.num_shares() > 1; ++node) {
    if (nodes.num_panels(node) > 1) Cut(node);
    first_slab_[node + 1] += static_cast<int>(slabs_.size());
  }
}

void UpdateSlabs::Cut(int node) {
  const int last = nodes_.last_panel(node);
  const int size = layout_.tree.num_below(last);
  std::vector<int> owners;
  for (int s = nodes_.first_panel(node); s <= last; ++s) {
    const int owner = layout_.owner[s];
    if (std::find(owners.begin(), owners.end(), owner) == owners.end()) owners.push_back(owner);
  }
  if (owners.size() < 2 || size < 2 * kTile) return;
  const auto count = static_cast<double>(owners.size());
  for (int k = 0, begin = 0; k < SizeOf(owners); ++k) {
    // The columns from c on are a triangle of side size − c.
    const double side = size * std::sqrt(1 - (k + 1) / count);
    const int cut = static_cast<int>(std::lround((size - side) / kTile)) * kTile;
    const int end = k + 1 < SizeOf(owners) ? std::min(cut, size) : size;
    if (end > begin) slabs_.push_back({last, owners[k], {begin, end}});
    begin = end;
  }
}

}  // namespace occator::internal::multifrontal
