#include "internal/cholesky/sweeps/tiling.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/base/buffer.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

template <typename T, int kColumns = ColumnsPerBlock<T>(kMaxPitch)>
std::array<std::vector<TileShape>, 2> GpuShapes(int pitch) {
  if constexpr (kColumns > 1) {
    constexpr int kFewerColumns = kColumns == 4 ? 1 : kColumns / 2;
    if (pitch < kColumns) return GpuShapes<T, kFewerColumns>(pitch);
  }
  constexpr auto kForward = GpuTileShapes<T, Direction::kForward, kColumns>();
  constexpr auto kBackward = GpuTileShapes<T, Direction::kBackward, kColumns>();
  return {{{kForward.begin(), kForward.end()}, {kBackward.begin(), kBackward.end()}}};
}

// Makes the tasks for one direction of one level of a share.
class LevelTiler {
 public:
  LevelTiler(const FactorLayout& layout, const SweepPlan& plan, Span<const int> supernodes,
             Direction direction)
      : layout_(layout), plan_(plan), supernodes_(supernodes), direction_(direction) {}

  struct Choice {
    TileShape shape;
    // The tiles that a warp takes before a strip gets another warp.
    int depth = 1;
  };

  Choice Choose(const TileChoices& choices) const {
    const std::vector<TileShape>& shapes = choices.shapes[static_cast<int>(direction_)];
    Choice best = {shapes.front()};
    if (best.shape.warps_per_block == 1) return best;
    double least = std::numeric_limits<double>::infinity();
    for (const TileShape& shape : shapes) {
      const std::map<int, double> strips = CountStrips(shape);
      for (const int depth : {1, 2, 4}) {
        const double time = EstimateTime(strips, {shape, depth}, choices);
        if (time >= least) continue;
        least = time;
        best = {shape, depth};
      }
    }
    return best;
  }

  // The first rounds of all blocks come first, and the longest blocks first among them.
  std::vector<SweepTask> MakeTasks(const Choice& choice, int* num_blocks) const {
    const TileShape& shape = choice.shape;
    const LevelSchedule& schedule = plan_.schedule;
    std::vector<int> fused;
    std::vector<std::pair<int, SweepTask>> strips;
    for (const int s : supernodes_) {
      if (schedule.fused_root[s] != s || schedule.step[s] > 0) {
        fused.push_back(s);
      } else {
        ForStrips(s, shape,
                  [&](const SweepTask& strip, int tiles) { strips.emplace_back(tiles, strip); });
      }
    }
    std::stable_sort(strips.begin(), strips.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });

