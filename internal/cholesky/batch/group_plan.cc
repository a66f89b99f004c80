#include "internal/cholesky/batch/group_plan.h"

#include <algorithm>
#include <utility>

#include "internal/analysis/ordering_cost.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

struct NarrowPanel {
  int num_tiles() const { return 1 + DivideUp(num_below, kPanelWidth); }
  // The position of the row below[index].
  int RowAt(int index) const { return position + (width + index) * width; }

  int first_column;
  int width;
  // Ascending.
  const int* below;
  int num_below;
  int position;
  // For its first tile, the index among all tiles.
  int first_tile;
};

// The rows of panel `source` that are columns of a later panel, `target`.
struct PanelOverlap {
  int source;
  int target;
  // They are below[begin] to below[end - 1] of the source.
  int begin;
  int end;
  // A bit for each of them among the target's columns.
  uint16_t columns;
};

class GroupPlanner {
 public:
  GroupPlanner(const SupernodalTree& tree, int num_workers, GroupPlan* plan)
      : num_workers_(num_workers), plan_(*plan) {
    CutPanels(tree);
    FindOverlaps();
  }

  void PlaceEntries(const LowerPattern& pattern, const std::vector<int>& order) {
    const int n = pattern.num_rows();
    plan_.rows.assign(n, {});
    for (int k = 0; k < n; ++k) plan_.rows[order[k]].row = k;
    plan_.positions.resize(pattern.num_entries());
    for (int j = 0; j < n; ++j) {
      for (int entry = pattern.offsets[j]; entry < pattern.offsets[j + 1]; ++entry) {
        const int i = pattern.rows[entry];
        const auto [column, row] = std::minmax(plan_.rows[i].row, plan_.rows[j].row);
        plan_.positions[entry] = Place(row, column);
        ++plan_.rows[j].length;
        if (i != j) ++plan_.rows[i].length;
      }
      plan_.rows[j].diagonal = plan_.positions[pattern.offsets[j]];
    }
  }

  // Left-looking: each tile subtracts the products of the earlier panels that have its columns.
  void PlanFactorization() {
    StepScheduler scheduler(StepScheduler::kOfTiles, TermsPerTask(num_tile_products_),
                            &plan_.factor_size);
    std::vector<int> ready(panels_.size());
    std::vector<int> index_of_row(panel_of_.size());
    std::vector<std::vector<TimedTerm>> sums;
    for (size_t p = 0; p < panels_.size(); ++p) {
      const NarrowPanel& panel = panels_[p];
      for (int k = 0; k < panel.num_below; ++k) index_of_row[panel.below[k]] = k;
      if (sums.size() < panel.num_tiles()) sums.resize(panel.num_tiles());
      for (const PanelOverlap& overlap : by_target_[p]) {
        ListProducts(overlap, ready[overlap.source], index_of_row, &sums);
      }
      int diagonal_ready = 0;
      for (int tile = 0; tile < panel.num_tiles(); ++tile) {
        const int tile_ready = scheduler.Add(TaskOfTile(panel, tile), diagonal_ready, &sums[tile]);
        if (tile == 0) diagonal_ready = tile_ready;
        ready[p] = std::max(ready[p], tile_ready);
        sums[tile].clear();
      }
    }
    plan_.factorization = std::move(scheduler).Finish(num_workers_ > 1);
  }

  StepSchedule PlanSweep(bool is_forward) {
    StepScheduler scheduler(StepScheduler::kOfVectors, TermsPerTask(num_overlaps_),
                            &plan_.vector_size);
    std::vector<int> ready(panels_.size());
    std::vector<TimedTerm> sum;
    for (size_t k = 0; k < panels_.size(); ++k) {
      const size_t p = is_forward ? k : panels_.size() - 1 - k;
      sum.clear();
      for (const PanelOverlap& overlap : is_forward ? by_target_[p] : by_source_[p]) {
        const NarrowPanel& source = panels_[overlap.source];
        const int other = is_forward ? overlap.source : overlap.target;
        sum.push_back({ready[other],
                       {source.RowAt(overlap.begin), panels_[other].first_column, overlap.columns,
                        0, source.width}});
      }
      GroupTask task = {};
      task.target = panels_[p].first_column;
      task.diagonal = panels_[p].position;
      task.filled = kAllTileRows;
      task.height = 1;
      task.width = panels_[p].width;
      task.end = static_cast<unsigned>(TaskEnd::kTriangularSolve);
      ready[p] = scheduler.Add(task, 0, &sum);
    }
    return std::move(scheduler).Finish(num_workers_ > 1);
  }

 private:
  void CutPanels(const SupernodalTree& tree) {
    // The panels point into it.
    fronts_.reserve(tree.num_rows() + tree.rows_below.size());
    int num_tiles = 0;
    for (int s = 0; s < tree.size(); ++s) {
      const int* front = fronts_.data() + fronts_.size();
      for (int k = 0; k < tree.width(s); ++k) fronts_.push_back(tree.first_column[s] + k);
      fronts_.insert(fronts_.end(), tree.below(s).begin(), tree.below(s).end());
      for (int first = 0; first < tree.width(s); first += kPanelWidth) {
        const int width = std::min(kPanelWidth, tree.width(s) - first);
        const int height = tree.height(s) - first;
        panel_of_.insert(panel_of_.end(), width, static_cast<int>(panels_.size()));
        panels_.push_back({front[first], width, front + first + width, height - width,
                           static_cast<int>(plan_.factor_size), num_tiles});
        num_tiles += panels_.back().num_tiles();
        plan_.factor_size += int64_t{height} * width;
      }
      plan_.factorization_flops += FactorizationFlops(tree.width(s), tree.num_below(s));
      plan_.solve_flops += 2.0 * tree.width(s) * (tree.height(s) + tree.num_below(s) + 1.0);
    }
    filled_.assign(num_tiles, 0);
    plan_.vector_size = tree.num_rows();
  }

