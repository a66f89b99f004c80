#include "internal/cholesky/multifrontal/front_storage.h"

#include <algorithm>

#include "internal/cholesky/multifrontal/schedule.h"

namespace occator::internal::multifrontal {
namespace {

// The tag of what no other share reads. Update matrices that travel are tagged with their parent.
constexpr int kStaysHere = -1;
constexpr int kGoesToHost = -2;

}  // namespace

FrontStorage::FrontStorage(const FrontLayout& layout, const AssemblyTree& nodes, bool in_place,
                           const std::vector<int64_t>& budgets)
    : layout_(layout),
      nodes_(nodes),
      slabs_(layout, nodes),
      in_place_(in_place),
      rounds_(layout.tree.size()),
      parts_(layout.tree.size()),
      updates_(slabs_.num_pieces()),
      workspaces_(layout.num_shares()) {
  const std::vector<int> rounds = ScheduleNodes(layout, nodes, slabs_, NodeWeights(), budgets);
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
  if (!in_place_) return OffsetOf(share, parts_[s].panel);
  return is_downloaded(s) ? inverse(s) : InFactor(inverse(s));
}

int64_t FrontStorage::inverse(int s) const {
  if (!is_downloaded(s)) return layout_.offset[s];
  return OffsetOf(layout_.owner[s], parts_[s].inverse) * entries_in_one();
}

int64_t FrontStorage::UpdateReadBy(int child, int piece) const {
  const int share = slabs_.owner(piece);
  if (const auto found = column_copies_.find({child, piece}); found != column_copies_.end()) {
    const ColumnCopy& copy = found->second;
    return OffsetOf(share, copy.reservation) - ColumnStart(child, copy.columns.begin);
  }
  if (share == layout_.owner[child]) return update(child);
  const Reservation& own = updates_[child];
  const Copy& bundle = update_copies_.at({layout_.owner[child], own.bundle, share});
  return OffsetOf(share, bundle.reservation) + own.offset;
}

void FrontStorage::AddColumnMessages(int piece, const ColumnCopy& copy,
                                     std::vector<Message>& messages) const {
  const int child = nodes_.last_panel(copy.node);
  const auto add = [&](int source, const IndexRange& held) {
    const int64_t begin = ColumnStart(child, std::max(held.begin, copy.columns.begin));
    const int64_t end = ColumnStart(child, std::min(held.end, copy.columns.end));
    if (begin >= end) return;
    messages.push_back({launch(rounds_[slabs_.supernode(piece)].assemble), slabs_.owner(source),
                        slabs_.owner(piece),
                        update(source) + begin - ColumnStart(child, held.begin),
                        UpdateReadBy(child, piece) + begin, end - begin});
  };
  if (!slabs_.has_slabs(copy.node)) return add(child, {0, layout_.tree.num_below(child)});
  for (int slab = slabs_.of(copy.node).begin; slab < slabs_.of(copy.node).end; ++slab) {
    add(slab, slabs_.slab(slab).columns);
  }
}

std::vector<Message> FrontStorage::Messages() const {
  std::vector<Message> messages;
  for (const auto& [key, copy] : update_copies_) {
    const auto [sender, bundle, receiver] = key;
    messages.push_back({launch(copy.round), sender, receiver, OffsetOf(sender, {bundle, 0}),
                        OffsetOf(receiver, copy.reservation),
                        workspaces_[sender].bundle_size(bundle)});
  }
  for (const auto& [key, copy] : column_copies_) AddColumnMessages(key.second, copy, messages);
  for (const auto& [key, copy] : panel_copies_) {
    const auto [s, receiver] = key;
    const int sender = layout_.owner[s];
    messages.push_back(
        {launch(copy.round), sender, receiver, panel(s, sender), panel(s, receiver), PanelSize(s)});
  }
  std::stable_sort(messages.begin(), messages.end(), [](const Message& a, const Message& b) {
    return std::pair(a.launch, a.sender) < std::pair(b.launch, b.sender);
  });
  return messages;
}

std::vector<Download> FrontStorage::Downloads() const {
  std::vector<Download> downloads;
  std::map<std::pair<int, int>, int64_t> of_bundle;
  for (int s = 0; s < layout_.tree.size(); ++s) {
    if (!is_downloaded(s)) continue;
    const int share = layout_.owner[s];
    const auto [bundle, offset] = parts_[s].inverse;
    const auto [found, is_new] = of_bundle.try_emplace({share, bundle}, SizeOf(downloads));
    if (is_new) {
      downloads.push_back({share,
                           launch(rounds_[s].assemble),
                           launch(rounds_[s].invert),
                           OffsetOf(share, {bundle, 0}),
                           workspaces_[share].bundle_size(bundle),
                           {}});
    }
    downloads[found->second].blocks.push_back(
        {offset * entries_in_one(), layout_.offset[s], layout_.block_size(s)});
  }
  return downloads;
}

int64_t FrontStorage::DownloadSize(int s) const {
  if (!is_downloaded(s)) return 0;
  return layout_.block_size(s) / entries_in_one();
}

int64_t FrontStorage::PanelSize(int s) const {
  if (ShapeOf(layout_.tree, s).is_one_tile()) return 0;
  return layout_.block_size(s);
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
      weights[node] += UpperSize(s) + DownloadSize(s) + (in_place_ ? 0 : PanelSize(s));
    }
    // An update matrix from another share has a copy beside the parent's front.
    for (const int child : nodes_.children(node)) {
      const int last = nodes_.last_panel(child);
      if (layout_.owner[last] == layout_.owner[nodes_.first_panel(node)]) continue;
      weights[node] += TriangleSize(layout_.tree.num_below(last));
    }
    weights[node] /= std::max(slabs_.of(node).end - slabs_.of(node).begin, 1);
  }
  return weights;
}

