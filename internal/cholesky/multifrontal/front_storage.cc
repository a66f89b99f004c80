#include "internal/cholesky/multifrontal/front_storage.h"

#include <algorithm>

#include "internal/cholesky/multifrontal/schedule.h"

namespace occator::internal::multifrontal {
namespace {

// The tag of what no other share reads. Update matrices that travel are tagged with their parent.
constexpr int kStaysHere = -1;

}  // namespace

FrontStorage::FrontStorage(const FactorLayout& layout, const AssemblyTree& nodes, bool in_place,
                           const std::vector<int64_t>& budgets)
    : layout_(layout),
      nodes_(nodes),
      in_place_(in_place),
      rounds_(layout.tree.size()),
      parts_(layout.tree.size()),
      workspaces_(layout.num_shares()) {
  const std::vector<int> rounds = ScheduleNodes(layout, nodes, NodeWeights(), budgets);
  for (int node = 0; node < nodes.size(); ++node) SetRounds(node, rounds[node]);
  for (int node = 0; node < nodes.size(); ++node) ReserveParts(node);
  if (layout.num_shares() > 1) {
    for (int node = 0; node < nodes.size(); ++node) ReserveCopies(node);
  }
  CutIntoLaunches(budgets);
  for (WorkspaceLayout& workspace : workspaces_)
    workspace_sizes_.push_back(workspace.Arrange(launch_of_round_));
  num_counters_.assign(layout.num_shares(), num_launches());
  for (int s = 0; s < layout.tree.size(); ++s) {
    parts_[s].counters = num_counters_[layout.owner[s]];
    num_counters_[layout.owner[s]] += NumCounters(ShapeOf(layout.tree, s));
  }
}

int FrontStorage::AwaitedTasks(int s) const {
  const int parent = layout_.tree.parent[s];
  if (parent == kNoParent || launch(rounds_[parent].assemble) > launch(rounds_[s].eliminate))
    return 0;
  return NumFinishingTasks(ShapeOf(layout_.tree, s), /*has_update=*/true);
}

Location FrontStorage::panel(int s, int share) const {
  if (share != layout_.owner[s]) return OffsetOf(share, panel_copies_.at({s, share}).reservation);
  return in_place_ ? InFactor(layout_.offset[s]) : OffsetOf(share, parts_[s].panel);
}

Location FrontStorage::update(int s, int share) const {
  const Reservation& own = parts_[s].update;
  if (share == layout_.owner[s]) return OffsetOf(share, own);
  const Copy& bundle = update_copies_.at({layout_.owner[s], own.bundle, share});
  return OffsetOf(share, bundle.reservation) + own.offset;
}

std::vector<Message> FrontStorage::Messages() const {
  std::vector<Message> messages;
  for (const auto& [key, copy] : update_copies_) {
    const auto [sender, bundle, receiver] = key;
    messages.push_back({launch(copy.round), sender, receiver, OffsetOf(sender, {bundle, 0}),
                        OffsetOf(receiver, copy.reservation),
                        workspaces_[sender].bundle_size(bundle)});
  }
  for (const auto& [key, copy] : panel_copies_) {
    const auto [s, receiver] = key;
    const int sender = layout_.owner[s];
    messages.push_back(
        {launch(copy.round), sender, receiver, panel(s, sender), panel(s, receiver), PanelSize(s)});
  }
  std::stable_sort(messages.begin(), messages.end(),
                   [](const Message& a, const Message& b) { return a.launch < b.launch; });
  return messages;
}

int64_t FrontStorage::PanelSize(int s) const {
  if (ShapeOf(layout_.tree, s).is_one_tile()) return 0;
  return int64_t{layout_.stride[s]} * layout_.tree.width(s);
}

int64_t FrontStorage::UpperSize(int s) const {
  const FrontShape shape = ShapeOf(layout_.tree, s);
  return shape.is_one_tile() ? 0 : multifrontal::UpperSize(shape) + NormsSize(shape);
}

std::vector<int64_t> FrontStorage::NodeWeights() const {
  std::vector<int64_t> weights(nodes_.size());
  for (int node = 0; node < nodes_.size(); ++node) {
    weights[node] = TriangleSize(layout_.tree.num_below(nodes_.last_panel(node)));
    for (int s = nodes_.first_panel(node); s <= nodes_.last_panel(node); ++s) {
      weights[node] += UpperSize(s) + (in_place_ ? 0 : PanelSize(s));
    }
  }
  return weights;
}

void FrontStorage::SetRounds(int node, int first_round) {
  for (int s = nodes_.first_panel(node); s <= nodes_.last_panel(node); ++s) {
    const int own = first_round + s - nodes_.first_panel(node);
    Rounds& rounds = rounds_[s] = {first_round, own, own};
    if (!ShapeOf(layout_.tree, s).is_one_tile()) {
      rounds.invert += s < nodes_.last_panel(node) ? 2 : 1;
    }
    num_rounds_ = std::max(num_rounds_, rounds.invert + 1);
  }
}

void FrontStorage::ReserveParts(int node) {
  const int last = nodes_.last_panel(node);
  for (int s = nodes_.first_panel(node); s <= last; ++s) {
    WorkspaceLayout& workspace = workspaces_[layout_.owner[s]];
    const Rounds& rounds = rounds_[s];
    parts_[s].upper = workspace.Reserve(UpperSize(s), rounds.eliminate, rounds.invert, kStaysHere);
    if (in_place_) continue;
    parts_[s].panel = workspace.Reserve(PanelSize(s), rounds.assemble, rounds.invert, kStaysHere);
  }
  const int parent = nodes_.parent(node);
  if (parent == kNoParent) return;
  const int owner = layout_.owner[last];
  const auto readers = layout_.owner.begin() + nodes_.first_panel(parent);
  const bool travels = std::any_of(readers, readers + nodes_.num_panels(parent),
                                   [&](int reader) { return reader != owner; });
  parts_[last].update = workspaces_[owner].Reserve(
      TriangleSize(layout_.tree.num_below(last)), rounds_[last].assemble,
      rounds_[nodes_.first_panel(parent)].assemble, travels ? parent : kStaysHere);
}

void FrontStorage::ReserveCopies(int node) {
  const auto reserve = [&](auto& copies, const auto& key, int receiver, int64_t size, int round) {
    if (copies.count(key) > 0) return;
    copies[key] = {round, workspaces_[receiver].Reserve(size, round, round, kStaysHere)};
  };
  for (int s = nodes_.first_panel(node); s <= nodes_.last_panel(node); ++s) {
    const int receiver = layout_.owner[s];
    for (const int child : nodes_.children(node)) {
      const int sender = layout_.owner[nodes_.last_panel(child)];
      if (sender == receiver) continue;
      const int bundle = parts_[nodes_.last_panel(child)].update.bundle;
      reserve(update_copies_, std::tuple(sender, bundle, receiver), receiver,
              workspaces_[sender].bundle_size(bundle), rounds_[s].assemble);
    }
    for (int earlier = nodes_.first_panel(node); earlier < s; ++earlier) {
      if (layout_.owner[earlier] == receiver) continue;
      reserve(panel_copies_, std::pair(earlier, receiver), receiver, PanelSize(earlier),
              rounds_[earlier].eliminate + 1);
    }
  }
}

void FrontStorage::CutIntoLaunches(const std::vector<int64_t>& budgets) {
  std::vector<bool> starts_launch(num_rounds_);
  for (const auto& [key, copy] : update_copies_) starts_launch[copy.round] = true;
  for (int node = 0; node < nodes_.size(); ++node) {
    for (int s = nodes_.first_panel(node); s < nodes_.last_panel(node); ++s) {
      starts_launch[rounds_[s].eliminate + 1] = starts_launch[rounds_[s].invert] = true;
    }
  }
  for (int share = 0; share < layout_.num_shares(); ++share) {
    workspaces_[share].CutIntoLaunches(budgets[share], starts_launch);
  }
  for (int round = 0, index = 0; round < num_rounds_; ++round) {
    if (round > 0 && starts_launch[round]) ++index;
    launch_of_round_.push_back(index);
  }
}

}  // namespace occator::internal::multifrontal
