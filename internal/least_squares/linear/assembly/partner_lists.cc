#include "internal/least_squares/linear/assembly/partner_lists.h"

#include <algorithm>
#include <utility>

#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace {

// What an entry adds to the list of its row or its group.
struct ListedEntry {
  int list;
  int entry;
  // The entries before it in that list that are in the same column.
  int rank;
  Partner cell;
};

// describe(column, entry, emit) emits ListedEntries. The layout's entries are in the order of their
// columns, and a stable sort keeps that. Returns the lists, and their cells to edit.
template <typename Describe>
std::pair<PartnerLists, Span<Partner>> SortIntoLists(const JacobianLayout& layout, int num_lists,
                                                     Arena& arena, const Describe& describe) {
  const int num_entries = layout.f.num_cells;
  const auto produce = [&](int64_t begin, int64_t end, const auto& emit) {
    const int* starts = layout.column_entries;
    auto column =
        static_cast<int>(std::upper_bound(starts, starts + layout.num_kept, begin) - starts - 1);
    for (auto entry = static_cast<int>(begin); entry < end; ++entry) {
      while (starts[column + 1] <= entry) ++column;
      describe(column, entry, [&](const ListedEntry& listed) { emit(listed.list, listed); });
    }
  };
  auto sort = CountByKey<int>(num_lists, num_entries, arena.queue().num_threads(), produce);
  const Span<Partner> cells = {arena.Allocate<Partner>(sort.num_items()), sort.num_items()};
  auto* ranges = arena.AllocateZeros<PartnerLists::Range>(num_entries);
  // A range first ends at the number of the next list, so one that stays 0 is empty.
  const std::vector<int> starts = sort.PlaceItems([&](int place, const ListedEntry& listed) {
    cells[place] = listed.cell;
    ranges[listed.entry] = {place - listed.rank, listed.list + 1};
  });
  constexpr int64_t kGrain = 1 << 14;
  ParallelFor(arena.queue().num_threads(), num_entries, kGrain,
              [&](int64_t entry) { ranges[entry].end = starts[ranges[entry].end]; });
  return {{cells.data(), ranges}, cells};
}

}  // namespace

PartnerLists ListRowPartners(const JacobianLayout& layout, Arena& arena) {
  if (layout.longest_row < 2) return {};
  const auto describe = [&](int column, int entry, const auto& emit) {
    const ProductTerm& term = layout.entries[entry];
    emit({term.left, entry, 0, {column, term.right, 0, term.depth}});
  };
  return SortIntoLists(layout, layout.num_residuals, arena, describe).first;
}

PartnerLists ListGroupPartners(const JacobianLayout& layout, Arena& arena, CoupledCells& coupled) {
  if (layout.num_groups == 0) return {};
  const auto describe = [&](int column, int first, const auto& emit) {
    const int index = layout.entry_groups[first];
    if (index < 0) return;
    const JacobianLayout::Group* group = layout.groups + index;
    const int width = group[1].first_unknown - group->first_unknown;
    int end = first;
    int depth = 0;
    do {
      depth += layout.entries[end].depth;
    } while (depth <= width && layout.entry_groups[++end] == JacobianLayout::kSameGroup);
    if (depth > width) return emit({index, first, 0, {column, first, Partner::kCellOfW, width}});
    for (int entry = first; entry < end; ++entry) {
      const ProductTerm& term = layout.entries[entry];
      const int e = group->first_value + (term.left - group->first_residual) * width;
      emit({index, entry, entry - first, {column, term.right, e, term.depth}});
    }
  };
  const auto [lists, cells] = SortIntoLists(layout, layout.num_groups, arena, describe);
  for (Partner& cell : cells) {
    if (cell.e != Partner::kCellOfW) continue;
    coupled.entries.push_back(std::exchange(cell.values, coupled.num_values));
    coupled.cells.push_back({cell.values, cell.column});
    coupled.num_values += cell.depth * layout.width(cell.column);
  }
  return lists;
}

}  // namespace occator::internal
