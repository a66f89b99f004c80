#include "internal/cholesky/multifrontal/plan.h"

#include <algorithm>
#include <utility>

#include "internal/base/parallel.h"

namespace occator::internal::multifrontal {
namespace {

// A front that a wave works on.
struct Visit {
  int front;
  int supernode;
  Tiling tiling;
  bool assemble;
  bool eliminate;
  bool has_update;
};

struct WaveVisits {
  std::vector<Visit> tiled;
  std::vector<Visit> one_tile;
  std::vector<Visit> tiny;
  std::vector<Visit> packed;
};

// Adds each supernode's fronts to its share, and returns the visits by share and wave.
std::vector<std::vector<WaveVisits>> ListFronts(const FactorLayout& layout,
                                                const AssemblyTree& nodes, const Storage& storage,
                                                std::vector<SharePlan>& shares) {
  const SupernodalTree& tree = layout.tree;
  std::vector visits(shares.size(), std::vector<WaveVisits>(storage.num_waves()));
  for (int node = 0; node < nodes.size(); ++node) {
    for (int s = nodes.first_panel(node); s <= nodes.last_panel(node); ++s) {
      const int owner = layout.owner[s];
      SharePlan& share = shares[owner];
      const Timing& timing = storage.timing(s);
      const Tiling tiling = TilingOf(tree, s);
      Front front = {};
      front.tiling = tiling;
      front.first_column = tree.first_column[s];
      front.stride = layout.stride[s];
      front.packed = layout.offset[s];
      front.panel = storage.panel(s, owner);
      front.update = storage.update(s, owner);
      front.upper = storage.upper(s);
      front.counters = share.num_counters;
      Visit visit = {0, s, tiling, true, true, s == nodes.last_panel(node)};
      for (int wave = timing.assemble; wave <= timing.eliminate; ++wave) {
        visit.front = static_cast<int>(share.fronts.size());
        visit.assemble = wave == timing.assemble;
        visit.eliminate = front.eliminate = wave == timing.eliminate;
        if (!visit.assemble) {
          const int earlier = nodes.first_panel(node) + wave - timing.assemble - 1;
          front.earlier =
              storage.panel(earlier, owner) + tree.first_column[s] - tree.first_column[earlier];
          front.earlier_width = tree.width(earlier);
          front.earlier_stride = layout.stride[earlier];
        }
        share.fronts.push_back(front);
        WaveVisits& of_wave = visits[owner][wave];
        auto& small = tiling.height <= kTinyFront ? of_wave.tiny : of_wave.one_tile;
        (tiling.is_one_tile() ? small : of_wave.tiled).push_back(visit);
      }
      if (tiling.is_one_tile()) continue;
      share.num_counters += 2 * tiling.num_blocks();
      visits[owner][timing.pack].packed.push_back(visit);
    }
  }
  return visits;
}

// Column by column across all the fronts, so that a task seldom starts long before it can finish.
template <typename Emit>
void ListEliminations(const std::vector<Visit>& widest_first, const Emit& emit) {
  const auto emit_column = [&](const Visit& visit, int j, int first_row, int end_row) {
    for (int i = first_row; i < end_row; ++i) emit(TaskKind::kEliminate, visit, i, j);
  };
  auto end = widest_first.end();
  for (int j = 0; end != widest_first.begin(); ++j) {
    for (auto visit = widest_first.begin(); visit != end; ++visit) emit_column(*visit, j, j, j + 1);
    for (auto visit = widest_first.begin(); visit != end; ++visit) {
      emit_column(*visit, j, j + 1, visit->tiling.num_blocks());
    }
    for (; end != widest_first.begin() && end[-1].tiling.num_pivot_blocks() == j + 1; --end) {
      const int blocks = end[-1].has_update ? end[-1].tiling.num_blocks() : 0;
      for (int k = j + 1; k < blocks; ++k) emit_column(end[-1], k, k, blocks);
    }
  }
}

// Each block of rows is solved from right to left, and all take their steps side by side.
template <typename Emit>
void ListPackings(const std::vector<Visit>& widest_first, const Emit& emit) {
  for (int step = 0; !widest_first.empty() && step < widest_first[0].tiling.num_pivot_blocks();
       ++step) {
    for (const Visit& visit : widest_first) {
      const int last = visit.tiling.num_pivot_blocks() - 1;
      if (step > last) break;
      for (int i = step; i < visit.tiling.num_blocks(); ++i) {
        emit(TaskKind::kPack, visit, i, std::min(i, last) - step);
      }
    }
  }
}

// Calls emit(kind, visit, block_row, block_column) for the tasks of a wave, in their order.
template <typename Emit>
void ListTasks(const WaveVisits& visits, const Emit& emit) {
  ListEliminations(visits.tiled, emit);
  ListPackings(visits.packed, emit);
  for (const Visit& visit : visits.one_tile) emit(TaskKind::kWholeFront, visit, 0, 0);
  for (const Visit& visit : visits.tiny) emit(TaskKind::kWholeFront, visit, 0, 0);
}

// Those of a tile's items in a map, counted from the start of the share's.
IndexRange ItemsOf(int tile, const std::vector<int>& first_of_tile, const IndexRange& of_share) {
  return {first_of_tile[tile] - of_share.begin, first_of_tile[tile + 1] - of_share.begin};
}

void WriteTasks(const Plan& plan, const TileNumbering& tiles, std::vector<WaveVisits>& visits,
                int num_threads, SharePlan& share) {
  const int64_t num_waves = SizeOf(visits);
  const int64_t grain = DivideUp(num_waves, 256);
  share.waves.resize(num_waves);
  ParallelFor(num_threads, num_waves, grain, [&](int64_t index) {
    for (std::vector<Visit>* list : {&visits[index].tiled, &visits[index].packed}) {
      std::stable_sort(list->begin(), list->end(), [](const Visit& a, const Visit& b) {
        return a.tiling.num_pivot_blocks() > b.tiling.num_pivot_blocks();
      });
    }
    Wave& wave = share.waves[index];
    wave.num_tiny_fronts = static_cast<int>(visits[index].tiny.size());
    int count = 0;
    ListTasks(visits[index], [&](auto&&...) { ++count; });
    wave.num_tiles = count - wave.num_tiny_fronts;
  });
  int64_t num_tasks = 0;
  for (Wave& wave : share.waves) {
    wave.first_task = std::exchange(num_tasks, num_tasks + wave.num_tiles + wave.num_tiny_fronts);
  }
  share.tasks.resize(num_tasks);
  ParallelFor(num_threads, num_waves, grain, [&](int64_t index) {
    Task* next = share.tasks.data() + share.waves[index].first_task;
    ListTasks(visits[index], [&](TaskKind kind, const Visit& visit, int i, int j) {
      Task& task = *next++ = {kind, visit.front, i, j, {0, 0}, {0, 0}};
      if (kind == TaskKind::kPack || !visit.assemble) return;
      const int tile = tiles.tile(visit.supernode, i, j);
      task.runs = ItemsOf(tile, plan.entries.first_of_tile, share.runs);
      task.contributions = ItemsOf(tile, plan.contributions.first_of_tile, share.contributions);
    });
  });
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
    share.num_counters = storage.num_waves();
    share.workspace_size = storage.workspace_size(index);
  }
  auto visits = ListFronts(layout, nodes, storage, plan.shares);
  for (int index = 0; index < layout.num_shares(); ++index) {
    WriteTasks(plan, tiles, visits[index], num_threads, plan.shares[index]);
  }
  return plan;
}

}  // namespace occator::internal::multifrontal
