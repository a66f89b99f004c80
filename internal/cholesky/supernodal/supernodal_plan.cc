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

// Sorts the entries by their column of L, with their row of L as their place. Returns where each
// column starts.
std::vector<int> SortEntries(const LowerPattern& pattern, int num_threads, SupernodalPlan& plan) {
  Buffer<int> renamed(plan.num_rows());
  ParallelFor(num_threads, plan.num_rows(), 1 << 16,
              [&](int64_t k) { renamed[plan.order[k]] = static_cast<int>(k); });
  const auto list = [&](int64_t begin, int64_t end, const auto& emit) {
    const std::vector<int>& first = pattern.offsets;
    int64_t j = std::upper_bound(first.begin(), first.end(), begin) - first.begin() - 1;
    for (auto k = static_cast<int>(begin); k < end; ++k) {
      if (k == first[j + 1]) ++j;
      const auto [column, row] = std::minmax(renamed[j], renamed[pattern.rows[k]]);
      emit(column, Entry{k, row});
    }
  };
  auto by_column = CountByKey<int>(plan.num_rows(), pattern.num_entries(), num_threads, list);
  plan.entries.resize(by_column.num_items());
  return by_column.PlaceItems([&](int slot, Entry entry) { plan.entries[slot] = entry; });
}

// What one thread needs to give the entries of a panel their places, and sort them by chunk.
class EntryPlacer {
 public:
  void Place(const Panel& panel, const std::vector<int>& first_of_column, SupernodalPlan& plan) {
    if (positions_.empty()) positions_.resize(plan.num_rows());
    for (int k = 0; k < panel.height; ++k) positions_[panel.row(k)] = k;
    const int* first = &first_of_column[panel.first_column];
    for (int column = 0; column < panel.width; ++column) {
      for (int k = first[column]; k < first[column + 1]; ++k) {
        int& place = plan.entries[k].place;
        place = positions_[place] << Entry::kColumnBits | column;
      }
    }
    plan.first_entry[panel.first_chunk] = first[0];
    if (panel.num_chunks() == 1) return;
    unsorted_.assign(plan.entries.begin() + first[0], plan.entries.begin() + first[panel.width]);
    next_.assign(panel.num_chunks() + 1, 0);
    next_[0] = first[0];
    for (const Entry& entry : unsorted_) ++next_[panel.ChunkOf(entry.position()) + 1];
    std::partial_sum(next_.begin(), next_.end(), next_.begin());
    std::copy_n(next_.begin(), panel.num_chunks(), &plan.first_entry[panel.first_chunk]);
    for (const Entry& entry : unsorted_)
      plan.entries[next_[panel.ChunkOf(entry.position())]++] = entry;
  }

 private:
  // Of each row of L in the front.
  Buffer<int> positions_;
  Buffer<Entry> unsorted_;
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
  first_entry.assign(supernodal::NumberChunks(*this) + 1, pattern.num_entries());
  supernodal::ListUpdates(num_threads, *this);
  const std::vector<int> first_of_column = supernodal::SortEntries(pattern, num_threads, *this);
  std::vector<supernodal::EntryPlacer> placers(num_threads);
  const int64_t grain = 1 + SizeOf(panels) * (1 << 15) / (1 + SizeOf(entries) + work_size);
  ParallelRanges(num_threads, SizeOf(panels), grain, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t p = begin; p < end; ++p) placers[thread].Place(panels[p], first_of_column, *this);
  });
  supernodal::SchedulePanels(num_threads, *this);
}

int64_t SupernodalPlan::bytes() const {
  const auto of = [](const auto& table) { return SizeOf(table) * int64_t{sizeof(table[0])}; };
  return of(panels) + of(wide_fronts) + of(first_update) + of(updates) + of(first_entry) +
         of(entries) + of(schedule.tasks) + of(schedule.top_of_lane);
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
