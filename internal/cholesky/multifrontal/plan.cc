#include "internal/cholesky/multifrontal/plan.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include "internal/base/parallel.h"
#include "internal/cholesky/multifrontal/task_grain.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal::multifrontal {
namespace {

// The work of one round on one front.
struct Visit {
  int front;
  // See UpdateSlabs.
  int piece;
  FrontShape shape;
  bool assemble;
  bool eliminate;
  bool has_update;
  bool is_small;
  int round;
  int launch;
  // The length of the longest chain of work from its start to the end of its launch (its bottom
  // level), in steps. A step is a column of tiles, or an update matrix.
  int lead;
  // Whether tasks take two tiles each, of those that only get products.
  bool pairs_updates = false;
  // The same for a pivot column of tiles, if it has this many products.
  int least_for_pairs = INT_MAX;
};

int NumSteps(const FrontShape& shape) {
  return shape.is_one_tile() ? 1 : shape.num_pivot_blocks() + 1;
}

Front FrontOf(const FrontLayout& layout, const FrontStorage& storage, int s, bool has_update) {
  Front front = {};
  front.shape = ShapeOf(layout.tree, s);
  front.first_column = layout.tree.first_column[s];
  front.stride = layout.stride[s];
  front.inverse = storage.inverse(s);
  front.panel = storage.panel(s, layout.owner[s]);
  front.update = storage.update(s);
  front.upper = storage.upper(s);
  front.counters = storage.counters(s);
  front.num_finishing = front.shape.is_one_tile() ? storage.AwaitedTasks(s)
                                                  : NumFinishingTasks(front.shape, has_update);
  return front;
}

// Makes the front subtract the product of an earlier supernode of its node. `s` is its own.
void SetEarlierPanel(const FrontLayout& layout, const FrontStorage& storage, int earlier, int s,
                     int share, Front& front) {
  const FrontTree& tree = layout.tree;
  front.earlier = storage.panel(earlier, share) + tree.first_column[s] - tree.first_column[earlier];
  front.earlier_shape = ShapeOf(tree, earlier);
  front.earlier_stride = layout.stride[earlier];
}

// A slab is worked on as the update matrix of a front that is never eliminated: that of the last
// panel, with the columns before the slab counted among the pivots.
void ListSlabFronts(const FrontLayout& layout, const FrontStorage& storage, int first_panel,
                    int piece, SharePlan& share, std::vector<Visit>& visits) {
  const auto& [last, owner, columns] = storage.slabs().slab(piece);
  Front front = {};
  front.shape = ShapeOf(layout.tree, last);
  front.shape.width += columns.begin;
  front.update = storage.update(piece);
  for (int earlier = first_panel - 1; earlier <= last; ++earlier) {
    const bool assemble = earlier < first_panel;
    if (!assemble) SetEarlierPanel(layout, storage, earlier, last, owner, front);
    const int round = storage.rounds(last).assemble + earlier + 1 - first_panel;
    visits.push_back({static_cast<int>(share.fronts.size()), piece, front.shape, assemble,
                      /*eliminate=*/false, /*has_update=*/true, /*is_small=*/false, round,
                      storage.launch(round), /*lead=*/1});
    share.fronts.push_back(front);
  }
}

// Adds each supernode's fronts to its share, and returns the visits by share.
std::vector<std::vector<Visit>> ListFronts(const FrontLayout& layout, const AssemblyTree& nodes,
                                           const FrontStorage& storage,
                                           std::vector<SharePlan>& shares) {
  const UpdateSlabs& slabs = storage.slabs();
  std::vector<std::vector<Visit>> visits(shares.size());
  const auto expected = static_cast<size_t>(layout.tree.size() / layout.num_shares());
  for (SharePlan& share : shares) ReserveHugePages(expected, &share.fronts);
  for (std::vector<Visit>& of_share : visits) ReserveHugePages(expected, &of_share);
  std::vector<int> leads(nodes.size());
  for (int node = nodes.size() - 1; node >= 0; --node) {
    const int first = nodes.first_panel(node);
    for (int slab = slabs.of(node).begin; slab < slabs.of(node).end; ++slab) {
      const int owner = slabs.owner(slab);
      ListSlabFronts(layout, storage, first, slab, shares[owner], visits[owner]);
    }
    for (int s = first; s <= nodes.last_panel(node); ++s) {
      const int owner = layout.owner[s];
      const Rounds& rounds = storage.rounds(s);
      const bool has_update = s == nodes.last_panel(node) && !slabs.has_slabs(node);
      Front front = FrontOf(layout, storage, s, has_update);
      for (int round = rounds.assemble; round <= rounds.eliminate; ++round) {
        const bool assemble = round == rounds.assemble;
        front.eliminate = round == rounds.eliminate;
        int lead = NumSteps(front.shape);
        if (has_update && front.eliminate && storage.AwaitedTasks(s) > 0)
          lead += leads[nodes.parent(node)];
        if (assemble) {
          leads[node] = std::max(leads[node], lead);
        } else {
          SetEarlierPanel(layout, storage, first + round - rounds.assemble - 1, s, owner, front);
        }
        std::vector<Front>& fronts = shares[owner].fronts;
        if (storage.is_downloaded(s))
          shares[owner].downloaded_fronts.push_back(static_cast<int>(fronts.size()));
        const bool is_small = IsSmall(front.shape, nodes.children(node).size());
        visits[owner].push_back({static_cast<int>(fronts.size()), s, front.shape, assemble,
                                 front.eliminate, has_update, is_small, round,
                                 storage.launch(round), lead});
        fronts.push_back(front);
      }
    }
  }
  return visits;
}

// About how many products of two tiles a visit computes.
int64_t NumProducts(const Visit& visit, const Front& front) {
  const int64_t pivots = visit.shape.num_pivot_blocks();
  const int64_t below = visit.shape.num_blocks() - pivots;
  const int64_t update = visit.has_update ? TriangleSize(below) : 0;
  const int64_t own = pivots * (pivots * pivots / 6 + (pivots - 1) * below / 2 + update);
  return (visit.eliminate ? own : 0) +
         front.earlier_shape.num_pivot_blocks() * (TriangleSize(pivots) + pivots * below + update);
}

// A pair of tiles takes a quarter fewer loads than two single ones, but twice as long as one.
void ChoosePairs(const std::vector<Front>& fronts, int64_t least_work, std::vector<Visit>& visits) {
  // Each column of tiles waits for the last, so the round must have enough to do meanwhile.
  const int64_t least_in_column = least_work / 15;
  // With fewer terms, assembling the tiles takes most of the time.
  constexpr int kShortestUpdate = 3 * kTile;
  std::vector<int64_t> work;
  for (const Visit& visit : visits) {
    if (visit.shape.is_one_tile()) continue;
    if (visit.round >= SizeOf(work)) work.resize(visit.round + 1);
    work[visit.round] += NumProducts(visit, fronts[visit.front]);
  }
  for (Visit& visit : visits) {
    if (visit.shape.is_one_tile() || work[visit.round] < least_work) continue;
    const int depth =
        fronts[visit.front].earlier_shape.width + (visit.eliminate ? visit.shape.width : 0);
    visit.pairs_updates = depth >= kShortestUpdate;
    const int64_t own = NumProducts(visit, fronts[visit.front]);
    visit.least_for_pairs =
        static_cast<int>(least_in_column * own / std::max<int64_t>(work[visit.round], 1));
  }
}

// Ranks the tasks of a share. Tasks start in the order of their ranks, which is that of the latest
// time at which each should start. So the longest chains go first, and few tasks start long before
// they can finish.
class TaskOrder {
 public:
  TaskOrder(const FrontStorage& storage, const std::vector<Visit>& visits)
      : storage_(storage),
        longest_lead_(storage.num_launches()),
        first_step_(storage.num_launches() + 1) {
    for (const Visit& visit : visits) {
      longest_lead_[visit.launch] = std::max(longest_lead_[visit.launch], visit.lead);
    }
    for (const Visit& visit : visits) {
      int& steps = first_step_[visit.launch + 1];
      steps = std::max(steps, longest_lead_[visit.launch]);
      if (!IsInverted(visit)) continue;
      int& to_invert = first_step_[InversionLaunch(visit) + 1];
      to_invert = std::max(to_invert, InversionStep(visit) + visit.shape.panel_blocks);
    }
    std::partial_sum(first_step_.begin(), first_step_.end(), first_step_.begin());
  }

