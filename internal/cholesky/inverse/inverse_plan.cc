#include "internal/cholesky/inverse/inverse_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "internal/analysis/front_positions.h"
#include "internal/analysis/grouping.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal::inverse {
namespace {

constexpr int kNoHalo = -1;
constexpr int64_t kPlanGrain = 256;

std::vector<int> SupernodeOfEachColumn(const SupernodalTree& tree) {
  std::vector<int> supernode_of(tree.num_rows());
  for (int s = 0; s < tree.size(); ++s) {
    std::fill_n(supernode_of.begin() + tree.first_column[s], tree.width(s), s);
  }
  return supernode_of;
}

class Planner {
 public:
  Planner(const FactorLayout& layout, int num_threads)
      : layout_(layout),
        tree_(layout.tree),
        num_threads_(num_threads),
        supernode_of_(SupernodeOfEachColumn(tree_)),
        level_(DepthsOf(tree_)),
        pieces_(tree_.size()) {
    plan_.shares.resize(layout.num_shares());
  }

  InversePlan Plan(const LowerPattern& pattern) {
    FindPieces();
    LayOutHalos();
    WriteGatherTables();
    WriteSteps();
    WriteColumnTasks(pattern);
    return std::move(plan_);
  }

 private:
  // A piece is a connected part of the tree in one share. Of the ancestors' columns, it holds those
  // before `end_column`, and its halo has the others.
  struct Piece {
    int end_column = 0;
    int halo = kNoHalo;
  };
  struct HaloRows {
    int parent;
    std::vector<int> rows;
  };
  // A Z22 on `rows`, as the share of supernode `reader` gathers it.
  struct Gather {
    Span<const int> rows;
    int reader;
  };

  void FindPieces() {
    std::map<std::pair<int, int>, int> halo_of;
    for (int s = tree_.size() - 1; s >= 0; --s) {
      const int parent = tree_.parent[s];
      pieces_[s] = {tree_.first_column[s + 1], kNoHalo};
      if (parent == kNoParent) continue;
      if (layout_.owner[parent] == layout_.owner[s]) {
        pieces_[s] = pieces_[parent];
        continue;
      }
      const auto [found, is_new] =
          halo_of.try_emplace({parent, layout_.owner[s]}, static_cast<int>(halos_.size()));
      if (is_new) {
        halos_.push_back({parent, {}});
        plan_.halos.push_back({layout_.owner[parent], layout_.owner[s]});
      }
      pieces_[s].halo = found->second;
      std::vector<int>& rows = halos_[found->second].rows;
      rows.insert(rows.end(), tree_.below(s).begin(), tree_.below(s).end());
    }
  }

  void LayOutHalos() {
    std::vector<int64_t> received_end = layout_.share_size;
    for (size_t h = 0; h < halos_.size(); ++h) {
      std::vector<int>& rows = halos_[h].rows;
      std::sort(rows.begin(), rows.end());
      rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
      InversePlan::Halo& halo = plan_.halos[h];
      halo.size = SizeOf(rows);
      halo.to = received_end[halo.receiver];
      received_end[halo.receiver] += halo.num_entries();
    }
    for (int k = 0; k < layout_.num_shares(); ++k) plan_.shares[k].z_size = received_end[k];
    for (InversePlan::Halo& halo : plan_.halos) {
      halo.from = received_end[halo.sender];
      int64_t& size = plan_.shares[halo.sender].z_size;
      size = std::max(size, halo.from + halo.num_entries());
    }
  }

  // Those of the supernodes, and then those of the halos.
  Gather GatherOf(int64_t index) const {
    if (index < tree_.size())
      return {tree_.below(static_cast<int>(index)), static_cast<int>(index)};
    const HaloRows& halo = halos_[index - tree_.size()];
    return {halo.rows, halo.parent};
  }

  // Calls visit(first, end, ancestor) for each run of the columns that one ancestor holds. The last
  // may be the halo's, with kNoParent.
  template <typename Visit>
  void ForEachRun(const Gather& gather, const Visit& visit) const {
    const Span<const int> rows = gather.rows;
    for (int64_t first = 0, end = 0; first < rows.size(); first = end) {
      if (rows[first] >= pieces_[gather.reader].end_column) {
        return visit(first, rows.size(), kNoParent);
      }
      const int ancestor = supernode_of_[rows[first]];
      while (end < rows.size() && rows[end] < tree_.first_column[ancestor + 1]) ++end;
      visit(first, end, ancestor);
    }
  }

