#include "internal/cholesky/multifrontal/schedule.h"

#include <algorithm>
#include <utility>

#include "internal/base/integers.h"

namespace occator::internal::multifrontal {
namespace {

constexpr int kSeveralShares = -1;
// Each halving can double the number of launches.
constexpr int kMostHalvings = 6;

// The share that owns all of each node's subtree, or kSeveralShares.
std::vector<int> SubtreeOwners(const FrontLayout& layout, const AssemblyTree& nodes) {
  std::vector<int> owners(nodes.size());
  for (int node = 0; node < nodes.size(); ++node) {
    const int owner = layout.owner[nodes.first_panel(node)];
    bool alone = true;
    for (int s = nodes.first_panel(node); s <= nodes.last_panel(node); ++s) {
      alone = alone && layout.owner[s] == owner;
    }
    for (const int child : nodes.children(node)) alone = alone && owners[child] == owner;
    owners[node] = alone ? owner : kSeveralShares;
  }
  return owners;
}

// The nodes of a forest by depth.
struct Levels {
  int size() const { return static_cast<int>(weight.size()); }
  Span<const int> at(int depth) const {
    return {nodes.data() + first[depth], first[depth + 1] - first[depth]};
  }
  // The workspace in use while that depth is assembled.
  int64_t Peak(int depth) const {
    return weight[depth] + (depth + 1 < size() ? weight[depth + 1] : 0);
  }

  std::vector<int> nodes;
  std::vector<int64_t> first = {0};
  std::vector<int64_t> weight;
};

class Scheduler {
 public:
  Scheduler(const AssemblyTree& nodes, const UpdateSlabs& slabs,
            const std::vector<int64_t>& weights, std::vector<int> owners)
      : nodes_(nodes),
        slabs_(slabs),
        weights_(weights),
        owners_(std::move(owners)),
        subtree_weights_(weights),
        rounds_(nodes.size()) {
    for (int node = 0; node < nodes.size(); ++node) {
      if (nodes.parent(node) != kNoParent) {
        subtree_weights_[nodes.parent(node)] += subtree_weights_[node];
      }
    }
  }

  // Schedules the nodes whose subtrees have that owner, and returns the round after their last.
  int Schedule(int owner, int64_t budget, int first_round) {
    std::vector<int> roots;
    for (int node = 0; node < nodes_.size(); ++node) {
      const int parent = nodes_.parent(node);
      const bool is_root = parent == kNoParent || owners_[parent] != owner;
      if (owners_[node] == owner && is_root) roots.push_back(node);
    }
    next_round_ = first_round;
    least_batch_ = budget / 3;
    ScheduleForest(roots, budget, kMostHalvings);
    return next_round_;
  }

  std::vector<int> TakeRounds() { return std::move(rounds_); }

 private:
  void ScheduleForest(Span<const int> roots, int64_t room, int halvings_left) {
    const Levels levels = ByDepth(roots);
    const int cut = halvings_left > 0 ? DepthToCut(levels, room) : levels.size();
    if (cut < levels.size()) {
      const Span<const int> subtrees = levels.at(cut);
      const int64_t half = Halve(subtrees);
      int64_t held = 0;
      for (int64_t i = 0; i < half; ++i) held += weights_[subtrees[i]];
      ScheduleForest({subtrees.data(), half}, room, halvings_left - 1);
      ScheduleForest({subtrees.data() + half, subtrees.size() - half}, room - held,
                     halvings_left - 1);
    }
    for (int depth = cut - 1; depth >= 0; --depth) {
      int most_rounds = 0;
      for (const int node : levels.at(depth)) {
        rounds_[node] = next_round_;
        most_rounds = std::max(most_rounds, slabs_.num_rounds(node));
      }
      next_round_ += most_rounds;
    }
  }

  Levels ByDepth(Span<const int> roots) const {
    Levels levels;
    levels.nodes.assign(roots.begin(), roots.end());
    while (levels.first.back() < SizeOf(levels.nodes)) {
      const int64_t end = SizeOf(levels.nodes);
      int64_t weight = 0;
      for (int64_t i = levels.first.back(); i < end; ++i) {
        const int node = levels.nodes[i];
        weight += weights_[node];
        for (const int child : nodes_.children(node)) {
          if (owners_[child] == owners_[node]) levels.nodes.push_back(child);
        }
      }
      levels.first.push_back(end);
      levels.weight.push_back(weight);
    }
    return levels;
  }

  // The depth from which on the forest runs in two batches, or the number of levels if it fits.
  // The deepest cut that fits is taken, since the fronts above it still run side by side.
  int DepthToCut(const Levels& levels, int64_t room) const {
    std::vector<int64_t> peak_from(levels.size() + 1, 0);
    for (int depth = levels.size() - 1; depth >= 0; --depth) {
      peak_from[depth] = std::max(peak_from[depth + 1], levels.Peak(depth));
    }
    int cut = levels.size();
    if (peak_from[0] <= std::max(room, least_batch_)) return cut;
    for (int depth = 0; depth < levels.size(); ++depth) {
      const bool halves_fit = (levels.weight[depth] + peak_from[depth]) / 2 <= room;
      if (levels.at(depth).size() > 1 && (cut == levels.size() || halves_fit)) cut = depth;
      if (levels.Peak(depth) > room && cut < levels.size()) break;
    }
    return cut;
  }

  // The number of first subtrees, neither none nor all, whose weight is nearest to half.
  int64_t Halve(Span<const int> roots) const {
    int64_t excess = 0;
    for (const int root : roots) excess += subtree_weights_[root];
    excess -= 2 * subtree_weights_[roots[0]];
    int64_t count = 1;
    for (; count + 1 < roots.size() && excess >= subtree_weights_[roots[count]]; ++count) {
      excess -= 2 * subtree_weights_[roots[count]];
    }
    return count;
  }

  const AssemblyTree& nodes_;
  const UpdateSlabs& slabs_;
  const std::vector<int64_t>& weights_;
  std::vector<int> owners_;
  std::vector<int64_t> subtree_weights_;
  std::vector<int> rounds_;
  int next_round_ = 0;
  // A batch this small is not worth cutting, however little room is left.
  int64_t least_batch_ = 0;
};

}  // namespace

std::vector<int> ScheduleNodes(const FrontLayout& layout, const AssemblyTree& nodes,
                               const UpdateSlabs& slabs, const std::vector<int64_t>& weights,
                               const std::vector<int64_t>& budgets) {
  std::vector<int> owners = SubtreeOwners(layout, nodes);
  int64_t top_budget = 0;
  for (int node = 0; node < nodes.size(); ++node) {
    if (owners[node] != kSeveralShares) continue;
    top_budget = std::max(top_budget, budgets[layout.owner[nodes.last_panel(node)]]);
  }
  Scheduler scheduler(nodes, slabs, weights, std::move(owners));
  int subtrees_done = 0;
  for (int share = 0; share < layout.num_shares(); ++share) {
    subtrees_done = std::max(subtrees_done, scheduler.Schedule(share, budgets[share], 0));
  }
  scheduler.Schedule(kSeveralShares, top_budget, subtrees_done);
  return scheduler.TakeRounds();
}

}  // namespace occator::internal::multifrontal