  int first_rank(int launch) const { return kRanksInStep * first_step_[launch]; }

  // Calls emit(rank, kind, block_row, block_column). A task may wait for those of its visit that
  // came before it with the same rank.
  template <typename Emit>
  void ListTasks(const Visit& visit, const Emit& emit) const {
    int rank = first_rank(visit.launch) + kRanksInStep * FirstStep(visit);
    if (visit.shape.is_one_tile()) {
      return emit(rank + (visit.is_small ? kSmall : kOther), TaskKind::kWholeFront, 0, 0);
    }
    const int pivots = visit.shape.num_pivot_blocks();
    const int blocks = visit.shape.num_blocks();
    if (visit.eliminate) emit(rank + kCriticalPath, TaskKind::kEliminate, 0, 0);
    const auto starts_pair = [&](int j) {
      // Assembling and solving a tile take about as long as four products.
      return j > 0 && j % 2 == 0 && (j + 2) * kTile <= visit.shape.width &&
             int64_t{blocks - j} * (j + 4) >= visit.least_for_pairs;
    };
    for (int j = 0; j < pivots && visit.eliminate; ++j, rank += kRanksInStep) {
      if (j + 1 < pivots) emit(rank + kCriticalPath, TaskKind::kEliminate, j + 1, j + 1);
      // The tiles that the next diagonal tile needs stay single.
      const int end_single = starts_pair(j) ? j + 3 : starts_pair(j - 1) ? j + 2 : blocks;
      for (int i = j + 1; i < (starts_pair(j - 1) ? std::min(end_single, blocks) : blocks); ++i) {
        emit(rank + (i == j + 1 && i < pivots ? kCriticalPath : kOther),
             i < end_single ? TaskKind::kEliminate : TaskKind::kFirstOfPair, i, j);
      }
    }
    // The other tiles only get products. They go by bands of columns, so that those in progress
    // find each other's operands in the cache.
    constexpr int kBand = 16;
    const UpdateSlabs& slabs = storage_.slabs();
    const auto [begin, end] =
        slabs.is_slab(visit.piece)
            ? slabs.block_columns(visit.piece)
            : IndexRange{visit.eliminate ? pivots : 0, visit.has_update ? blocks : pivots};
    for (int band = begin; band < end; band += kBand) {
      for (int i = band; i < blocks; ++i) {
        const int stop = std::min({band + kBand, i + 1, end});
        for (int j = band; j < stop; ++j) {
          const bool pairs =
              visit.pairs_updates && j + 1 < stop && visit.shape.num_rows(j) == kTile;
          emit(rank + kOther, pairs ? TaskKind::kFirstOfPair : TaskKind::kEliminate, i, j);
          if (pairs) ++j;
        }
      }
    }
    if (!IsInverted(visit)) return;
    // Each block of rows is solved from right to left, and all take their steps side by side.
    rank = first_rank(InversionLaunch(visit)) + kRanksInStep * InversionStep(visit) + kInversion;
    for (int step = 0; step < visit.shape.panel_blocks; ++step, rank += kRanksInStep) {
      for (int first = 0; first + step < pivots; first += visit.shape.panel_blocks) {
        const int last = visit.shape.panel_end(first) - 1;
        for (int i = first + step; i < blocks; ++i)
          emit(rank, TaskKind::kInvert, i, std::min(i, last) - step);
      }
    }
  }