    std::vector<SweepTask> tasks;
    std::vector<SweepTask> later;
    AppendFusedSubtrees(std::move(fused), shape, &tasks, &later);
    for (const auto& [tiles, strip] : strips)
      Append(strip, DivideUp(tiles, choice.depth), shape, &tasks);
    EndRound(shape, &tasks);
    const int num_first = static_cast<int>(tasks.size());
    *num_blocks = num_first / shape.warps_per_block;
    tasks.insert(tasks.end(), later.begin(), later.end());
    for (SweepTask& task : tasks) {
      if (task.next_round != 0) task.next_round += num_first - shape.warps_per_block;
    }
    return tasks;
  }

 private:
  // Calls visit(task of rank 0, number of tiles) for each strip of a supernode.
  template <typename Visit>
  void ForStrips(int s, const TileShape& shape, const Visit& visit) const {
    const SweepPlan::Supernode& node = plan_.supernodes[s];
    const bool forward = direction_ == Direction::kForward;
    SweepTask task;
    task.values = layout_.offset[s];
    task.stride = layout_.stride[s];
    task.width = layout_.tree.width(s);
    task.height = layout_.tree.height(s);
    task.pivots = node.pivots;
    task.update = node.update;
    task.table = forward ? node.forward_table : node.backward_table;
    task.fan_in = static_cast<int16_t>(node.fan_in);
    for (; task.first_output < (forward ? task.height : task.width);
         task.first_output += shape.outputs) {
      const int inputs = task.end_input(direction_, shape.outputs) - task.first_input(direction_);
      visit(task, DivideUp(inputs, shape.inputs));
    }
  }

  // How many strips have each number of tiles, from a sample of the supernodes.
  std::map<int, double> CountStrips(const TileShape& shape) const {
    constexpr int64_t kMostSamples = 512;
    const int64_t spacing = DivideUp(supernodes_.size(), kMostSamples);
    std::map<int, double> strips;
    for (int64_t k = 0; k < supernodes_.size(); k += spacing) {
      ForStrips(supernodes_[k], shape, [&](const SweepTask&, int tiles) {
        strips[tiles] += static_cast<double>(spacing);
      });
    }
    return strips;
  }

  // The time of a level, in memory latencies: that of its longest strip, plus the total of all
  // warps divided by the number that run at once. The weights are fitted to timings of each shape
  // on each level.
  static double EstimateTime(const std::map<int, double>& strips, const Choice& choice,
                             const TileChoices& choices) {
    constexpr double kStart = 1.2;
    constexpr double kTile = 0.25;
    const double inputs = choice.shape.inputs / 48.0;
    const int warps = choice.shape.warps_per_block;
    int longest = 0;
    double work = 0;
    for (const auto& [tiles, count] : strips) {
      const int group = std::min(DivideUp(tiles, choice.depth), warps);
      const int groups_in_a_block = warps / group;
      const int depth = DivideUp(tiles, group);
      longest = std::max(longest, depth);
      work += count * warps / groups_in_a_block * (kStart + depth * (kTile + inputs));
    }
    const int resident = choices.num_multiprocessors * ResidentWarps(choices.columns, warps);
    return longest * (1 + inputs) + work * choices.slices / resident;
  }

  // A fused subtree is one thread block, with a round or more for each step. Its first round goes
  // to `first`, and the others to `later`. Until MakeTasks joins the two, next_round is the end of
  // that round in `later`, so that it is never 0.
  void AppendFusedSubtrees(std::vector<int> fused, const TileShape& shape,
                           std::vector<SweepTask>* first, std::vector<SweepTask>* later) const {
    const LevelSchedule& schedule = plan_.schedule;
    const int warps = shape.warps_per_block;
    // A lone warp has no use for steps, and in postorder it reads M as it is stored.
    const auto key = [&](int s) {
      return std::tuple(schedule.fused_root[s], warps == 1 ? 0 : schedule.step[s], s);
    };
    std::sort(fused.begin(), fused.end(), [&](int a, int b) { return key(a) < key(b); });
    if (direction_ == Direction::kBackward) std::reverse(fused.begin(), fused.end());
    std::vector<SweepTask> rounds;
    for (size_t k = 0; k < fused.size(); ++k) {
      const int s = fused[k];
      ForStrips(s, shape,
                [&](const SweepTask& strip, int tiles) { Append(strip, tiles, shape, &rounds); });
      const bool ends_subtree =
          k + 1 == fused.size() || schedule.fused_root[fused[k + 1]] != schedule.fused_root[s];
      if (ends_subtree || schedule.step[fused[k + 1]] != schedule.step[s]) EndRound(shape, &rounds);
      if (!ends_subtree) continue;
      for (int i = 0; i + warps < SizeOf(rounds); ++i) {
        rounds[i].next_round = static_cast<int>(later->size()) + (i / warps + 1) * warps;
      }
      first->insert(first->end(), rounds.begin(), rounds.begin() + warps);
      later->insert(later->end(), rounds.begin() + warps, rounds.end());
      rounds.clear();
    }
  }

  static void Append(SweepTask task, int wanted_warps, const TileShape& shape,
                     std::vector<SweepTask>* tasks) {
    const int warps = shape.warps_per_block;
    task.group = static_cast<int16_t>(std::min(wanted_warps, warps));
    if (SizeOf(*tasks) % warps + task.group > warps) EndRound(shape, tasks);
    for (; task.rank < task.group; ++task.rank) tasks->push_back(task);
  }

  static void EndRound(const TileShape& shape, std::vector<SweepTask>* tasks) {
    tasks->resize(RoundUp(tasks->size(), shape.warps_per_block));
  }

  const FactorLayout& layout_;
  const SweepPlan& plan_;
  Span<const int> supernodes_;
  Direction direction_;
};

// If all of M were kept alike, a sweep would push out what the next is about to read. The rest of
// the cache goes to the tables and vectors, and to the copies that its two halves hold of each
// other.
float FractionKeptInCache(int64_t entries, int64_t cache_entries) {
  if (entries == 0 || entries > cache_entries) return 0;
  return std::min(1.0F, static_cast<float>(cache_entries) / 4 / static_cast<float>(entries));
}

}  // namespace

