#include "internal/cholesky/placement/host_share.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "internal/analysis/ordering_cost.h"
#include "internal/analysis/panels.h"
#include "internal/analysis/subtree_mapping.h"
#include "internal/cholesky/multifrontal/factorizer.h"
#include "internal/cholesky/placement/factor_structure.h"

namespace occator::internal {
namespace {

// Which supernodes stay on the host. The fronts near the root have the most flops for their
// entries, so the GPUs take supernodes from there down, and the host keeps whole subtrees.
class HostSubtrees {
 public:
  explicit HostSubtrees(const SupernodalTree& tree);

  // A flag for each supernode, such that the others have at most `gpu_entries` together.
  std::vector<bool> Choose(double gpu_entries) const;

 private:
  const SupernodalTree& tree_;
  // The flops of the subtree that decides on each supernode. No child has more than its parent.
  std::vector<double> priority_;
  // By falling priority.
  std::vector<int> order_;
};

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

template <typename T>
void MoveWorkToGpus(int64_t workspace, Placement<T>& placement) {
  placement.out_of_core_workspace = workspace;
  const SupernodalTree& tree = placement.layout.tree;
  const std::vector<int> workers = OutOfCoreWorkers(placement.layout);
  for (auto& share : placement.summary.shares) share.factorization_flops = 0;
  for (int s = 0; s < tree.size(); ++s) {
    placement.summary.shares[workers[s]].factorization_flops +=
        FactorizationFlops(tree.width(s), tree.num_below(s));
  }
}

}  // namespace

template <typename T>
std::unique_ptr<Placement<T>> PlaceWithHost(SymbolicAnalysis structure,
                                            const std::vector<int>& devices,
                                            const std::vector<double>& capacities,
                                            SparseCholeskyOptions options,
                                            const PlacementTrial<T>& fits) {
  // Panels leave out most of the square above the diagonal. The narrower they are, the less
  // workspace they need, and the more launches.
  constexpr int kWidestPanel = 512;
  constexpr int kNarrowestPanel = 128;
  const SupernodalTree uncut = std::move(structure.tree);
  std::optional<HostSubtrees> subtrees;
  const auto cut = [&](int width) { subtrees.emplace(structure.tree = LimitWidth(uncut, width)); };
  cut(kWidestPanel);
  if (options.factorizer == Factorizer::kAuto) options.factorizer = Factorizer::kMultifrontal;
  const double room = std::accumulate(capacities.begin(), capacities.end(), 0.0) / sizeof(T);
  double entries = 0;
  for (int s = 0; s < structure.tree.size(); ++s)
    entries += static_cast<double>(structure.tree.num_entries(s));

  std::unique_ptr<Placement<T>> best;
  const auto attempt = [&](double gpu_entries, bool out_of_core) {
    auto placement = StartPlacement<T>(
        structure, devices, MapSubtrees(structure.tree, capacities, subtrees->Choose(gpu_entries)));
    if (out_of_core) {
      // A plan may exceed its workspace's budget, which is therefore only part of what is left.
      const double left = (room - gpu_entries) / static_cast<double>(capacities.size());
      MoveWorkToGpus(static_cast<int64_t>(std::clamp(left / 4, 1.0, entries + 1)), *placement);
    }
    const bool has_room = fits(options, placement.get());
    if (has_room) best = std::move(placement);
    return has_room;
  };
  if (entries <= room && attempt(entries, /*out_of_core=*/false)) return best;
  bool out_of_core = options.factorizer == Factorizer::kMultifrontal;
  for (int width = kWidestPanel / 2; out_of_core && !attempt(0, /*out_of_core=*/true); width /= 2) {
    out_of_core = width >= kNarrowestPanel;
    cut(out_of_core ? width : kWidestPanel);
  }
  constexpr int kBisections = 5;
  double low = 0;
  double high = std::min(room, entries);
  for (int step = 0; step < kBisections; ++step) {
    const double middle = (low + high) / 2;
    (attempt(middle, out_of_core) ? low : high) = middle;
  }
  if (!best) attempt(0, /*out_of_core=*/false);
  return best;
}

template std::unique_ptr<Placement<float>> PlaceWithHost(SymbolicAnalysis, const std::vector<int>&,
                                                         const std::vector<double>&,
                                                         SparseCholeskyOptions,
                                                         const PlacementTrial<float>&);
template std::unique_ptr<Placement<double>> PlaceWithHost(SymbolicAnalysis, const std::vector<int>&,
                                                          const std::vector<double>&,
                                                          SparseCholeskyOptions,
                                                          const PlacementTrial<double>&);

}  // namespace occator::internal
