#include "internal/analysis/level_schedule.h"

#include <algorithm>

#include "internal/analysis/grouping.h"

namespace occator::internal {
namespace {

// For each supernode, how many are as far from their deepest leaf as it is.
std::vector<int> CountPeers(const SupernodalTree& tree) {
  std::vector<int> height(tree.size(), 0);
  std::vector<int> count(tree.size(), 0);
  for (int s = 0; s < tree.size(); ++s) {
    ++count[height[s]];
    const int parent = tree.parent[s];
    if (parent != kNoParent) height[parent] = std::max(height[parent], height[s] + 1);
  }
  for (int& value : height) value = count[value];
  return height;
}

}  // namespace

LevelSchedule ScheduleLevels(const FactorLayout& layout, const FusionLimits& limits) {
  const SupernodalTree& tree = layout.tree;
  const Grouping children(tree.parent, tree.size());
  const std::vector<int> peers = CountPeers(tree);
  const auto is_small = [&](int s) { return tree.num_entries(s) <= limits.supernode_size; };

  LevelSchedule schedule;
  schedule.level.resize(tree.size());
  schedule.fused_root.resize(tree.size());
  schedule.step.resize(tree.size());
  std::vector<int64_t> subtree_size(tree.size());
  for (int s = 0; s < tree.size(); ++s) {
    int last_level = -1;
    for (const int c : children[s]) last_level = std::max(last_level, schedule.level[c]);
    bool joins = last_level >= 0 && is_small(s) && peers[s] <= limits.parallelism &&
                 children[s].size() <= limits.num_children;
    int64_t size = tree.num_entries(s);
    int step = 0;
    for (const int c : children[s]) {
      if (schedule.level[c] < last_level) continue;
      joins = joins && is_small(c) && layout.owner[c] == layout.owner[s];
      size += subtree_size[c];
      step = std::max(step, schedule.step[c] + 1);
    }
    joins = joins && size <= limits.subtree_size && size <= (step + 1) * limits.step_size;
    schedule.level[s] = joins ? last_level : last_level + 1;
    schedule.step[s] = joins ? step : 0;
    subtree_size[s] = joins ? size : tree.num_entries(s);
    schedule.num_levels = std::max(schedule.num_levels, schedule.level[s] + 1);
  }
  for (int s = tree.size() - 1; s >= 0; --s) {
    const int parent = tree.parent[s];
    const bool joined = parent != kNoParent && schedule.level[parent] == schedule.level[s];
    schedule.fused_root[s] = joined ? schedule.fused_root[parent] : s;
  }
  return schedule;
}

}  // namespace occator::internal
