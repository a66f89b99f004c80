#include "internal/cholesky/multifrontal/plan.h"

#include <algorithm>
#include <numeric>

#include "internal/primitives/counting_sort.h"

namespace occator::internal::multifrontal {
namespace {

// A front that a round works on.
struct Visit {
  int front;
  int supernode;
  Tiling tiling;
  bool assemble;
  bool eliminate;
  bool has_update;
  int wave;
  // How many steps before the end of its wave it must start, so as to delay nothing. A step is a
  // column of tiles, or an update matrix.
  int lead;
};

int NumSteps(const Tiling& tiling) {
  return tiling.is_one_tile() ? 1 : tiling.num_pivot_blocks() + 1;
}

Front FrontOf(const FactorLayout& layout, const Storage& storage, int s, bool has_update) {
  Front front = {};
  front.tiling = TilingOf(layout.tree, s);
  front.first_column = layout.tree.first_column[s];
  front.stride = layout.stride[s];
  front.packed = layout.offset[s];
  front.panel = storage.panel(s, layout.owner[s]);
  front.update = storage.update(s, layout.owner[s]);
  front.upper = storage.upper(s);
  front.counters = storage.counters(s);
  front.num_finishing = front.tiling.is_one_tile() ? storage.AwaitedTasks(s)
                                                   : NumFinishingTasks(front.tiling, has_update);
  return front;
}

// Adds each supernode's fronts to its share, and returns the visits by share.
std::vector<std::vector<Visit>> ListFronts(const FactorLayout& layout, const AssemblyTree& nodes,
                                           const Storage& storage, std::vector<SharePlan>& shares) {
  const SupernodalTree& tree = layout.tree;
  std::vector<std::vector<Visit>> visits(shares.size());
  std::vector<int> leads(nodes.size());
  for (int node = nodes.size() - 1; node >= 0; --node) {
    const int first = nodes.first_panel(node);
    for (int s = first; s <= nodes.last_panel(node); ++s) {
      const int owner = layout.owner[s];
      const Timing& timing = storage.timing(s);
      const bool has_update = s == nodes.last_panel(node);
      Front front = FrontOf(layout, storage, s, has_update);
      for (int round = timing.assemble; round <= timing.eliminate; ++round) {
        const bool assemble = round == timing.assemble;
        front.eliminate = round == timing.eliminate;
        int lead = NumSteps(front.tiling);
        if (has_update && front.eliminate && storage.AwaitedTasks(s) > 0)
          lead += leads[nodes.parent(node)];
        if (assemble) {
          leads[node] = std::max(leads[node], lead);
        } else {
          const int earlier = first + round - timing.assemble - 1;
          front.earlier =
              storage.panel(earlier, owner) + tree.first_column[s] - tree.first_column[earlier];
          front.earlier_width = tree.width(earlier);
          front.earlier_stride = layout.stride[earlier];
        }
        std::vector<Front>& fronts = shares[owner].fronts;
        visits[owner].push_back({static_cast<int>(fronts.size()), s, front.tiling, assemble,
                                 front.eliminate, has_update, storage.wave(round), lead});
        fronts.push_back(front);
      }
    }
  }
  return visits;
}

// Ranks the tasks of a share. Tasks start in the order of their ranks, which is that of the latest
// time at which each should start. So the longest chains go first, and few tasks start long before
// they can finish.
class TaskOrder {
 public:
  TaskOrder(const Storage& storage, const std::vector<Visit>& visits)
      : storage_(storage),
        longest_lead_(storage.num_waves()),
        first_step_(storage.num_waves() + 1) {
    for (const Visit& visit : visits) {
      longest_lead_[visit.wave] = std::max(longest_lead_[visit.wave], visit.lead);
    }
    for (const Visit& visit : visits) {
      int& steps = first_step_[visit.wave + 1];
      steps = std::max(steps, longest_lead_[visit.wave]);
      if (!IsPacked(visit)) continue;
      int& to_pack = first_step_[PackingWave(visit) + 1];
      to_pack = std::max(to_pack, PackingStep(visit) + visit.tiling.num_pivot_blocks());
    }
    std::partial_sum(first_step_.begin(), first_step_.end(), first_step_.begin());
  }

  int first_rank(int wave) const { return kRanksInStep * first_step_[wave]; }

  // Calls emit(rank, kind, block_row, block_column). A task may wait for those of its visit that
  // came before it with the same rank.
  template <typename Emit>
  void ListTasks(const Visit& visit, const Emit& emit) const {
    int rank = first_rank(visit.wave) + kRanksInStep * FirstStep(visit);
    if (visit.tiling.is_one_tile()) return emit(rank + kOther, TaskKind::kWholeFront, 0, 0);
    const int pivots = visit.tiling.num_pivot_blocks();
    const int blocks = visit.tiling.num_blocks();
    emit(rank + kOnChain, TaskKind::kEliminate, 0, 0);
    for (int j = 0; j < pivots; ++j, rank += kRanksInStep) {
      if (j + 1 < pivots) emit(rank + kOnChain, TaskKind::kEliminate, j + 1, j + 1);
      for (int i = j + 1; i < blocks; ++i) {
        emit(rank + (i == j + 1 && i < pivots ? kOnChain : kOther), TaskKind::kEliminate, i, j);
      }
    }
    for (int j = pivots; j < blocks && visit.has_update; ++j) {
      for (int i = j; i < blocks; ++i) emit(rank + kOther, TaskKind::kEliminate, i, j);
    }
    if (!IsPacked(visit)) return;
    // Each block of rows is solved from right to left, and all take their steps side by side.
    rank = first_rank(PackingWave(visit)) + kRanksInStep * PackingStep(visit) + kPacking;
    for (int step = 0; step < pivots; ++step, rank += kRanksInStep) {
      for (int i = step; i < blocks; ++i)
        emit(rank, TaskKind::kPack, i, std::min(i, pivots - 1) - step);
    }
  }