  void WriteGatherTables() {
    const int64_t count = tree_.size() + SizeOf(halos_);
    std::vector<int64_t> first_position(count, 0);
    ParallelFor(num_threads_, count, kPlanGrain, [&](int64_t index) {
      const Gather gather = GatherOf(index);
      ForEachRun(gather, [&](int64_t first, int64_t /*end*/, int /*ancestor*/) {
        first_position[index] += gather.rows.size() - first;
      });
    });
    first_column_.resize(count);
    std::vector<int64_t> num_columns(plan_.shares.size(), 0);
    std::vector<int64_t> num_positions(plan_.shares.size(), 0);
    for (int64_t index = 0; index < count; ++index) {
      const Gather gather = GatherOf(index);
      const int k = layout_.owner[gather.reader];
      first_column_[index] = num_columns[k];
      num_columns[k] += gather.rows.size();
      num_positions[k] += std::exchange(first_position[index], num_positions[k]);
    }
    for (size_t k = 0; k < plan_.shares.size(); ++k) {
      plan_.shares[k].columns.resize(num_columns[k]);
      plan_.shares[k].positions.resize(num_positions[k]);
    }
    for (size_t h = 0; h < halos_.size(); ++h) {
      plan_.halos[h].columns = first_column_[tree_.size() + h];
    }
    ParallelFor(num_threads_, count, kPlanGrain, [&](int64_t index) {
      WriteGather(GatherOf(index), first_column_[index], first_position[index]);
    });
  }

  void WriteGather(const Gather& gather, int64_t first_column, int64_t list) {
    InversePlan::Share& share = plan_.shares[layout_.owner[gather.reader]];
    const int h = pieces_[gather.reader].halo;
    ForEachRun(gather, [&](int64_t first, int64_t end, int ancestor) {
      const Span<const int> rows(gather.rows.data() + first, gather.rows.size() - first);
      int* positions = share.positions.data() + list;
      const auto note = [positions](int64_t i, int position) { positions[i] = position; };
      if (ancestor == kNoParent) {
        LocateInList(halos_[h].rows, rows, note);
      } else {
        LocateInFront(tree_, ancestor, rows, note);
      }
      for (int64_t j = first; j < end; ++j) {
        const int column = positions[j - first];
        const int64_t start = ancestor == kNoParent
                                  ? plan_.halos[h].to + PackedColumn(plan_.halos[h].size, column)
                                  : layout_.column(ancestor, column);
        share.columns[first_column + j] = {start, list - first};
      }
      list += rows.size();
    });
  }

  void WriteSteps() {
    using Action = InversePlan::Action;
    const int num_levels = level_.empty() ? 0 : *std::max_element(level_.begin(), level_.end()) + 1;
    std::vector<int> halo_levels;
    halo_levels.reserve(halos_.size());
    for (const HaloRows& halo : halos_) halo_levels.push_back(level_[halo.parent]);
    const Grouping levels(level_, num_levels);
    const Grouping sent_after(halo_levels, num_levels);
    std::vector<int> supernodes;
    for (int level = 0; level < num_levels; ++level) {
      // The longest tasks start first.
      supernodes.assign(levels[level].begin(), levels[level].end());
      std::stable_sort(supernodes.begin(), supernodes.end(), [&](int a, int b) {
        return tree_.height(a) / kTileSize > tree_.height(b) / kTileSize;
      });
      for (int k = 0; k < layout_.num_shares(); ++k) {
        AddTiles(Action::kBelow, k, supernodes);
        AddTiles(Action::kDiagonal, k, supernodes);
      }
      for (const int h : sent_after[level]) {
        plan_.steps.push_back({Action::kSend, plan_.halos[h].sender, h});
      }
      for (const int h : sent_after[level]) {
        plan_.steps.push_back({Action::kReceive, plan_.halos[h].receiver, h});
      }
    }
  }

  void AddTiles(InversePlan::Action action, int share, const std::vector<int>& supernodes) {
    // In entries of the operands: about ten microseconds.
    constexpr double kWorthAThread = 1 << 13;
    const bool is_below = action == InversePlan::Action::kBelow;
    std::vector<TileTask>& tasks = plan_.shares[share].tasks;
    const int64_t first = SizeOf(tasks);
    double work = 1;
    for (const int s : supernodes) {
      if (layout_.owner[s] != share) continue;
      const int rows = is_below ? tree_.num_below(s) : tree_.width(s);
      const int column_tiles = DivideUp(tree_.width(s), kTileSize);
      work += 2.0 * rows * tree_.height(s) * column_tiles;
      for (int i = 0; i * kTileSize < rows; ++i) {
        for (int j = 0; j < (is_below ? column_tiles : i + 1); ++j) {
          tasks.push_back({layout_.offset[s], first_column_[s], layout_.stride[s], tree_.width(s),
                           tree_.height(s), static_cast<uint16_t>(i), static_cast<uint16_t>(j)});
        }
      }
    }
    const int64_t count = SizeOf(tasks) - first;
    const auto grain = static_cast<int64_t>(static_cast<double>(count) * kWorthAThread / work);
    if (count > 0) plan_.steps.push_back({action, share, first, count, grain + 1});
  }

