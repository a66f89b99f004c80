#include "internal/iterative/incomplete_factor.h"

#include <algorithm>
#include <utility>

#include "internal/base/error.h"
#include "internal/iterative/block_inverse.h"
#include "internal/iterative/level_order.h"
#include "internal/sparse/matrices/block_structure.h"
#include "internal/sparse/matrices/entry_merger.h"

namespace occator::internal {
namespace {

constexpr double kFirstShift = 1e-3;
constexpr double kShiftGrowth = 2;

}  // namespace

template <typename T>
IncompleteFactor<T>::IncompleteFactor(const Queue& queue, const RowIndex& pattern,
                                      IncompleteCholeskyOptions options)
    : fault_(queue) {
  if (options.block_size == 0) options.block_size = LargestDenseBlockSize(queue, pattern);
  CheckBlockSize(options.block_size, kMaxFoundBlockSize, pattern.num_rows, pattern.num_columns);
  if (options.ordering == IncompleteOrdering::kAuto && queue.device().is_host()) {
    options.ordering = IncompleteOrdering::kNatural;
  }

  Reindexing lower_blocks;
  lower_blocks.keep = Triangle::kLower;
  lower_blocks.block_size = options.block_size;
  const OwnedRowIndex lower = Reindex(queue, pattern, lower_blocks).index;
  LevelOrder levels = OrderByLevels(queue, lower, options.ordering);
  summary_ = {levels.ordering, options.block_size, levels.num_levels()};
  order_ = std::move(levels.order);
  BuildTable(queue, lower.view(), levels.rank.data());
  Schedule(queue, levels.level_starts);
  queue.Synchronize();
}

template <typename T>
void IncompleteFactor<T>::BuildTable(const Queue& queue, const RowIndex& lower, const int* rank) {
  Reindexing permute;
  permute.rank = rank;
  permute.copies = Reindexing::kBoth;
  MergedEntries merged = Reindex(queue, lower, permute);
  index_ = std::move(merged.index);
  rows_ = std::move(merged.map.rows);

  Device& device = queue.device();
  mirror_ = Array<int>(device, rows_.size());
  diagonal_ = Array<int>(device, index_.num_rows);
  values_ = Array<T>(device, rows_.size() * summary_.block_size * summary_.block_size);
  ForEach(queue, rows_.size(),
          FindMirrors{index_.view(), rows_.data(), mirror_.data(), diagonal_.data()});
}

template <typename T>
void IncompleteFactor<T>::Schedule(const Queue& queue, const std::vector<int>& level_starts) {
  const Array<int> offsets = DownloadPinned(queue, index_.offsets);
  for (const int row : level_starts) levels_.push_back({row, offsets.data()[row]});

  const IncompleteSweepPlan plan = PlanIncompleteSweeps(
      level_starts, offsets.data(), DownloadPinned(queue, diagonal_).data(), summary_.block_size);
  chunks_ = Array<SweepChunk>(queue, plan.chunks);
  step_starts_ = Array<int>(queue, plan.step_starts);
  done_at_ = plan.done_at;
  counters_ = Array<SweepCounters>(queue.device(), 1);
  queue.Zero(counters_.data(), 1);
  work_ = Array<T>(queue.device(), int64_t{2} * index_.num_rows * summary_.block_size);
}

template <typename T>
void IncompleteFactor<T>::Factorize(const Queue& queue, const CsrTable<T>& matrix) {
  summary_.shift = 0;
  while (!TryToFactorize(queue, matrix)) {
    // Scaled to a unit diagonal, a positive definite matrix has no entry above 1. A shift by its
    // number of rows makes it diagonally dominant, and then IC(0) cannot break down.
    if (summary_.shift > matrix.index.num_rows) {
      Fail(StatusCode::kNotPositiveDefinite,
           "the matrix is not positive definite: IC(0) breaks down at any shift");
    }
    summary_.shift = std::max(kFirstShift, kShiftGrowth * summary_.shift);
  }
  ForEach(queue, values_.size(), FinishFactor<T>{table()});
  queue.Synchronize();
}

template <typename T>
bool IncompleteFactor<T>::TryToFactorize(const Queue& queue, const CsrTable<T>& matrix) {
  const FactorTable<T> factor = table();
  // A GPU needs the threads. The CPU would repeat a block's search for each of its values.
  const int width = queue.device().is_host() ? factor.area() : 1;
  ForEach(queue, values_.size(), LoadFactor<T>{factor, matrix, 1 + summary_.shift});
  for (int l = 0; l < summary_.num_levels; ++l) {
    const Level& level = levels_[l];
    const Level& next = levels_[l + 1];
    const int64_t num_values = int64_t{next.first_entry - level.first_entry} * factor.area();
    ForEach(queue, num_values / width,
            SubtractEarlierRows<T>{factor, {level.first_entry, width}, fault_.word()});
    InvertBlocks<T>(queue, {factor.values, factor.block_size, factor.diagonal, level.first_row,
                            next.first_row, fault_.word()});
    ForEach(queue, num_values, DivideByPivots<T>{factor, level.first_entry});
  }
  return !fault_.Take(queue);
}

template <typename T>
void IncompleteFactor<T>::Solve(const Queue& queue, const T* x, T* z) {
  if (chunks_.size() == 0) return;
  const IncompleteSweeps<T> sweeps = {table(),
                                      chunks_.data(),
                                      step_starts_.data(),
                                      static_cast<int>(chunks_.size()),
                                      2 * summary_.num_levels,
                                      done_at_,
                                      counters_.data(),
                                      work_.data()};
  Dispatch(queue, [&](const auto& q) { LaunchSweeps(q, sweeps, x, z); });
}

template <typename T>
FactorTable<T> IncompleteFactor<T>::table() {
  return {index_.view(), summary_.block_size, order_.data(), diagonal_.data(),
          rows_.data(),  mirror_.data(),      values_.data()};
}

template class IncompleteFactor<float>;
template class IncompleteFactor<double>;

}  // namespace occator::internal
