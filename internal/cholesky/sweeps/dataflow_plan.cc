#include "internal/cholesky/sweeps/dataflow_plan.h"

#include <algorithm>

#include "internal/analysis/grouping.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal::dataflow {
namespace {

uint8_t LogOfLanes(int count) {
  uint8_t log = 0;
  while ((1 << log) < count) ++log;
  return log;
}

void EndRound(Buffer<Task>* tasks) { tasks->resize(RoundUp(tasks->size(), kRound), Task{}); }

// Cuts supernodes into strips, and appends their tasks.
class StripCutter {
 public:
  // A strip is made narrower if a warp would have more than `depth` pieces of it.
  StripCutter(int slot, int depth, Buffer<Task>* tasks)
      : slot_(slot), depth_(depth), tasks_(*tasks) {}

  // `task` describes the supernode.
  void Cut(const Task& task) {
    if (IsPacked(task.height)) return CutPacked(task);
    task.kind == TaskKind::kForward ? CutRows(task) : CutColumns(task);
  }

 private:
  void CutPacked(Task task) {
    const bool is_forward = task.kind == TaskKind::kForward;
    const auto end_of_piece = [&](int first) {
      const int start = PackedColumnOffset(task.stride, first) + first;
      const int room = slot_ - kMostPackedRows + start - task.stride;
      int end = is_forward ? task.width : std::min(task.width, first + kLanes);
      while (PackedColumnOffset(task.stride, (end - 1) | 1) > room) end = (end - 1) & ~1;
      return end;
    };
    for (int first = end_of_piece(0); is_forward && first < task.width; first = end_of_piece(first))
      ++task.group;
    for (int first = 0, end = 0; first < task.width; first = end) {
      end = end_of_piece(first);
      task.first_input = first;
      task.num_inputs = static_cast<uint8_t>((is_forward ? end : task.stride) - first);
      is_forward ? SetOutputs(0, task.height, &task) : SetOutputs(first, end - first, &task);
      Append(task);
      if (is_forward) ++task.rank;
    }
  }

  void CutRows(Task task) {
    for (int first = 0, rows = 0; first < task.height; first += rows) {
      const auto columns = [&] {
        const int passed_on = first + rows > task.width ? rows : 0;
        return std::min((slot_ - kForwardRows) / rows, kForwardRows - passed_on) & ~1;
      };
      const auto length = [&] { return std::min(task.width, first + rows); };
      rows = 32;
      if (IsDeep(length(), columns())) rows = 16;
      SetOutputs(first, std::min(rows, task.height - first), &task);
      AddGroup(task, 0, length(), RoundUp(BalancedPiece(length(), columns()), 2));
    }
  }

  void CutColumns(Task task) {
    // Pieces start on a memory sector.
    constexpr int kSector = 8;
    for (int first = 0, columns = 0; first < task.width; first += columns) {
      const int length = task.height - first;
      const auto rows = [&] {
        return std::min(kBackwardRows, (slot_ - 2 * columns) / (columns + 1)) / kSector * kSector;
      };
      for (const int most : {16, 8}) {
        columns = RoundUp(DivideUp(task.width - first, DivideUp(task.width - first, most)), 2);
        if (!IsDeep(length, rows())) break;
      }
      SetOutputs(first, std::min(columns, task.width - first), &task);
      AddGroup(task, first, length, RoundUp(BalancedPiece(length, rows()), kSector));
    }
  }

  bool IsDeep(int length, int piece) const { return DivideUp(length, piece) > kRound * depth_; }

  // At most `most` inputs, such that the warps of the group get about as many.
  static int BalancedPiece(int length, int most) {
    const int count = DivideUp(length, most);
    return DivideUp(length, count > kRound ? RoundUp(count, kRound) : count);
  }

  static void SetOutputs(int first, int count, Task* task) {
    task->first_output = first;
    task->num_outputs = static_cast<uint8_t>(count);
    task->log_lanes = LogOfLanes(task->kind == TaskKind::kForward ? DivideUp(count, 2) : count);
  }

  void AddGroup(Task task, int first_input, int length, int piece) {
    task.num_inputs = static_cast<uint8_t>(piece);
    task.group = static_cast<uint8_t>(std::min(DivideUp(length, piece), kRound));
    for (task.rank = 0; task.rank < task.group; ++task.rank) {
      task.first_input = first_input + task.rank * piece;
      Append(task);
    }
  }

  // No group is cut by the end of a round.
  void Append(const Task& task) {
    if (task.rank == 0 && SizeOf(tasks_) % kRound + task.group > kRound) EndRound(&tasks_);
    tasks_.push_back(task);
  }

