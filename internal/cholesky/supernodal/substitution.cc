#include "internal/cholesky/supernodal/substitution.h"

#include <algorithm>
#include <array>

#include "internal/analysis/supernodal_tree.h"
#include "internal/base/simd.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal::supernodal {
namespace {

// Several right-hand sides lie side by side in groups of this many, which fill a vector.
constexpr int kGroup = 4;
using Four = Simd<double, kGroup>;

// In entries. The CPU's own prefetching stops at each page.
constexpr int kPrefetchDistance = 1024;

// NOLINTBEGIN(*-c-arrays): std::array drops the attributes of a vector.

// The products of a block with one right-hand side. Vectors run along its rows.
struct OneColumn {
  using Row = double;
  // The parts of one column's sum.
  using Partial = Four::Vector;
  static constexpr int kColumns = 1;

  // sums = block y, for its first `count` columns.
  static void Multiply(const double* block, int count, const Row* y, Row* sums) {
    // Even and odd columns have sums of their own, which hides the latency of an addition.
    Four::Vector upper[2] = {};
    Four::Vector lower[2] = {};
    const auto add = [&](int parity, int k) {
      __builtin_prefetch(block + k * kBlockRows + kPrefetchDistance);
      upper[parity] += Four::At(block + k * kBlockRows) * y[k];
      lower[parity] += Four::At(block + k * kBlockRows + kGroup) * y[k];
    };
    if (count % 2 != 0) add(1, 0);
    for (int k = count % 2; k < count; k += 2) {
      add(0, k);
      add(1, k + 1);
    }
    Four::At(sums) = upper[0] + upper[1];
    Four::At(sums + kGroup) = lower[0] + lower[1];
  }

  // sums += blockᵀ x.
  static void MultiplyTransposed(const double* block, int count, const Row* x, Partial* sums) {
    const Four::Vector upper = {x[0], x[1], x[2], x[3]};
    const Four::Vector lower = {x[4], x[5], x[6], x[7]};
    for (int k = count - 1; k >= 0; --k) {
      const double* entries = block + k * kBlockRows;
      __builtin_prefetch(entries - kPrefetchDistance);
      sums[k] = sums[k] + Four::At(entries) * upper + Four::At(entries + kGroup) * lower;
    }
  }

