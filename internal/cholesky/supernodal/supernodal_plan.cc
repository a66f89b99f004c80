#include "internal/cholesky/supernodal/supernodal_plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "internal/base/parallel.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace supernodal {
namespace {

// Calls visit(panel) for the panels of a supernode, which have about equal widths, with their
// columns and height.
template <typename Visit>
void ForPanelsOf(const SupernodalTree& tree, int s, const Visit& visit) {
  const int width = tree.width(s);
  const int step =
      width <= kMaxWidth ? width : RoundUp(DivideUp(width, DivideUp(width, kMaxWidth)), kBlockRows);
  for (int done = 0; done < width; done += step) {
    Panel panel = {};
    panel.first_column = tree.first_column[s] + done;
    panel.width = std::min(step, width - done);
    panel.height = tree.height(s) - done;
    visit(panel);
  }
}

void ListPanels(const SupernodalTree& tree, SupernodalPlan& plan) {
  int64_t wide_rows = 0;
  int64_t num_panels = 0;
  for (int s = 0; s < tree.size(); ++s) {
    if (tree.width(s) > kMaxWidth) wide_rows += tree.height(s);
    num_panels += DivideUp(tree.width(s), kMaxWidth);
  }
  plan.wide_fronts.resize(wide_rows);
  plan.panels.reserve(num_panels);
  int* front = plan.wide_fronts.data();
  std::vector<int> first_panel(tree.size() + 1, 0);
  for (int s = 0; s < tree.size(); ++s) {
    const int* end = tree.below(s).end();
    if (tree.width(s) > kMaxWidth) {
      std::iota(front, front + tree.width(s), tree.first_column[s]);
      end = front = std::copy(tree.below(s).begin(), end, front + tree.width(s));
    }
    ForPanelsOf(tree, s, [&](Panel panel) {
      panel.values = plan.num_values;
      panel.below = end - (panel.height - panel.width);
      panel.parent = static_cast<int>(plan.panels.size()) + 1;
      plan.panels.push_back(panel);
      plan.num_values += panel.num_values();
    });
    first_panel[s + 1] = static_cast<int>(plan.panels.size());
  }
  for (int s = 0; s < tree.size(); ++s) {
    plan.panels[first_panel[s + 1] - 1].parent =
        tree.parent[s] == kNoParent ? kNoParent : first_panel[tree.parent[s]];
  }
}

// Returns their number.
int NumberChunks(SupernodalPlan& plan) {
  CutIntoChunks(plan.panels);
  int num_chunks = 0;
  for (Panel& panel : plan.panels) {
    panel.work = std::exchange(plan.work_size, plan.work_size + panel.work_size());
    panel.first_chunk = std::exchange(num_chunks, num_chunks + panel.num_chunks());
    const int rows = std::max(panel.chunk_end(0), panel.chunk_end(1) - panel.chunk_end(0));
    plan.largest_sums = std::max(plan.largest_sums, ChunkSums{rows, panel.width}.size());
  }
  return num_chunks;
}

void ListUpdates(int num_threads, SupernodalPlan& plan) {
  const std::vector<Panel>& panels = plan.panels;
  const auto size = static_cast<int>(panels.size());
  Buffer<int> panel_of(plan.num_rows());
  for (int p = 0; p < size; ++p) std::fill_n(&panel_of[panels[p].first_column], panels[p].width, p);
  // A panel that waits for an update has then little left to do.
  const std::vector<int> order = OrderOfFinishing(panels);

  // The input is measured so that the sort can tell how many threads it is worth.
  constexpr int64_t kStepsForAPanel = 8;
  const auto list = [&](int64_t begin, int64_t end, const auto& emit) {
    const auto last = static_cast<int>(DivideUp(end, kStepsForAPanel));
    for (auto k = static_cast<int>(DivideUp(begin, kStepsForAPanel)); k < last; ++k) {
      const int p = order[k];
      const Panel& panel = panels[p];
      for (int position = panel.width; position < panel.height;) {
        const int first = position;
        const int target = panel_of[panel.row(first)];
        const int end_column = panels[target].first_column + panels[target].width;
        while (position < panel.height && panel.row(position) < end_column) ++position;
        emit(target, Update{p, first, position});
      }
    }
  };
  auto by_target = CountByKey<int64_t>(size, size * kStepsForAPanel, num_threads, list);
  plan.updates.resize(by_target.num_items());
  plan.first_update =
      by_target.PlaceItems([&](int64_t slot, Update update) { plan.updates[slot] = update; });
}

// Beside the plan's runs, while they are by their first column of L.
struct SortedRuns {
  std::vector<int> first_of_column;
  Buffer<EntryRun::Shape> shapes;
};

SortedRuns SortRuns(const LowerPattern& pattern, int num_threads, SupernodalPlan& plan) {
  Buffer<int> renamed(plan.num_rows());
  ParallelFor(num_threads, plan.num_rows(), 1 << 16,
              [&](int64_t k) { renamed[plan.order[k]] = static_cast<int>(k); });
  std::vector<bool> starts_panel(plan.num_rows());
  for (const Panel& panel : plan.panels) starts_panel[panel.first_column] = true;
  const auto list = [&](int64_t begin, int64_t end, const auto& emit) {
    const std::vector<int>& first = pattern.offsets;
    const int* const rows = pattern.rows.data();
    for (auto j = std::lower_bound(first.begin(), first.end(), begin) - first.begin();
         first[j] < end; ++j) {
      const int own = renamed[j];
      for (int k = first[j], length = 0; k < first[j + 1]; k += length) {
        const int other = renamed[rows[k]];
        const bool is_along_row = other < own;
        const int most = std::min(EntryRun::kMaxLength, first[j + 1] - k);
        length = 1;
        while (length < most && renamed[rows[k + length]] == other + length &&
               !(is_along_row && starts_panel[other + length]))
          ++length;
        emit(std::min(own, other), k, std::max(own, other),
             EntryRun::Shape{static_cast<uint8_t>(length), is_along_row});
      }
    }
  };
  auto by_column = CountByKey<int>(plan.num_rows(), pattern.num_entries(), num_threads, list);
  SortedRuns sorted;
  plan.runs.resize(by_column.num_items());
  sorted.shapes.resize(by_column.num_items());
  sorted.first_of_column =
      by_column.PlaceItems([runs = plan.runs.data(), shapes = sorted.shapes.data()](
                               int slot, int source, int row, EntryRun::Shape shape) {
        runs[slot] = {source, {row}};
        shapes[slot] = shape;
      });
  return sorted;
}

// What one thread needs to give the runs of a panel their places, and sort them by chunk.
class RunPlacer {
 public:
  void Place(const Panel& panel, const SortedRuns& sorted, SupernodalPlan& plan) {
    if (positions_.empty()) positions_.resize(plan.num_rows());
    for (int k = 0; k < panel.height; ++k) positions_[panel.row(k)] = k;
    const int* first = &sorted.first_of_column[panel.first_column];
    const int num_chunks = panel.num_chunks();
    keys_.clear();
    for (int column = 0; column < panel.width; ++column) {
      for (int k = first[column]; k < first[column + 1]; ++k) {
        const int position = positions_[plan.runs[k].row_of_factor];
        const int chunk = panel.ChunkOf(position);
        const int begin = panel.chunk_begin(chunk);
        const EntryRun::Place place = {static_cast<uint8_t>(position - begin),
                                       static_cast<uint8_t>(column), sorted.shapes[k]};
        plan.runs[k].place = place;
        if (num_chunks > 1)
          keys_.push_back(2 * chunk + (begin + place.end_row() > panel.chunk_end(chunk)));
      }
    }
    plan.first_run[panel.first_chunk] = first[0];
    if (num_chunks == 1) return;
    unsorted_.assign(plan.runs.begin() + first[0], plan.runs.begin() + first[panel.width]);
    next_.assign(2 * num_chunks + 1, 0);
    next_[0] = first[0];
    for (const int key : keys_) ++next_[key + 1];
    std::partial_sum(next_.begin(), next_.end(), next_.begin());
    for (int chunk = 1; chunk < num_chunks; ++chunk)
      plan.first_run[panel.first_chunk + chunk] = next_[2 * chunk];
    for (size_t k = 0; k < keys_.size(); ++k) plan.runs[next_[keys_[k]]++] = unsorted_[k];
  }

