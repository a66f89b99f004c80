#include "internal/cholesky/multifrontal/task_grain.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace occator::internal::multifrontal {
namespace {

int NumContributions(const Task& task) { return task.contributions.end - task.contributions.begin; }

// Reserves a counter and a tile of workspace for a partial sum of that task's tile.
Contribution NewPartialSum(const Task& task, SharePlan& share) {
  const FrontShape& shape = share.fronts[task.front].shape;
  const int rows = shape.is_one_tile() ? shape.height : shape.num_rows(task.block_row);
  const int columns = shape.is_one_tile() ? shape.height : shape.num_rows(task.block_column);
  // It is read like the corner of an update matrix, whose columns get shorter.
  const int stride = rows + columns;
  const Location first =
      std::exchange(share.workspace_size, share.workspace_size + TriangleIndex(stride, 0, columns));
  return {first, stride, share.num_counters++, 1, FirstBits(rows), FirstBits(columns)};
}

}  // namespace

void SplitLongAssemblies(SharePlan& share, std::vector<int64_t>& first_of_rank) {
  // Enough parts to fill a GPU, which also bounds their workspace.
  constexpr int kParts = 1024;
  constexpr int kShortestPart = 64;
  const int length =
      std::max(kShortestPart, (share.contributions.end - share.contributions.begin) / kParts);
  const auto is_long = [&](const Task& task) { return NumContributions(task) > 2 * length; };
  const auto has_long = [&](const Task& task) {
    return is_long(task) || is_long(task.SecondOfPair());
  };
  if (std::none_of(share.tasks.begin(), share.tasks.end(), has_long)) return;

  Buffer<Task> tasks;
  // Returns the contributions that remain for the task itself.
  const auto split = [&](const Task& task) {
    const IndexRange all = task.contributions;
    if (!is_long(task)) return all;
    const int end = -static_cast<int>(share.partial_sums.size());
    int own = end;
    for (int begin = all.begin; begin < all.end; begin = tasks.back().contributions.end) {
      share.partial_sums.push_back(NewPartialSum(task, share));
      --own;
      tasks.push_back({TaskKind::kPartialSum,
                       task.front,
                       task.block_row,
                       task.block_column,
                       {own, own},
                       {begin, begin + std::min(length, all.end - begin)},
                       {},
                       {}});
    }
    return IndexRange{own, end};
  };
  int64_t next = 0;
  for (int64_t& first : first_of_rank) {
    for (; next < first; ++next) {
      Task task = share.tasks[next];
      task.contributions = split(task);
      task.next_contributions = split(task.SecondOfPair());
      tasks.push_back(task);
    }
    first = SizeOf(tasks);
  }
  share.tasks = std::move(tasks);
}

void GroupSmallFronts(SharePlan& share, std::vector<int64_t>& first_of_rank) {
  constexpr int kMany = 128;
  const auto is_small = [&](const Task& task) {
    return task.kind == TaskKind::kWholeFront &&
           IsSmall(share.fronts[task.front].shape, NumContributions(task)) &&
           task.contributions.begin >= 0;
  };
  const int num_ranks = static_cast<int>(first_of_rank.size()) - 1;
  std::vector<bool> is_grouped(num_ranks);
  int64_t num_drawn = 0;
  int64_t num_members = 0;
  for (int rank = 0; rank < num_ranks; ++rank) {
    const Task* first = share.tasks.data() + first_of_rank[rank];
    const int64_t count = first_of_rank[rank + 1] - first_of_rank[rank];
    is_grouped[rank] = count >= kMany && std::all_of(first, first + count, is_small);
    num_drawn += is_grouped[rank] ? DivideUp(count, kSmallFrontsInTask) : count;
    num_members += is_grouped[rank] ? count : 0;
  }
  if (num_members == 0 || num_drawn + num_members > INT_MAX) return;

  Buffer<Task> tasks(num_drawn + num_members);
  int drawn = 0;
  auto member = static_cast<int>(num_drawn);
  for (int rank = 0; rank < num_ranks; ++rank) {
    const Task* first = share.tasks.data() + first_of_rank[rank];
    const auto count = static_cast<int>(first_of_rank[rank + 1] - first_of_rank[rank]);
    first_of_rank[rank] = drawn;
    int& next = is_grouped[rank] ? member : drawn;
    std::copy_n(first, count, tasks.data() + next);
    for (int k = 0; k < count && is_grouped[rank]; k += kSmallFrontsInTask) {
      const IndexRange members = {next + k, next + std::min(k + kSmallFrontsInTask, count)};
      tasks[drawn++] = {TaskKind::kSmallFronts, 0, 0, 0, members, {}, {}, {}};
    }
    next += count;
  }
  first_of_rank.back() = drawn;
  share.tasks = std::move(tasks);
}

}  // namespace occator::internal::multifrontal
