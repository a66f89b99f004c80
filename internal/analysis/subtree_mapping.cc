#include "internal/analysis/subtree_mapping.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "internal/analysis/panels.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

constexpr int kUnowned = -1;
// How far a share may exceed its quota.
constexpr double kTolerance = 1.1;

// Whole subtrees, dealt to shares. Sizes are in entries.
struct Deal {
  std::vector<int> owner;
  std::vector<double> load;
  // The largest of load / quota.
  double fullness = 0;
  // The same, over what it would be if all shares were equally full.
  double imbalance = 1;
  double largest_subtree = 0;
};

// Deals the maximal subtrees of at most `max_size`, largest first, each to the emptiest share.
Deal DealSubtrees(const SupernodalTree& tree, const std::vector<double>& subtree_size,
                  const std::vector<double>& quota, double max_size) {
  std::vector<int> roots;
  for (int s = 0; s < tree.size(); ++s) {
    const int parent = tree.parent[s];
    if (subtree_size[s] <= max_size && (parent == kNoParent || subtree_size[parent] > max_size)) {
      roots.push_back(s);
    }
  }
  std::stable_sort(roots.begin(), roots.end(),
                   [&](int a, int b) { return subtree_size[a] > subtree_size[b]; });
  Deal deal = {std::vector<int>(tree.size(), kUnowned), std::vector<double>(quota.size(), 0)};
  double dealt = 0;
  for (const int root : roots) {
    const auto fullness = [&](int share) {
      return (deal.load[share] + subtree_size[root]) / quota[share];
    };
    int best = 0;
    for (int share = 1; share < SizeOf(quota); ++share) {
      if (fullness(share) < fullness(best)) best = share;
    }
    deal.fullness = std::max(deal.fullness, fullness(best));
    deal.owner[root] = best;
    deal.load[best] += subtree_size[root];
    dealt += subtree_size[root];
  }
  if (roots.empty()) return deal;
  deal.largest_subtree = subtree_size[roots.front()];
  deal.imbalance = deal.fullness * std::accumulate(quota.begin(), quota.end(), 0.0) / dealt;
  for (int s = tree.size() - 1; s >= 0; --s) {
    if (deal.owner[s] == kUnowned && subtree_size[s] <= max_size) {
      deal.owner[s] = deal.owner[tree.parent[s]];
    }
  }
  return deal;
}

// Smaller subtrees balance better, and larger ones exchange less. So this takes the largest that
// balance well, or else the largest that fit, as in a chain.
Deal ChooseSubtrees(const SupernodalTree& tree, const std::vector<double>& subtree_size,
                    const std::vector<double>& quota, double good_balance) {
  constexpr double kShrinkage = 0.85;
  const auto [least, most] = std::minmax_element(quota.begin(), quota.end());
  std::optional<Deal> best;
  for (double max_size = kTolerance * *most; !best || max_size > *least / 32;) {
    Deal deal = DealSubtrees(tree, subtree_size, quota, max_size);
    max_size = kShrinkage * deal.largest_subtree;
    if (deal.fullness > kTolerance) continue;
    if (deal.imbalance <= good_balance) return deal;
    if (!best || deal.imbalance < kShrinkage * best->imbalance) best = std::move(deal);
  }
  return *std::move(best);
}

struct Panels {
  std::vector<int> first_column;
  std::vector<int> owner;
  bool fit = true;
};

// Narrower panels would slow the dense kernels.
constexpr int kNarrowestDealtPanel = 64;

// Cuts a supernode into equal panels, and deals them to the shares with the most room. `fraction`
// is the part of the factor that is in its subtree.
void DealPanels(const SupernodalTree& tree, int s, double fraction, int panel_width,
                std::vector<double>& room, Panels& panels) {
  constexpr int kMultiple = 16;
  // A subtree has its part of the shares. More of them even out the supernodes that run at the same
  // time, at the cost of sending each panel to more.
  constexpr int kLeastGroup = 8;
  const int width = tree.width(s);
  const auto num_shares = static_cast<int>(room.size());
  const int wanted = std::max(kLeastGroup, static_cast<int>(std::ceil(2 * fraction * num_shares)));
  const int group = std::min({wanted, num_shares, width / kNarrowestDealtPanel});
  std::vector<int> shares(num_shares);
  std::iota(shares.begin(), shares.end(), 0);
  std::stable_sort(shares.begin(), shares.end(), [&](int a, int b) { return room[a] > room[b]; });
  const int count = group * DivideUp(width, group * panel_width);
  const auto start = [&](int64_t k) {
    return k == count ? width : static_cast<int>(k * width / count / kMultiple * kMultiple);
  };
  for (int k = 0; k < count; ++k) {
    // There and back, since each panel has fewer rows than the one before.
    const int turn = k / group % 2 == 0 ? k % group : group - 1 - k % group;
    panels.first_column.push_back(tree.first_column[s] + start(k));
    panels.owner.push_back(shares[turn]);
    room[shares[turn]] -=
        static_cast<double>(tree.height(s) - start(k)) * (start(k + 1) - start(k));
  }
}