  // From the roots down, so that the longest tasks start first.
  void WriteColumnTasks(const LowerPattern& pattern) {
    for (int s = tree_.size() - 1; s >= 0; --s) {
      if (tree_.num_below(s) == 0) continue;
      InversePlan::Share& share = plan_.shares[layout_.owner[s]];
      const int width = tree_.width(s);
      for (int j = 0; j < width; ++j) {
        if (j % kTileSize == 0) {
          share.column_tasks.push_back({layout_.column(s, j) + width, first_column_[s],
                                        static_cast<int>(share.diagonal_entries.size()),
                                        std::min(kTileSize, width - j), layout_.columns(s),
                                        tree_.num_below(s)});
        }
        share.diagonal_entries.push_back(pattern.offsets[tree_.order[tree_.first_column[s] + j]]);
      }
    }
  }

  const FactorLayout& layout_;
  const SupernodalTree& tree_;
  int num_threads_;
  std::vector<int> supernode_of_;
  std::vector<int> level_;
  std::vector<Piece> pieces_;
  std::vector<HaloRows> halos_;
  // For each Gather, its first GatherColumn.
  std::vector<int64_t> first_column_;
  InversePlan plan_;
};

// Finds the entries of A in Z. A location is position * num_shares + share.
class EntryLocator {
 public:
  explicit EntryLocator(const FactorLayout& layout)
      : layout_(layout),
        supernode_of_(SupernodeOfEachColumn(layout.tree)),
        position_(layout.tree.num_rows()) {
    for (int k = 0; k < layout.tree.num_rows(); ++k) position_[layout.tree.order[k]] = k;
  }

  int64_t Locate(int i, int j) const {
    const int row = std::max(position_[i], position_[j]);
    const int column = std::min(position_[i], position_[j]);
    const int s = supernode_of_[column];
    int64_t entry = layout_.column(s, column - layout_.tree.first_column[s]);
    LocateInFront(layout_.tree, s, {&row, 1}, [&](int64_t /*i*/, int below) { entry += below; });
    return entry * layout_.num_shares() + layout_.owner[s];
  }

 private:
  const FactorLayout& layout_;
  std::vector<int> supernode_of_;
  std::vector<int> position_;
};

Buffer<int64_t> LocateSelection(const SymmetricInput& input, const FactorLayout& layout,
                                Selection selection, int num_threads) {
  const CanonicalPattern& canonical = input.canonical();
  const LowerPattern& pattern = canonical.lower;
  const EntryLocator locator(layout);
  Buffer<int64_t> locations(NumSelected(input, selection), kNoEntry);
  ParallelFor(num_threads, pattern.num_rows(), kPlanGrain, [&](int64_t index) {
    const auto column = static_cast<int>(index);
    if (selection == Selection::kDiagonal) {
      locations[column] = locator.Locate(column, column);
      return;
    }
    const bool has_lists = !canonical.first_source.empty();
    for (int entry = pattern.offsets[column]; entry < pattern.offsets[column + 1]; ++entry) {
      const int64_t location = locator.Locate(pattern.rows[entry], column);
      const int end = has_lists ? canonical.first_source[entry + 1] : entry + 1;
      for (int k = has_lists ? canonical.first_source[entry] : entry; k < end; ++k) {
        const int source = canonical.sources.empty() ? k : canonical.sources[k];
        locations[source < 0 ? ~source : source] = location;
      }
    }
  });
  return locations;
}

}  // namespace

std::vector<int> DepthsOf(const SupernodalTree& tree) {
  std::vector<int> depths(tree.size(), 0);
  for (int s = tree.size() - 1; s >= 0; --s) {
    if (tree.parent[s] != kNoParent) depths[s] = depths[tree.parent[s]] + 1;
  }
  return depths;
}

InversePlan PlanInverse(const LowerPattern& pattern, const FactorLayout& layout, int num_threads) {
  return Planner(layout, num_threads).Plan(pattern);
}

int64_t NumSelected(const SymmetricInput& input, Selection selection) {
  return selection == Selection::kPattern ? input.num_values() : input.pattern().num_rows();
}

std::vector<SelectedEntries> PlanSelection(const SymmetricInput& input, const FactorLayout& layout,
                                           Selection selection, int num_threads) {
  Buffer<int64_t> locations = LocateSelection(input, layout, selection, num_threads);
  std::vector<SelectedEntries> shares(layout.num_shares());
  if (shares.size() == 1) {
    shares[0].sources = std::move(locations);
    return shares;
  }
  for (int target = 0; target < SizeOf(locations); ++target) {
    const int64_t location = locations[target];
    SelectedEntries& share = shares[location == kNoEntry ? 0 : location % SizeOf(shares)];
    share.sources.push_back(location == kNoEntry ? kNoEntry : location / SizeOf(shares));
    share.targets.push_back(target);
  }
  return shares;
}

}  // namespace occator::internal::inverse