void FrontStorage::SetRounds(int node, int first_round) {
  for (int s = nodes_.first_panel(node); s <= nodes_.last_panel(node); ++s) {
    const int own = first_round + s - nodes_.first_panel(node);
    Rounds& rounds = rounds_[s] = {first_round, own, own};
    if (!ShapeOf(layout_.tree, s).is_one_tile()) {
      rounds.invert += s < nodes_.last_panel(node) || slabs_.has_slabs(node) ? 2 : 1;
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
    parts_[s].inverse =
        workspace.Reserve(DownloadSize(s), rounds.assemble, rounds.invert, kGoesToHost);
    if (in_place_) continue;
    parts_[s].panel = workspace.Reserve(PanelSize(s), rounds.assemble, rounds.invert, kStaysHere);
  }
  const int parent = nodes_.parent(node);
  if (parent == kNoParent) return;
  const auto reserve = [&](int piece, int64_t size, int tag) {
    updates_[piece] = workspaces_[slabs_.owner(piece)].Reserve(
        size, rounds_[last].assemble, rounds_[nodes_.first_panel(parent)].assemble, tag);
  };
  for (int slab = slabs_.of(node).begin; slab < slabs_.of(node).end; ++slab) {
    const IndexRange& columns = slabs_.slab(slab).columns;
    reserve(slab, ColumnStart(last, columns.end) - ColumnStart(last, columns.begin), kStaysHere);
  }
  if (slabs_.has_slabs(node)) return;
  const auto readers = layout_.owner.begin() + nodes_.first_panel(parent);
  const bool travels = std::any_of(readers, readers + nodes_.num_panels(parent),
                                   [&](int reader) { return reader != layout_.owner[last]; });
  reserve(last, TriangleSize(layout_.tree.num_below(last)),
          travels && !TravelsByColumns(node) ? parent : kStaysHere);
}

// Of a large update matrix, a share gets only the columns that it needs. Small ones travel whole,
// and all those for one parent in one message, since a hub can have a million.
bool FrontStorage::TravelsByColumns(int node) const {
  const int parent = nodes_.parent(node);
  return slabs_.has_slabs(node) || (layout_.tree.num_below(nodes_.last_panel(node)) > 2 * kTile &&
                                    nodes_.num_panels(parent) > 1);
}

void FrontStorage::ReserveCopies(int node) {
  const auto reserve = [&](auto& copies, const auto& key, int receiver, int64_t size, int round) {
    if (copies.count(key) > 0) return;
    copies[key] = {round, workspaces_[receiver].Reserve(size, round, round, kStaysHere)};
  };
  const int first = nodes_.first_panel(node);
  const int round = rounds_[first].assemble;
  for (const int child : nodes_.children(node)) {
    const int last = nodes_.last_panel(child);
    slabs_.ForPiecesOfParent(child, [&](int piece, const IndexRange& columns) {
      const int sender = layout_.owner[last];
      const int receiver = slabs_.owner(piece);
      if (sender == receiver && !slabs_.has_slabs(child)) return;
      if (TravelsByColumns(child)) {
        const int64_t size = ColumnStart(last, columns.end) - ColumnStart(last, columns.begin);
        column_copies_[{last, piece}] = {
            child, columns, workspaces_[receiver].Reserve(size, round, round, kStaysHere)};
        return;
      }
      const int bundle = updates_[last].bundle;
      reserve(update_copies_, std::tuple(sender, bundle, receiver), receiver,
              workspaces_[sender].bundle_size(bundle), round);
    });
  }
  const auto reserve_panels = [&](int receiver, int end) {
    for (int earlier = first; earlier < end; ++earlier) {
      if (layout_.owner[earlier] == receiver) continue;
      reserve(panel_copies_, std::pair(earlier, receiver), receiver, PanelSize(earlier),
              rounds_[earlier].eliminate + 1);
    }
  };
  for (int s = first; s <= nodes_.last_panel(node); ++s) reserve_panels(layout_.owner[s], s);
  for (int slab = slabs_.of(node).begin; slab < slabs_.of(node).end; ++slab) {
    reserve_panels(slabs_.owner(slab), nodes_.last_panel(node) + 1);
  }
}

void FrontStorage::CutIntoLaunches(const std::vector<int64_t>& budgets) {
  std::vector<bool> starts_launch(num_rounds_);
  for (const auto& [key, copy] : update_copies_) starts_launch[copy.round] = true;
  for (const auto& [key, copy] : column_copies_) {
    starts_launch[rounds_[slabs_.supernode(key.second)].assemble] = true;
  }
  for (int node = 0; node < nodes_.size(); ++node) {
    const int first = nodes_.first_panel(node);
    for (int s = first; s + 1 < first + slabs_.num_rounds(node); ++s) {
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