TileChoices TileChoicesOf(const Device& device, int scalar_bytes, int pitch) {
  TileChoices choices;
  if (device.is_host()) {
    choices.shapes = {{{kHostTile}, {kHostTile}}};
  } else if (scalar_bytes == sizeof(float)) {
    choices.shapes = GpuShapes<float>(pitch);
  } else {
    choices.shapes = GpuShapes<double>(pitch);
  }
  choices.fused_shapes = {choices.shapes[0].front(), choices.shapes[1].front()};
  choices.num_multiprocessors = std::max(1, device.properties().num_multiprocessors);
  choices.cache_entries = device.properties().cache_bytes / scalar_bytes;
  choices.columns = scalar_bytes == sizeof(float) ? ColumnsPerBlock<float>(pitch)
                                                  : ColumnsPerBlock<double>(pitch);
  choices.slices = pitch / choices.columns;
  return choices;
}

FusionLimits FusionLimitsOf(const Device& device) {
  FusionLimits limits;
  limits.num_children = kMaxFanIn;
  if (device.is_host()) {
    // Long enough to hide a barrier, and short enough to balance the threads.
    limits.supernode_size = limits.step_size = limits.subtree_size = 1 << 16;
    limits.parallelism = std::numeric_limits<int>::max();
  } else {
    // A step that fills a block's tiles about once takes less than a launch.
    limits.supernode_size = limits.step_size = 1 << 12;
    limits.subtree_size = 1 << 19;
    // The kernel for fused subtrees is the slower one, so it is only for chains.
    limits.parallelism = 16;
  }
  return limits;
}

int64_t EntriesOfSweep(const FactorLayout& layout, int share) {
  const SupernodalTree& tree = layout.tree;
  int64_t entries = 0;
  for (int s = 0; s < tree.size(); ++s) {
    if (layout.owner[s] != share) continue;
    entries += int64_t{tree.width(s)} * (tree.height(s) + tree.num_below(s) + 1) / 2;
  }
  return entries;
}

SweepTiling TileShare(const FactorLayout& layout, const SweepPlan& plan, int share,
                      const TileChoices& choices, int num_threads) {
  const int num_levels = plan.schedule.num_levels;
  std::vector<int> level = plan.schedule.level;
  for (int s = 0; s < layout.tree.size(); ++s) {
    if (layout.owner[s] != share) level[s] = -1;
  }
  const Grouping supernodes(level, num_levels);

  SweepTiling tiling;
  tiling.is_for_host = choices.cache_entries == 0;
  tiling.kept_in_cache = FractionKeptInCache(EntriesOfSweep(layout, share), choices.cache_entries);
  for (auto& launches : tiling.launches) launches.resize(num_levels);
  std::vector<std::vector<SweepTask>> tasks(int64_t{2} * num_levels);
  constexpr int kRowsWorthThreads = 4096;
  ParallelFor(layout.tree.num_rows() < kRowsWorthThreads ? 1 : num_threads, SizeOf(tasks), 1,
              [&](int64_t k) {
                const Span<const int> members = supernodes[static_cast<int>(k / 2)];
                if (members.empty()) return;
                const LevelTiler tiler(layout, plan, members, static_cast<Direction>(k % 2));
                SweepTiling::Launch& launch = tiling.launches[k % 2][k / 2];
                launch.has_fused_subtrees = std::any_of(members.begin(), members.end(), [&](int s) {
                  return plan.schedule.step[s] > 0;
                });
                const LevelTiler::Choice choice =
                    launch.has_fused_subtrees ? LevelTiler::Choice{choices.fused_shapes[k % 2]}
                                              : tiler.Choose(choices);
                launch.shape = choice.shape;
                tasks[k] = tiler.MakeTasks(choice, &launch.num_blocks);
              });
  int64_t num_tasks = 0;
  for (size_t k = 0; k < tasks.size(); ++k) {
    tiling.launches[k % 2][k / 2].first_task = num_tasks;
    num_tasks += SizeOf(tasks[k]);
  }
  ReserveHugePages(num_tasks, &tiling.tasks);
  for (const auto& part : tasks) tiling.tasks.insert(tiling.tasks.end(), part.begin(), part.end());
  return tiling;
}

}  // namespace occator::internal
