#include "internal/analysis/factor_layout.h"

#include <utility>

#include "internal/base/integers.h"

namespace occator::internal {

FactorLayout LayOutFactor(SupernodalTree tree, std::vector<int> owner, int num_shares) {
  // Long columns start on a memory sector, also in float. Short ones would waste too much.
  constexpr int kSector = 8;
  constexpr int kLongColumn = 96;
  FactorLayout layout;
  layout.tree = std::move(tree);
  layout.owner = std::move(owner);
  layout.offset.resize(layout.tree.size());
  layout.stride.resize(layout.tree.size());
  layout.share_size.assign(num_shares, 0);
  for (int s = 0; s < layout.tree.size(); ++s) {
    const int alignment = layout.tree.height(s) >= kLongColumn ? kSector : 2;
    int64_t& end = layout.share_size[layout.owner[s]];
    layout.stride[s] = RoundUp(layout.tree.height(s), alignment);
    layout.offset[s] = RoundUp(end, alignment);
    end = layout.offset[s] + layout.block_size(s);
  }
  return layout;
}

}  // namespace occator::internal