 private:
  enum { kOnChain, kOther, kPacking, kRanksInStep };

  static bool IsPacked(const Visit& visit) {
    return visit.eliminate && !visit.tiling.is_one_tile();
  }
  int FirstStep(const Visit& visit) const { return longest_lead_[visit.wave] - visit.lead; }
  int PackingWave(const Visit& visit) const {
    return storage_.wave(storage_.timing(visit.supernode).pack);
  }
  int PackingStep(const Visit& visit) const {
    return PackingWave(visit) == visit.wave ? FirstStep(visit) + NumSteps(visit.tiling) : 0;
  }

  const Storage& storage_;
  std::vector<int> longest_lead_;
  std::vector<int> first_step_;
};

// Those of a tile's items in a map, counted from the start of the share's.
IndexRange ItemsOf(int tile, const std::vector<int>& first_of_tile, const IndexRange& of_share) {
  return {first_of_tile[tile] - of_share.begin, first_of_tile[tile + 1] - of_share.begin};
}

void WriteTasks(const Plan& plan, const Storage& storage, const TileNumbering& tiles,
                const std::vector<Visit>& visits, int num_threads, SharePlan& share) {
  const TaskOrder order(storage, visits);
  const auto list = [&](int64_t begin, int64_t end, auto emit) {
    for (const Visit& visit : Span<const Visit>(visits.data() + begin, end - begin)) {
      order.ListTasks(
          visit, [&](int rank, TaskKind kind, int i, int j) { emit(rank, &visit, kind, i, j); });
    }
  };
  auto by_rank =
      CountByKey<int64_t>(order.first_rank(storage.num_waves()), SizeOf(visits), num_threads, list);
  share.tasks.resize(by_rank.num_items());
  const std::vector<int64_t> first_of_rank =
      by_rank.PlaceItems([&](int64_t slot, const Visit* visit, TaskKind kind, int i, int j) {
        Task& task = share.tasks[slot] = {kind, visit->front, i, j, {0, 0}, {0, 0}};
        if (kind == TaskKind::kPack || !visit->assemble) return;
        const int tile = tiles.tile(visit->supernode, i, j);
        task.runs = ItemsOf(tile, plan.entries.first_of_tile, share.runs);
        task.contributions = ItemsOf(tile, plan.contributions.first_of_tile, share.contributions);
      });
  for (int wave = 0; wave < storage.num_waves(); ++wave) {
    const int64_t first = first_of_rank[order.first_rank(wave)];
    share.waves.push_back(
        {first, static_cast<int>(first_of_rank[order.first_rank(wave + 1)] - first)});
  }
}

void PlanGathering(Buffer<EntryRun>& runs, SharePlan& share) {
  share.gathered.reserve(share.runs.end - share.runs.begin);
  for (int index = share.runs.begin; index < share.runs.end; ++index) {
    EntryRun& run = runs[index];
    share.gathered.push_back({run.source, share.num_gathered_values, run.length});
    run.source = share.num_gathered_values;
    share.num_gathered_values += run.length;
  }
}

}  // namespace

Plan MakePlan(const LowerPattern& pattern, const FactorLayout& layout, bool in_place,
              const std::vector<int64_t>& budgets, int num_threads) {
  const AssemblyTree nodes(layout.tree);
  const Storage storage(layout, nodes, in_place, budgets);
  const TileNumbering tiles(layout, nodes);
  Plan plan{std::vector<SharePlan>(layout.num_shares()),
            MapEntries(pattern, layout.tree, tiles, num_threads),
            MapContributions(layout, nodes, storage, tiles, num_threads), storage.Messages()};
  for (int index = 0; index < layout.num_shares(); ++index) {
    const auto part_of = [&](const std::vector<int>& first_of_tile) {
      return IndexRange{first_of_tile[tiles.first_of_share(index)],
                        first_of_tile[tiles.first_of_share(index + 1)]};
    };
    SharePlan& share = plan.shares[index];
    share.runs = part_of(plan.entries.first_of_tile);
    if (index > 0) PlanGathering(plan.entries.runs, share);
    share.contributions = part_of(plan.contributions.first_of_tile);
    share.num_counters = storage.num_counters(index);
    share.workspace_size = storage.workspace_size(index);
  }
  const auto visits = ListFronts(layout, nodes, storage, plan.shares);
  for (int index = 0; index < layout.num_shares(); ++index) {
    WriteTasks(plan, storage, tiles, visits[index], num_threads, plan.shares[index]);
  }
  return plan;
}

}  // namespace occator::internal::multifrontal
