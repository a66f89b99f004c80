#include "internal/iterative/level_order.h"

#include <algorithm>
#include <numeric>

namespace occator::internal {
namespace {

// Colouring typically doubles the iterations.
constexpr int kIterationsWithColors = 2;
// The rest of an iteration takes a GPU about as long as sweeps over this many levels.
constexpr int kOverheadInLevels = 6;

// A row's level in either ordering. Side by side, a neighbour's two cost one cache miss.
struct RowLevels {
  int natural;
  int color;
};

// A row takes the level after its earlier neighbours', and the first colour that none of them has.
// Returns the numbers of both.
RowLevels FindLevels(const int* offsets, const int* columns, Span<RowLevels> rows) {
  RowLevels counts = {0, 0};
  std::vector<int> last_refused_by = {-1};
  for (int row = 0; row < rows.size(); ++row) {
    RowLevels own = {0, 0};
    for (int k = offsets[row], end = offsets[row + 1] - 1; k < end; ++k) {
      const RowLevels neighbour = rows[columns[k]];
      own.natural = std::max(own.natural, neighbour.natural + 1);
      last_refused_by[neighbour.color] = row;
    }
    while (last_refused_by[own.color] == row) ++own.color;
    if (own.color == counts.color) last_refused_by.resize(++counts.color + 1, -1);
    counts.natural = std::max(counts.natural, own.natural + 1);
    rows[row] = own;
  }
  return counts;
}

bool ColorsPay(const RowLevels& counts) {
  return int64_t{counts.natural} + kOverheadInLevels >
         kIterationsWithColors * (int64_t{counts.color} + kOverheadInLevels);
}

}  // namespace

Array<int> DownloadPinned(const Queue& queue, const Array<int>& array) {
  Array<int> copy = Array<int>::Pinned(queue.device(), array.size());
  queue.Copy(copy.data(), array.data(), array.size());
  queue.Synchronize();
  return copy;
}

LevelOrder OrderByLevels(const Queue& queue, const OwnedRowIndex& lower,
                         IncompleteOrdering ordering) {
  Array<RowLevels> levels = Array<RowLevels>::Pinned(queue.device(), lower.num_rows);
  const Span<RowLevels> rows = levels;
  const RowLevels counts = FindLevels(DownloadPinned(queue, lower.offsets).data(),
                                      DownloadPinned(queue, lower.columns).data(), rows);
  if (ordering == IncompleteOrdering::kAuto) {
    ordering = ColorsPay(counts) ? IncompleteOrdering::kMulticolor : IncompleteOrdering::kNatural;
  }
  const auto level =
      ordering == IncompleteOrdering::kMulticolor ? &RowLevels::color : &RowLevels::natural;

  std::vector<int> starts(counts.*level + 1);
  for (const RowLevels& row : rows) ++starts[row.*level + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> next = starts;
  Array<int> order = Array<int>::Pinned(queue.device(), rows.size());
  Array<int> rank = Array<int>::Pinned(queue.device(), rows.size());
  for (int row = 0; row < rows.size(); ++row) {
    const int place = next[rows[row].*level]++;
    rank.data()[row] = place;
    order.data()[place] = row;
  }
  LevelOrder sorted = {ordering, Array<int>(queue, order), Array<int>(queue, rank), starts};
  queue.Synchronize();
  return sorted;
}

}  // namespace occator::internal