 private:
  // Of each row of L in the front.
  Buffer<int> positions_;
  Buffer<EntryRun> unsorted_;
  std::vector<int> keys_;
  std::vector<int> next_;
};

}  // namespace
}  // namespace supernodal

int64_t SupernodalPlan::CountValues(const SupernodalTree& tree) {
  int64_t count = 0;
  for (int s = 0; s < tree.size(); ++s) {
    supernodal::ForPanelsOf(tree, s, [&](const auto& panel) { count += panel.num_values(); });
  }
  return count;
}

SupernodalPlan::SupernodalPlan(const LowerPattern& pattern, const SupernodalTree& tree,
                               int num_threads)
    : order(tree.order) {
  supernodal::ListPanels(tree, *this);
  const int num_chunks = supernodal::NumberChunks(*this);
  supernodal::ListUpdates(num_threads, *this);
  const supernodal::SortedRuns sorted = supernodal::SortRuns(pattern, num_threads, *this);
  first_run.assign(num_chunks + 1, sorted.first_of_column.back());
  std::vector<supernodal::RunPlacer> placers(num_threads);
  const int64_t grain = 1 + SizeOf(panels) * (1 << 15) / (1 + SizeOf(runs) + work_size);
  ParallelRanges(num_threads, SizeOf(panels), grain, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t p = begin; p < end; ++p) placers[thread].Place(panels[p], sorted, *this);
  });
  supernodal::SchedulePanels(num_threads, *this);
}

int64_t SupernodalPlan::bytes() const {
  const auto of = [](const auto& table) { return SizeOf(table) * int64_t{sizeof(table[0])}; };
  return of(panels) + of(wide_fronts) + of(first_update) + of(updates) + of(first_run) + of(runs) +
         of(schedule.tasks) + of(schedule.top_of_lane);
}

int SupernodalPlan::CountLevels() const {
  std::vector<int> depths(panels.size());
  int deepest = 0;
  for (int64_t p = SizeOf(panels) - 1; p >= 0; --p) {
    depths[p] = 1 + (panels[p].parent == kNoParent ? 0 : depths[panels[p].parent]);
    deepest = std::max(deepest, depths[p]);
  }
  return deepest;
}

int SupernodalPlan::PanelOf(int column) const {
  const auto after = std::partition_point(panels.begin(), panels.end(), [=](const auto& panel) {
    return panel.first_column <= column;
  });
  return static_cast<int>(after - panels.begin()) - 1;
}

}  // namespace occator::internal
