#include "internal/cholesky/multifrontal/workspace_layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "internal/base/integers.h"

namespace occator::internal::multifrontal {

WorkspaceLayout::Reservation WorkspaceLayout::Reserve(int64_t size, int first_round, int last_round,
                                                      int tag) {
  // Kernels load entries in pairs.
  constexpr int kAlignment = 2;
  if (size == 0) return {};
  const auto [found, is_new] =
      bundle_of_.try_emplace({first_round, last_round, tag}, static_cast<int>(bundles_.size()));
  if (is_new) bundles_.push_back({first_round, last_round});
  int64_t& end = bundles_[found->second].size;
  return {found->second, std::exchange(end, end + RoundUp(size, kAlignment))};
}

void WorkspaceLayout::CutIntoLaunches(int64_t budget, std::vector<bool>& starts_launch) const {
  const int64_t num_rounds = SizeOf(starts_launch);
  std::vector<int64_t> taken(num_rounds);
  std::vector<int64_t> in_use(num_rounds + 1);
  for (const Bundle& bundle : bundles_) {
    taken[bundle.first_round] += bundle.size;
    in_use[bundle.first_round] += bundle.size;
    in_use[bundle.last_round + 1] -= bundle.size;
  }
  std::partial_sum(in_use.begin(), in_use.end(), in_use.begin());
  budget = std::max(budget, *std::max_element(in_use.begin(), in_use.end()));
  int64_t in_launch = 0;
  for (int round = 0; round < num_rounds; ++round) {
    in_launch += taken[round];
    if (in_launch > budget) starts_launch[round] = true;
    if (starts_launch[round]) in_launch = in_use[round];
  }
}

// The largest bundle first, each in the lowest gap that is free for all of its life.
int64_t WorkspaceLayout::Arrange(const std::vector<int>& launch_of_round) {
  std::vector<int> order(bundles_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return bundles_[a].size > bundles_[b].size; });

  using Extent = std::pair<int64_t, int64_t>;
  // Ascending. Neighbours are joined, since a deep tree has many bundles in a launch.
  std::vector<std::vector<Extent>> taken_in_launch(launch_of_round.size());
  std::vector<Extent> taken;
  int64_t size = 0;
  for (const int index : order) {
    Bundle& bundle = bundles_[index];
    const auto first = taken_in_launch.begin() + launch_of_round[bundle.first_round];
    const auto last = taken_in_launch.begin() + launch_of_round[bundle.last_round];
    taken.clear();
    for (auto launch = first; launch <= last; ++launch)
      taken.insert(taken.end(), launch->begin(), launch->end());
    std::sort(taken.begin(), taken.end());
    for (const auto& [begin, end] : taken) {
      if (bundle.offset + bundle.size <= begin) break;
      bundle.offset = std::max(bundle.offset, end);
    }
    const Extent extent = {bundle.offset, bundle.offset + bundle.size};
    for (auto launch = first; launch <= last; ++launch) {
      const auto next = std::lower_bound(launch->begin(), launch->end(), extent);
      if (next != launch->begin() && next[-1].second == extent.first) {
        next[-1].second = extent.second;
      } else {
        launch->insert(next, extent);
      }
    }
    size = std::max(size, extent.second);
  }
  return size;
}

}  // namespace occator::internal::multifrontal