  static void Total(const Partial& parts, Row& total) {
    total = (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
};

// The same for a group. Vectors run along the right-hand sides.
struct GroupOfColumns {
  using Row = Four::Vector;
  using Partial = Row;
  static constexpr int kColumns = kGroup;

  static void Multiply(const double* block, int count, const Row* y, Row* sums) {
    Row rows[kBlockRows] = {};
    for (int k = 0; k < count; ++k, block += kBlockRows) {
      __builtin_prefetch(block + kPrefetchDistance);
#pragma GCC unroll 8
      for (int i = 0; i < kBlockRows; ++i) rows[i] += y[k] * block[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < kBlockRows; ++i) sums[i] = rows[i];
  }

  static void MultiplyTransposed(const double* block, int count, const Row* x, Partial* sums) {
    for (int k = count - 1; k >= 0; --k) {
      const double* entries = block + k * kBlockRows;
      __builtin_prefetch(entries - kPrefetchDistance);
      Row sum = x[0] * entries[0];
#pragma GCC unroll 8
      for (int i = 1; i < kBlockRows; ++i) sum += x[i] * entries[i];
      sums[k] += sum;
    }
  }

  static void Total(const Partial& parts, Row& total) { total = parts; }
};

// Where the panels' parts of the work vector start, after a row for each of L.
int64_t PaddedRows(const SupernodalPlan& plan) {
  return RoundUp(int64_t{plan.num_rows()}, kBlockRows);
}

// One chunk's step of either sweep, for one right-hand side or a group.
template <typename Products>
class ChunkSweep {
 public:
  ChunkSweep(const SupernodalPlan& plan, const Turn& turn, const double* values, int panel,
             int chunk, double* work)
      : plan_(plan),
        turn_(turn),
        index_(panel),
        panel_(plan.panels[panel]),
        chunk_(chunk),
        values_(values + panel_.values),
        y_(reinterpret_cast<Row*>(work)),
        below_y_(y_ + PaddedRows(plan)),
        pivots_(y_ + panel_.first_column) {}

  void Forward() {
    chunk_ == 0 ? CollectUpdates() : turn_.Await(panel_, 0, 1);
    const int width = panel_.width;
    int row = panel_.chunk_begin(chunk_);
    const double* block = values_ + panel_.BlockOffset(row);
    for (; row < width;
         block += std::min(row + kBlockRows, width) * kBlockRows, row += kBlockRows) {
      Row sums[kBlockRows];
      Products::Multiply(block, row, pivots_, sums);
      const double* diagonal = block + row * kBlockRows;
#pragma GCC unroll 8
      for (int j = 0; j < kBlockRows; ++j) {
        if (row + j == width) {
#pragma GCC unroll 8
          for (int i = j; i < kBlockRows; ++i) own_work(panel_)[i] = sums[i];
          break;
        }
        const Row known = (pivots_[row + j] - sums[j]) * diagonal[j * kBlockRows + j];
        pivots_[row + j] = known;
#pragma GCC unroll 8
        for (int i = j + 1; i < kBlockRows; ++i) sums[i] += known * diagonal[j * kBlockRows + i];
      }
    }
    for (; row < panel_.chunk_end(chunk_); row += kBlockRows, block += width * kBlockRows) {
      Products::Multiply(block, width, pivots_,
                         own_work(panel_) + (row - panel_.first_full_block()));
    }
  }

  // The chunks below the first leave their sums for it in the panel's part of the work vector.
  void Backward() {
    const int width = panel_.width;
    const int begin = panel_.chunk_begin(chunk_);
    if (chunk_ > 0) {
      Await(plan_.PanelOf(panel_.row(begin)));
    } else if (panel_.parent != kNoParent) {
      Await(panel_.parent);
    }
    typename Products::Partial sums[kMaxWidth];
    for (int j = 0; j < width; ++j) sums[j] = typename Products::Partial{};
    Row x[kBlockRows];
    int row = (panel_.chunk_end(chunk_) - 1) & -kBlockRows;
    for (; row >= std::max(begin, width); row -= kBlockRows) {
      GatherBelow(row, x);
      Products::MultiplyTransposed(values_ + panel_.BlockOffset(row), width, x, sums);
    }
    if (chunk_ > 0) {
      Row* totals = own_work(panel_) + panel_.BackwardWork(chunk_);
      for (int j = 0; j < width; ++j) Products::Total(sums[j], totals[j]);
      return;
    }

    for (int chunk = panel_.num_chunks() - 1; chunk > 0; --chunk) {
      turn_.Await(panel_, panel_.chunk_begin(chunk), panel_.chunk_end(chunk));
      const Row* totals = own_work(panel_) + panel_.BackwardWork(chunk);
      for (int j = 0; j < width; ++j) pivots_[j] -= totals[j];
    }
    GatherBelow(row, x);
    for (; row >= 0; row -= kBlockRows) {
      const double* block = values_ + panel_.BlockOffset(row);
      const double* diagonal = block + row * kBlockRows;
#pragma GCC unroll 8
      for (int j = kBlockRows - 1; j >= 0; --j) {
        if (row + j >= width) continue;
        __builtin_prefetch(diagonal + j * kBlockRows - kPrefetchDistance);
        Row rest;
        Products::Total(sums[row + j], rest);
        rest = pivots_[row + j] - rest;
#pragma GCC unroll 8
        for (int i = kBlockRows - 1; i > j; --i) rest -= x[i] * diagonal[j * kBlockRows + i];
        pivots_[row + j] = x[j] = rest * diagonal[j * kBlockRows + j];
      }
      Products::MultiplyTransposed(block, row, x, sums);
    }
  }

 private:
  using Row = typename Products::Row;
  static constexpr int kColumns = Products::kColumns;

  Row* own_work(const Panel& panel) const { return below_y_ + panel.work; }
  void Await(int panel) const { turn_.Await(plan_.panels[panel], 0, 1); }

  // The x of a block's rows that are below the pivots, and zeros for its others.
  void GatherBelow(int row, Row* x) const {
    const unsigned num_below = panel_.height - panel_.width;
#pragma GCC unroll 8
    for (int i = 0; i < kBlockRows; ++i) {
      const unsigned k = row + i - panel_.width;
      x[i] = k < num_below ? y_[panel_.below[k]] : Row{};
    }
  }

  void CollectUpdates() {
    // A hub's row can have a million terms, so long sums are compensated.
    constexpr int kShortSum = 32;
    if (plan_.updates_of(index_).size() <= kShortSum)
      return ForEachTerm([&](int j, const Row& term) { pivots_[j] -= term; });
    std::array<double, size_t{kMaxWidth}* kColumns> lost = {};
    auto* sums = reinterpret_cast<double*>(pivots_);
    ForEachTerm([&](int j, const Row& term) {
      for (int c = 0; c < kColumns; ++c) {
        lost[j * kColumns + c] +=
            TwoSum(&sums[j * kColumns + c], -reinterpret_cast<const double*>(&term)[c]);
      }
    });
    for (int k = 0; k < panel_.width * kColumns; ++k) sums[k] += lost[k];
  }

  // Calls visit(pivot, term) for what the earlier panels subtract from the pivots.
  template <typename Visit>
  void ForEachTerm(const Visit& visit) const {
    for (const Update& update : plan_.updates_of(index_)) {
      const Panel& from = plan_.panels[update.panel];
      turn_.Await(from, update.begin, update.end);
      const int* rows = from.below + (update.begin - from.width);
      const Row* terms = own_work(from) + (update.begin - from.first_full_block());
      for (int k = 0; k < update.end - update.begin; ++k)
        visit(rows[k] - panel_.first_column, terms[k]);
    }
  }

  const SupernodalPlan& plan_;
  const Turn& turn_;
  int index_;
  const Panel panel_;
  int chunk_;
  const double* values_;
  Row* y_;
  Row* below_y_;
  Row* pivots_;
};

// NOLINTEND(*-c-arrays)

// One task's step of either sweep.
template <typename Products>
class TaskSweep {
 public:
  TaskSweep(const Substitution& solve, Turn& turn) : solve_(solve), turn_(turn) {}

  void Run() {
    const bool is_forward = turn_.is_upwards();
    if (is_forward || !solve_.forward) Load();
    if (const PanelSchedule::Task& task = turn_.task(); task.chunk != PanelSchedule::kAllChunks) {
      const Panel& panel = solve_.plan.panels[task.first_panel];
      const double* values = solve_.values + panel.values;
      turn_.PrefetchWhileWaiting(
          values + panel.BlockOffset(panel.chunk_begin(task.chunk)),
          values + panel.BlockOffset(RoundUp(panel.chunk_end(task.chunk), kBlockRows)));
    }
    // A chunk stays in the cache from one group to the next.
    turn_.ForEachChunk(solve_.plan.panels, [&](int panel, int chunk) {
      for (int64_t first = 0; first < solve_.b.num_columns; first += kColumns) {
        ChunkSweep<Products> sweep(solve_.plan, turn_, solve_.values, panel, chunk, group(first));
        is_forward ? sweep.Forward() : sweep.Backward();
      }
    });
    // The lines of x are shared with other threads, and can be slow to come.
    turn_.Publish();
    if (!is_forward || !solve_.backward) Store();
  }

 private:
  static constexpr int kColumns = Products::kColumns;

  double* group(int64_t first_column) const {
    return solve_.work + first_column * Substitution::WorkSize(solve_.plan, 1);
  }

  // Calls visit(entry of the work vector, the caller's row, the caller's column) for the pivots.
  template <typename Visit>
  void ForEachPivot(const Visit& visit) const {
    const PanelSchedule::Task& task = turn_.task();
    if (task.chunk > 0 || task.first_panel == task.end_panel) return;
    const int64_t begin = solve_.plan.panels[task.first_panel].first_column;
    const Panel& last = solve_.plan.panels[task.end_panel - 1];
    const int64_t end = last.first_column + last.width;
    const int* order = solve_.forward && solve_.backward ? solve_.plan.order.data() : nullptr;
    for (int64_t first = 0; first < solve_.b.num_columns; first += kColumns) {
      double* entries = group(first);
      for (int64_t k = begin; k < end; ++k) {
        const int64_t row = order != nullptr ? order[k] : k;
        for (int c = 0; c < kColumns; ++c) visit(entries[k * kColumns + c], row, first + c);
      }
    }
  }
  void Load() const {
    ForEachPivot([b = solve_.b](double& entry, int64_t row, int64_t column) {
      entry = kColumns == 1 || column < b.num_columns ? At(b, row, column) : 0;
    });
  }
  void Store() const {
    ForEachPivot([x = solve_.x](double entry, int64_t row, int64_t column) {
      if (kColumns == 1 || column < x.num_columns) At(x, row, column) = entry;
    });
  }

  const Substitution& solve_;
  Turn& turn_;
};

template <typename Products>
void RunSweeps(const Substitution& solve) {
  const Progress::Work work = [&solve](Turn& turn) {
    RunWithWideVectors([&] { TaskSweep<Products>(solve, turn).Run(); });
  };
  if (solve.uses_threads) return solve.progress.Sweep(solve.forward, solve.backward, work);
  solve.progress.SweepAlone(solve.forward, solve.backward, work);
}

}  // namespace

int64_t Substitution::WorkSize(const SupernodalPlan& plan, int64_t num_columns) {
  return (PaddedRows(plan) + plan.work_size) *
         (num_columns == 1 ? 1 : RoundUp(num_columns, kGroup));
}

int64_t Substitution::NumGroups(int64_t num_columns) { return DivideUp(num_columns, kGroup); }

void Substitution::Run() const {
  b.num_columns == 1 ? RunSweeps<OneColumn>(*this) : RunSweeps<GroupOfColumns>(*this);
}

void SubstituteChunk(const SupernodalPlan& plan, const Turn& turn, const double* values, int panel,
                     int chunk, double* work) {
  RunWithWideVectors([&] {
    ChunkSweep<OneColumn> sweep(plan, turn, values, panel, chunk, work);
    turn.is_upwards() ? sweep.Forward() : sweep.Backward();
  });
}

}  // namespace occator::internal::supernodal