 private:
  enum { kCriticalPath, kOther, kSmall, kInversion, kRanksInStep };

  static bool IsInverted(const Visit& visit) {
    return visit.eliminate && !visit.shape.is_one_tile();
  }
  int FirstStep(const Visit& visit) const { return longest_lead_[visit.launch] - visit.lead; }
  int InversionLaunch(const Visit& visit) const {
    return storage_.launch(storage_.rounds(visit.piece).invert);
  }
  int InversionStep(const Visit& visit) const {
    // Right after the elimination's last tasks, it would only wait for them.
    constexpr int kDelay = 2;
    return InversionLaunch(visit) == visit.launch
               ? FirstStep(visit) + NumSteps(visit.shape) + kDelay
               : 0;
  }

  const FrontStorage& storage_;
  std::vector<int> longest_lead_;
  std::vector<int> first_step_;
};

// The range of one tile's items in an assembly map, counted from the first item of its share.
IndexRange ItemsOf(int tile, const std::vector<int>& first_of_tile, const IndexRange& of_share) {
  return {first_of_tile[tile] - of_share.begin, first_of_tile[tile + 1] - of_share.begin};
}

void WriteTasks(const Plan& plan, const FrontStorage& storage, const TileNumbering& tiles,
                const std::vector<Visit>& visits, int num_threads, SharePlan& share) {
  const TaskOrder order(storage, visits);
  // Threads divide the visits by their tiles.
  Buffer<int64_t> tiles_before(visits.size() + 1);
  tiles_before[0] = 0;
  for (size_t k = 0; k < visits.size(); ++k) {
    tiles_before[k + 1] = tiles_before[k] + TriangleSize(visits[k].shape.num_blocks());
  }
  const auto list = [&](int64_t begin, int64_t end, auto emit) {
    auto k =
        std::lower_bound(tiles_before.begin(), tiles_before.end(), begin) - tiles_before.begin();
    for (; tiles_before[k] < end; ++k) {
      const Visit& visit = visits[k];
      order.ListTasks(
          visit, [&](int rank, TaskKind kind, int i, int j) { emit(rank, &visit, kind, i, j); });
    }
  };
  auto by_rank = CountByKey<int64_t>(order.first_rank(storage.num_launches()), tiles_before.back(),
                                     num_threads, list);
  share.tasks.resize(by_rank.num_items());
  std::vector<int64_t> first_of_rank =
      by_rank.PlaceItems([&](int64_t slot, const Visit* visit, TaskKind kind, int i, int j) {
        Task& task = share.tasks[slot] = {kind, visit->front, i, j, {}, {}, {}, {}};
        if (kind == TaskKind::kInvert || !visit->assemble) return;
        const int tile = tiles.tile(visit->piece, i, j);
        task.runs = ItemsOf(tile, plan.entries.first_of_tile, share.runs);
        task.contributions = ItemsOf(tile, plan.contributions.first_of_tile, share.contributions);
        if (kind != TaskKind::kFirstOfPair) return;
        const int next = tiles.tile(visit->piece, i, j + 1);
        task.next_runs = ItemsOf(next, plan.entries.first_of_tile, share.runs);
        task.next_contributions =
            ItemsOf(next, plan.contributions.first_of_tile, share.contributions);
      });
  SplitLongAssemblies(share, first_of_rank);
  GroupSmallFronts(share, first_of_rank);
  for (int launch = 0; launch < storage.num_launches(); ++launch) {
    const int64_t first = first_of_rank[order.first_rank(launch)];
    share.launches.push_back(
        {first, static_cast<int>(first_of_rank[order.first_rank(launch + 1)] - first)});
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

Plan MakePlan(const LowerPattern& pattern, const FrontLayout& layout, bool in_place,
              const std::vector<int64_t>& budgets, const MultifrontalOptions& options) {
  const int num_threads = options.num_threads;
  const AssemblyTree nodes(layout.tree);
  const FrontStorage storage(layout, nodes, in_place, budgets);
  const TileNumbering tiles(layout, nodes, storage.slabs());
  Plan plan{
      std::vector<SharePlan>(layout.num_shares()), {}, {}, storage.Messages(), storage.Downloads()};
  std::vector<std::vector<Visit>> visits;
  // The first two have steps that one thread does alone.
  ParallelFor(num_threads, 3, 1, [&](int64_t job) {
    if (job == 0) {
      visits = ListFronts(layout, nodes, storage, plan.shares);
    } else if (job == 1) {
      plan.contributions = MapContributions(layout, nodes, storage, tiles, num_threads);
    } else {
      plan.entries = MapEntries(pattern, layout.tree, tiles, num_threads);
    }
  });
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
  for (int index = 0; index < layout.num_shares(); ++index) {
    ChoosePairs(plan.shares[index].fronts, options.least_work_for_pairs, visits[index]);
    WriteTasks(plan, storage, tiles, visits[index], num_threads, plan.shares[index]);
  }
  return plan;
}

}  // namespace occator::internal::multifrontal
