#include "internal/cholesky/multifrontal/workspace.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "internal/base/integers.h"

namespace occator::internal::multifrontal {

Workspace::Reservation Workspace::Reserve(int64_t size, int first_wave, int last_wave, int tag) {
  // Kernels load entries in pairs.
  constexpr int kAlignment = 2;
  if (size == 0) return {};
  const auto [found, is_new] =
      bundle_of_.try_emplace({first_wave, last_wave, tag}, static_cast<int>(bundles_.size()));
  if (is_new) bundles_.push_back({first_wave, last_wave});
  int64_t& end = bundles_[found->second].size;
  return {found->second, std::exchange(end, end + RoundUp(size, kAlignment))};
}

// The largest bundle first, each in the lowest gap that is free for all of its life.
int64_t Workspace::Arrange() {
  std::vector<int> order(bundles_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return bundles_[a].size > bundles_[b].size; });
  int num_waves = 0;
  for (const Bundle& bundle : bundles_) num_waves = std::max(num_waves, bundle.last_wave + 1);

  using Extent = std::pair<int64_t, int64_t>;
  std::vector<std::vector<Extent>> taken_in_wave(num_waves);
  std::vector<Extent> taken;
  int64_t size = 0;
  for (const int index : order) {
    Bundle& bundle = bundles_[index];
    taken.clear();
    for (int wave = bundle.first_wave; wave <= bundle.last_wave; ++wave) {
      taken.insert(taken.end(), taken_in_wave[wave].begin(), taken_in_wave[wave].end());
    }
    std::sort(taken.begin(), taken.end());
    for (const auto& [begin, end] : taken) {
      if (bundle.offset + bundle.size <= begin) break;
      bundle.offset = std::max(bundle.offset, end);
    }
    for (int wave = bundle.first_wave; wave <= bundle.last_wave; ++wave) {
      taken_in_wave[wave].emplace_back(bundle.offset, bundle.offset + bundle.size);
    }
    size = std::max(size, bundle.offset + bundle.size);
  }
  return size;
}

}  // namespace occator::internal::multifrontal
