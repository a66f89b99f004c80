#include "internal/analysis/factor_layout.h"

#include <utility>

#include "internal/base/integers.h"

namespace occator::internal {

FactorLayout LayOutFactor(SupernodalTree tree, std::vector<int> owner, int num_shares) {
  // Long columns start on a memory sector, also in float. Short ones would waste too much.
  constexpr int kSector = 8;
  constexpr int kLongColumn = 96;
  FactorLayout layout;
  layout.offset.resize(tree.size());
  layout.stride.resize(tree.size());
  layout.share_size.assign(num_shares, 0);
  for (int s = 0; s < tree.size(); ++s) {
    const int alignment = tree.height(s) >= kLongColumn ? kSector : 2;
    int64_t& end = layout.share_size[owner[s]];
    layout.stride[s] = RoundUp(tree.height(s), alignment);
    layout.offset[s] = RoundUp(end, alignment);
    end = layout.offset[s] + int64_t{layout.stride[s]} * tree.width(s);
  }
  layout.tree = std::move(tree);
  layout.owner = std::move(owner);
  return layout;
}

}  // namespace occator::internal