  // In entries.
  int slot_;
  int depth_;
  Buffer<Task>& tasks_;
};

class StagePlanner {
 public:
  StagePlanner(const FactorLayout& layout, const SweepPlan& sweeps, int slot, int64_t window)
      : layout_(layout), sweeps_(sweeps), slot_(slot), window_(window) {}

  Buffer<Task> PlanStage(TaskKind kind, int level, Span<const int> members) const {
    const SupernodalTree& tree = layout_.tree;
    const std::vector<int>& step = sweeps_.schedule.step;
    std::vector<int> supernodes(members.begin(), members.end());
    const auto by_step = [&](int a, int b) { return step[a] < step[b]; };
    if (!std::is_sorted(supernodes.begin(), supernodes.end(), by_step)) {
      std::stable_sort(supernodes.begin(), supernodes.end(), by_step);
    }
    // Postorder lets a level start while the end of the one before is still loaded.
    // What one sweep reads last is then still in the cache when the other starts.
    if (kind == TaskKind::kBackward) std::reverse(supernodes.begin(), supernodes.end());
    int64_t entries = 0;
    for (const int s : supernodes) entries += tree.num_entries(s);

    Buffer<Task> tasks;
    if (kind == TaskKind::kForward) AddSums(level, &tasks);
    // A level that is larger than the window takes several turns in any case.
    StripCutter cutter(slot_, static_cast<int>(std::max<int64_t>(1, entries / window_)), &tasks);
    for (const int s : supernodes) cutter.Cut(Describe(kind, s));
    EndRound(&tasks);
    return tasks;
  }

 private:
  Task Describe(TaskKind kind, int s) const {
    const SweepPlan::Supernode& node = sweeps_.supernodes[s];
    Task task;
    task.values = layout_.offset[s];
    task.stride = layout_.stride[s];
    task.width = layout_.tree.width(s);
    task.height = layout_.tree.height(s);
    task.pivots = node.pivots;
    task.update = node.update;
    task.table = kind == TaskKind::kForward ? node.forward_table : node.backward_table;
    task.kind = kind;
    task.fan_in = static_cast<uint8_t>(node.fan_in);
    return task;
  }

  void AddSums(int level, Buffer<Task>* tasks) const {
    static_assert(kLongestSum <= kLanes);
    const std::vector<int>& offsets = sweeps_.shares[0].sum_offsets;
    for (const SweepPlan::Sum& sum : sweeps_.sums[level]) {
      for (int k = 0; k < sum.count; ++k) {
        Task task;
        task.kind = TaskKind::kSum;
        task.table = offsets[sum.first_list + k];
        task.height = offsets[sum.first_list + k + 1] - task.table;
        task.update = sum.first_target + k;
        tasks->push_back(task);
      }
    }
  }

  const FactorLayout& layout_;
  const SweepPlan& sweeps_;
  int slot_;
  // About the entries of M that the GPU's warps are loading at a time.
  int64_t window_;
};

}  // namespace

Plan MakePlan(const FactorLayout& layout, const SweepPlan& sweeps, int scalar_bytes,
              int num_multiprocessors, int num_threads) {
  const int num_levels = sweeps.schedule.num_levels;
  const Grouping supernodes(sweeps.schedule.level, num_levels);
  const int slot = kSlotBytes / scalar_bytes;
  const int64_t window =
      int64_t{std::max(num_multiprocessors, 1)} * kBlocksAtOnce * kRound * slot * 2 / 3;
  const StagePlanner planner(layout, sweeps, slot, window);
  std::vector<Buffer<Task>> stages(int64_t{2} * num_levels);
  ParallelFor(num_threads, SizeOf(stages), 1, [&](int64_t k) {
    const auto level = static_cast<int>(k / 2);
    const bool is_forward = k % 2 == 0;
    stages[is_forward ? level : 2 * num_levels - 1 - level] = planner.PlanStage(
        is_forward ? TaskKind::kForward : TaskKind::kBackward, level, supernodes[level]);
  });
  Plan plan;
  int64_t num_tasks = 0;
  for (const Buffer<Task>& stage : stages) num_tasks += SizeOf(stage);
  plan.tasks.reserve(num_tasks);
  for (int k = 0; k < 2 * num_levels; ++k) {
    if (k == num_levels) plan.num_forward_rounds = static_cast<int>(plan.tasks.size() / kRound);
    plan.tasks.insert(plan.tasks.end(), stages[k].begin(), stages[k].end());
  }
  return plan;
}

}  // namespace occator::internal::dataflow
