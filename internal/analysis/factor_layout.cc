#include "internal/analysis/factor_layout.h"

#include <utility>

#include "internal/analysis/panels.h"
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
    // The panels of a front have one alignment, so that their strides fall evenly.
    const int height = layout.tree.height(s);
    const bool is_long =
        height >= kLongColumn || (!IsPacked(height) && ContinuesFront(layout.tree, s));
    const int alignment = is_long ? kSector : 2;
    int64_t& end = layout.share_size[layout.owner[s]];
    layout.stride[s] = RoundUp(layout.tree.height(s), alignment);
    layout.offset[s] = RoundUp(end, alignment);
    end = layout.offset[s] + layout.block_size(s);
  }
  return layout;
}

}  // namespace occator::internal