// Gives owners to the supernodes above the subtrees, filling each share to `fill` of its quota. A
// supernode stays with its largest child if it can, which saves an exchange. With a `panel_width`,
// the wide ones are dealt out instead.
Panels PlaceTop(const SupernodalTree& tree, const std::vector<double>& subtree_size,
                const Deal& deal, const std::vector<double>& quota, double fill, int panel_width) {
  constexpr int kPanelMultiple = 8;
  // Of a quota. Each panel costs a level and an exchange, which filling a small gap is not worth.
  constexpr double kSmallestPanel = 1.0 / 12;
  std::vector<double> room(quota.size());
  for (size_t share = 0; share < quota.size(); ++share) {
    room[share] = fill * quota[share] - deal.load[share];
  }
  const double total = std::accumulate(quota.begin(), quota.end(), 0.0);
  Panels panels;
  std::vector<int> largest_child(tree.size(), -1);
  std::vector<int> last_owner(tree.size());
  for (int s = 0; s < tree.size(); ++s) {
    const bool is_top = deal.owner[s] == kUnowned;
    const bool is_dealt = is_top && panel_width > 0 && tree.width(s) >= 2 * kNarrowestDealtPanel;
    if (!is_top) {
      panels.first_column.push_back(tree.first_column[s]);
      panels.owner.push_back(deal.owner[s]);
    } else if (is_dealt) {
      DealPanels(tree, s, subtree_size[s] / total, panel_width, room, panels);
    }
    int share = largest_child[s] < 0 ? 0 : last_owner[largest_child[s]];
    for (int done = 0; is_top && !is_dealt && done < tree.width(s);) {
      const int height = tree.height(s) - done;
      int width = tree.width(s) - done;
      const auto size = [&] {
        return static_cast<double>(StoredColumns{height, height}.size(width));
      };
      if (size() > room[share]) {
        share = static_cast<int>(std::max_element(room.begin(), room.end()) - room.begin());
      }
      if (size() > room[share]) {
        const int fitting = static_cast<int>(room[share] / height) / kPanelMultiple;
        if (fitting > 0 && room[share] >= kSmallestPanel * quota[share]) {
          width = fitting * kPanelMultiple;
        } else {
          panels.fit = false;
        }
      }
      panels.first_column.push_back(tree.first_column[s] + done);
      panels.owner.push_back(share);
      room[share] -= size();
      done += width;
    }
    last_owner[s] = panels.owner.back();
    if (const int parent = tree.parent[s]; parent != kNoParent && subtree_size[s] > 0) {
      int& largest = largest_child[parent];
      if (largest < 0 || subtree_size[s] > subtree_size[largest]) largest = s;
    }
  }
  panels.first_column.push_back(tree.num_rows());
  return panels;
}

// `set_aside` may be empty, and `panel_width` 0.
FactorLayout MapTree(SupernodalTree tree, const std::vector<double>& capacities,
                     const std::vector<bool>& set_aside, int panel_width) {
  const int num_quotas = static_cast<int>(capacities.size());
  const int num_shares = num_quotas + (set_aside.empty() ? 0 : 1);
  const auto is_aside = [&](int s) { return !set_aside.empty() && set_aside[s]; };
  if (num_quotas == 1 || std::count(set_aside.begin(), set_aside.end(), true) == tree.size()) {
    std::vector<int> owner(tree.size());
    for (int s = 0; s < tree.size(); ++s) owner[s] = is_aside(s) ? num_quotas : 0;
    return LayOutFactor(std::move(tree), std::move(owner), num_shares);
  }
  std::vector<double> subtree_size(tree.size(), 0);
  double total = 0;
  for (int s = 0; s < tree.size(); ++s) {
    if (!is_aside(s)) subtree_size[s] += static_cast<double>(tree.num_entries(s));
    (tree.parent[s] == kNoParent ? total : subtree_size[tree.parent[s]]) += subtree_size[s];
  }
  std::vector<double> quota = capacities;
  const double capacity = std::accumulate(capacities.begin(), capacities.end(), 0.0);
  for (double& entries : quota) entries *= total / capacity;

  // Where the top is shared too, the subtrees' imbalance is most of the time lost.
  Deal deal = ChooseSubtrees(tree, subtree_size, quota, panel_width > 0 ? 1.1 : 1.2);
  for (int s = 0; s < tree.size(); ++s) {
    if (is_aside(s)) deal.owner[s] = num_quotas;
  }
  // Panels leave out most of the square above the diagonal, so a dense factor shrinks when cut.
  Panels panels;
  for (const double fill : {0.6, 0.7, 0.8, 0.9, kTolerance}) {
    panels = PlaceTop(tree, subtree_size, deal, quota, fill, panel_width);
    if (panels.fit) break;
  }
  return LayOutFactor(CutIntoPanels(std::move(tree), std::move(panels.first_column)),
                      std::move(panels.owner), num_shares);
}

}  // namespace

FactorLayout MapSubtrees(SupernodalTree tree, const std::vector<double>& capacities) {
  return MapTree(std::move(tree), capacities, {}, 0);
}

FactorLayout MapSubtrees(SupernodalTree tree, const std::vector<double>& capacities,
                         const std::vector<bool>& set_aside) {
  FactorLayout layout = MapTree(std::move(tree), capacities, set_aside, 0);
  // An empty tree has no flags, and still has the share.
  layout.share_size.resize(capacities.size() + 1);
  return layout;
}

FactorLayout MapSideBySide(SupernodalTree tree, int num_shares, int panel_width) {
  return MapTree(std::move(tree), std::vector<double>(num_shares, 1), {}, panel_width);
}

}  // namespace occator::internal
