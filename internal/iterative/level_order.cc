#include "internal/iterative/level_order.h"

#include <algorithm>
#include <utility>

#include "internal/iterative/level_kernels.h"

namespace occator::internal {
namespace {

// Colouring typically doubles the iterations.
constexpr int kIterationsWithColors = 2;
// The rest of an iteration takes a GPU about as long as sweeps over this many levels.
constexpr int kOverheadInLevels = 6;

// A pass over all rows for each level suits a GPU only for the first few. They are often all.
void FindFirstLevels(const Queue& queue, const RowIndex& lower, Array<RowLevels>* rows) {
  Array<RowLevels> next(queue.device(), rows->size());
  for (int level = 0; level < std::min(FindLevel::kNumLevels, lower.num_rows); ++level) {
    ForEach(queue, rows->size(), FindLevel{lower, level, rows->data(), next.data()});
    std::swap(*rows, next);
  }
}

// On the host, for the rows that are not yet known. Returns the numbers of levels and colours.
RowLevels FindOtherLevels(const int* offsets, const int* columns, Span<RowLevels> rows) {
  RowLevels counts = {0, 0};
  std::vector<int> last_refused_by = {-1};
  for (int row = 0; row < rows.size(); ++row) {
    RowLevels own = rows[row];
    if (!own.is_known()) {
      own = {0, 0};
      for (int k = offsets[row], end = offsets[row + 1] - 1; k < end; ++k) {
        const RowLevels neighbour = rows[columns[k]];
        own.natural = std::max(own.natural, neighbour.natural + 1);
        last_refused_by[neighbour.color] = row;
      }
      while (last_refused_by[own.color] == row) ++own.color;
      rows[row] = own;
    }
    if (own.color == counts.color) last_refused_by.resize(++counts.color + 1, -1);
    counts.natural = std::max(counts.natural, own.natural + 1);
  }
  return counts;
}

bool ColorsPay(const RowLevels& counts) {
  return int64_t{counts.natural} + kOverheadInLevels >
         kIterationsWithColors * (int64_t{counts.color} + kOverheadInLevels);
}

}  // namespace

LevelOrder OrderByLevels(const Queue& queue, const OwnedRowIndex& lower,
                         IncompleteOrdering ordering) {
  const int num_rows = lower.num_rows;
  Array<RowLevels> rows(queue.device(), num_rows);
  queue.FillBytes(rows.data(), 0xff, num_rows);
  if (!queue.device().is_host()) FindFirstLevels(queue, lower.view(), &rows);
  Array<RowLevels> on_host = DownloadPinned(queue, rows);
  const RowLevels counts = FindOtherLevels(DownloadPinned(queue, lower.offsets).data(),
                                           DownloadPinned(queue, lower.columns).data(), on_host);
  queue.Copy(rows.data(), on_host.data(), num_rows);
  if (ordering == IncompleteOrdering::kAuto) {
    ordering = ColorsPay(counts) ? IncompleteOrdering::kMulticolor : IncompleteOrdering::kNatural;
  }

  const bool by_color = ordering == IncompleteOrdering::kMulticolor;
  EntryMerger merger(queue, by_color ? counts.color : counts.natural, 1, num_rows);
  ForEach(queue, num_rows, PutLevels{rows.data(), by_color, merger.writer()});
  EntryMap levels = std::move(merger).Merge().map;
  Array<int> rank(queue.device(), num_rows);
  ForEach(queue, num_rows, RankRows{levels.items.data(), rank.data()});
  return {ordering, std::move(levels.items), std::move(rank), levels.first.Download(queue)};
}

}  // namespace occator::internal