  void FindOverlaps() {
    by_source_.resize(panels_.size());
    by_target_.resize(panels_.size());
    std::vector<int> levels(panels_.size(), 1);
    for (int s = 0; s < SizeOf(panels_); ++s) {
      const NarrowPanel& source = panels_[s];
      for (int k = 0; k < source.num_below;) {
        PanelOverlap overlap = {s, panel_of_[source.below[k]], k, k, 0};
        for (; k < source.num_below && panel_of_[source.below[k]] == overlap.target; ++k) {
          overlap.columns |= 1U << (source.below[k] - panels_[overlap.target].first_column);
        }
        overlap.end = k;
        by_source_[s].push_back(overlap);
        by_target_[overlap.target].push_back(overlap);
        levels[overlap.target] = std::max(levels[overlap.target], levels[s] + 1);
      }
      const int64_t count = SizeOf(by_source_[s]);
      num_overlaps_ += count;
      num_tile_products_ += count * (count + 1) / 2;
      num_levels_ = std::max(num_levels_, levels[s]);
    }
  }

  // A step takes as long as its longest task, while each task reads and writes its target once
  // more. So tasks are short unless the steps have much work for every thread.
  int TermsPerTask(int64_t num_terms) const {
    constexpr int kForOneWorker = 16;
    if (num_workers_ == 1) return kForOneWorker;
    return static_cast<int>(
        std::clamp<int64_t>(num_terms / (int64_t{num_levels_} * num_workers_), 2, 8));
  }

  // The position of an entry of A, which its tile then holds.
  int Place(int row, int column) {
    const NarrowPanel& panel = panels_[panel_of_[column]];
    const int j = column - panel.first_column;
    int i = row - panel.first_column;
    int index = i - panel.width;
    int tile = 0;
    if (index >= 0) {
      index = static_cast<int>(std::lower_bound(panel.below, panel.below + panel.num_below, row) -
                               panel.below);
      tile = 1 + index / kPanelWidth;
      i = index % kPanelWidth;
    }
    filled_[panel.first_tile + tile] |= 1U << (kPanelWidth * i + j);
    return panel.RowAt(index) + j;
  }

  // Adds what the overlap's source contributes to the sums of its target's tiles.
  void ListProducts(const PanelOverlap& overlap, int ready, const std::vector<int>& index_of_row,
                    std::vector<std::vector<TimedTerm>>* sums) const {
    const NarrowPanel& source = panels_[overlap.source];
    const int right = source.RowAt(overlap.begin);
    GroupTerm term = {right, right, overlap.columns, overlap.columns, source.width};
    sums->front().push_back({ready, term});
    const auto index = [&](int k) { return index_of_row[source.below[k]]; };
    for (int k = overlap.end; k < source.num_below;) {
      const int tile = index(k) / kPanelWidth;
      term.left = source.RowAt(k);
      term.left_rows = 0;
      for (; k < source.num_below && index(k) / kPanelWidth == tile; ++k) {
        term.left_rows |= 1U << (index(k) % kPanelWidth);
      }
      (*sums)[1 + tile].push_back({ready, term});
    }
  }

  GroupTask TaskOfTile(const NarrowPanel& panel, int tile) const {
    const int first_row = (tile - 1) * kPanelWidth;
    GroupTask task = {};
    task.target = tile == 0 ? panel.position : panel.RowAt(first_row);
    task.diagonal = panel.position;
    task.filled = filled_[panel.first_tile + tile];
    task.height = tile == 0 ? panel.width : std::min(kPanelWidth, panel.num_below - first_row);
    task.width = panel.width;
    task.end = static_cast<unsigned>(tile == 0 ? TaskEnd::kFactorize : TaskEnd::kTriangularSolve);
    return task;
  }

  int num_workers_;
  GroupPlan& plan_;
  std::vector<int> fronts_;
  std::vector<NarrowPanel> panels_;
  // For each column.
  std::vector<int> panel_of_;
  // For each tile, GroupTask::filled.
  std::vector<uint16_t> filled_;
  std::vector<std::vector<PanelOverlap>> by_source_;
  std::vector<std::vector<PanelOverlap>> by_target_;
  int64_t num_overlaps_ = 0;
  // An estimate.
  int64_t num_tile_products_ = 0;
  int num_levels_ = 1;
};

}  // namespace

GroupPlan::GroupPlan(const LowerPattern& pattern, const SupernodalTree& tree, int num_workers) {
  GroupPlanner planner(tree, num_workers, this);
  planner.PlaceEntries(pattern, tree.order);
  planner.PlanFactorization();
  forward = planner.PlanSweep(/*is_forward=*/true);
  backward = planner.PlanSweep(/*is_forward=*/false);
}

int64_t GroupPlan::bytes() const {
  return factorization.bytes() + forward.bytes() + backward.bytes() +
         SizeOf(rows) * int64_t{sizeof(GroupRow)} + SizeOf(positions) * int64_t{sizeof(int)};
}

}  // namespace occator::internal
