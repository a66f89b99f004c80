#include "internal/cholesky/sweeps/tiling.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

template <typename T, int kColumns = BlockColumns<T>(kMaxPitch)>
std::array<std::vector<TileShape>, 2> GpuShapes(int pitch) {
  if constexpr (kColumns > 1) {
    if (pitch < kColumns) return GpuShapes < T, kColumns == 4 ? 1 : kColumns / 2 > (pitch);
  }
  constexpr auto kForward = GpuTileShapes<T, Direction::kForward, kColumns>();
  constexpr auto kBackward = GpuTileShapes<T, Direction::kBackward, kColumns>();
  return {{{kForward.begin(), kForward.end()}, {kBackward.begin(), kBackward.end()}}};
}

// One direction of one level of a share.
class LevelTiler {
 public:
  LevelTiler(const FactorLayout& layout, const SweepPlan& plan, Span<const int> supernodes,
             Direction direction)
      : layout_(layout), plan_(plan), supernodes_(supernodes), direction_(direction) {}

  TileShape ChooseShape(const TileChoices& choices) const {
    const std::vector<TileShape>& shapes = choices.shapes[static_cast<int>(direction_)];
    if (shapes.size() == 1) return shapes.front();
    std::vector<double> times;
    times.reserve(shapes.size());
    for (const TileShape& shape : shapes) times.push_back(EstimateTime(shape, choices));
    return shapes[std::min_element(times.begin(), times.end()) - times.begin()];
  }

  // The first rounds of all blocks come first, and the longest blocks first among them.
  std::vector<SweepTask> MakeTasks(const TileShape& shape, int* num_blocks) const {
    const LevelSchedule& schedule = plan_.schedule;
    std::vector<int> walked;
    std::vector<std::pair<int, SweepTask>> strips;
    for (const int s : supernodes_) {
      if (schedule.walk[s] != s || schedule.step[s] > 0) {
        walked.push_back(s);
      } else {
        ForStrips(s, shape,
                  [&](const SweepTask& strip, int tiles) { strips.emplace_back(tiles, strip); });
      }
    }
    std::stable_sort(strips.begin(), strips.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });

    std::vector<SweepTask> tasks;
    std::vector<SweepTask> later;
    AppendWalks(std::move(walked), shape, &tasks, &later);
    for (const auto& [tiles, strip] : strips) Append(strip, tiles, shape, &tasks);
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

  // In trips to memory. A level takes as long as its longest strip, or as long as all its warps
  // take when the device is full of them.
  double EstimateTime(const TileShape& shape, const TileChoices& choices) const {
    constexpr int64_t kMostSamples = 512;
    const int64_t spacing = DivideUp(supernodes_.size(), kMostSamples);
    int longest = 0;
    double trips = 0;
    for (int64_t k = 0; k < supernodes_.size(); k += spacing) {
      ForStrips(supernodes_[k], shape, [&](const SweepTask&, int tiles) {
        const int group = std::min(tiles, shape.warps_per_block);
        longest = std::max(longest, DivideUp(tiles, group));
        // Reading its task costs a warp a trip too.
        trips += group * (1 + DivideUp(tiles, group));
      });
    }
    // A warp also holds its inputs and indices, which narrow shapes read more often.
    const double bytes = shape.inputs * (shape.outputs * choices.scalar_bytes + 32.0) + 1024;
    return longest + trips * static_cast<double>(spacing) * bytes / choices.bytes_in_flight;
  }

  // A walk is one block, with a round or more for each step. A link to a later round is its end in
  // `later`, so that it is never 0.
  void AppendWalks(std::vector<int> walked, const TileShape& shape, std::vector<SweepTask>* first,
                   std::vector<SweepTask>* later) const {
    const LevelSchedule& schedule = plan_.schedule;
    const int warps = shape.warps_per_block;
    // A lone warp has no use for steps, and in postorder it reads M as it is stored.
    const auto key = [&](int s) {
      return std::tuple(schedule.walk[s], warps == 1 ? 0 : schedule.step[s], s);
    };
    std::sort(walked.begin(), walked.end(), [&](int a, int b) { return key(a) < key(b); });
    if (direction_ == Direction::kBackward) std::reverse(walked.begin(), walked.end());
    std::vector<SweepTask> rounds;
    for (size_t k = 0; k < walked.size(); ++k) {
      const int s = walked[k];
      ForStrips(s, shape,
                [&](const SweepTask& strip, int tiles) { Append(strip, tiles, shape, &rounds); });
      const bool ends_walk =
          k + 1 == walked.size() || schedule.walk[walked[k + 1]] != schedule.walk[s];
      if (ends_walk || schedule.step[walked[k + 1]] != schedule.step[s]) EndRound(shape, &rounds);
      if (!ends_walk) continue;
      for (int i = 0; i + warps < SizeOf(rounds); ++i) {
        rounds[i].next_round = static_cast<int>(later->size()) + (i / warps + 1) * warps;
      }
      first->insert(first->end(), rounds.begin(), rounds.begin() + warps);
      later->insert(later->end(), rounds.begin() + warps, rounds.end());
      rounds.clear();
    }
  }

  static void Append(SweepTask task, int tiles, const TileShape& shape,
                     std::vector<SweepTask>* tasks) {
    const int warps = shape.warps_per_block;
    task.group = static_cast<int16_t>(std::min(tiles, warps));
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

}  // namespace

TileChoices TileChoicesOf(const Device& device, int scalar_bytes, int pitch) {
  TileChoices choices;
  choices.scalar_bytes = scalar_bytes;
  if (device.is_host()) {
    choices.shapes = {{{kHostTile}, {kHostTile}}};
  } else if (scalar_bytes == sizeof(float)) {
    choices.shapes = GpuShapes<float>(pitch);
  } else {
    choices.shapes = GpuShapes<double>(pitch);
  }
  constexpr double kBytesPerMultiprocessor = 64 << 10;
  choices.bytes_in_flight = kBytesPerMultiprocessor *
                            std::max(1, device.properties().num_multiprocessors) /
                            DivideUp(pitch, 8);
  return choices;
}

WalkLimits WalkLimitsOf(const Device& device) {
  WalkLimits limits;
  limits.num_children = kMaxFanIn;
  if (device.is_host()) {
    // Long enough to hide a barrier, and short enough to balance the threads.
    limits.supernode_size = limits.step_size = limits.walk_size = 1 << 16;
    limits.parallelism = std::numeric_limits<int>::max();
  } else {
    // A step that fills a block's tiles about once takes less than a launch.
    limits.supernode_size = limits.step_size = 1 << 12;
    limits.walk_size = 1 << 19;
    limits.parallelism = 2 * std::max(1, device.properties().num_multiprocessors);
  }
  return limits;
}

Tiling TileShare(const FactorLayout& layout, const SweepPlan& plan, int share,
                 const TileChoices& choices, int num_threads) {
  const int num_levels = plan.schedule.num_levels;
  std::vector<int> level = plan.schedule.level;
  for (int s = 0; s < layout.tree.size(); ++s) {
    if (layout.owner[s] != share) level[s] = -1;
  }
  const Grouping supernodes(level, num_levels);

  Tiling tiling;
  for (auto& launches : tiling.launches) launches.resize(num_levels);
  std::vector<std::vector<SweepTask>> tasks(int64_t{2} * num_levels);
  ParallelFor(num_threads, SizeOf(tasks), 1, [&](int64_t k) {
    const Span<const int> members = supernodes[static_cast<int>(k / 2)];
    if (members.empty()) return;
    const LevelTiler tiler(layout, plan, members, static_cast<Direction>(k % 2));
    Tiling::Launch& launch = tiling.launches[k % 2][k / 2];
    launch.shape = tiler.ChooseShape(choices);
    tasks[k] = tiler.MakeTasks(launch.shape, &launch.num_blocks);
  });
  int64_t num_tasks = 0;
  for (size_t k = 0; k < tasks.size(); ++k) {
    tiling.launches[k % 2][k / 2].first_task = num_tasks;
    num_tasks += SizeOf(tasks[k]);
  }
  tiling.tasks.reserve(num_tasks);
  for (const auto& part : tasks) tiling.tasks.insert(tiling.tasks.end(), part.begin(), part.end());
  return tiling;
}

}  // namespace occator::internal
