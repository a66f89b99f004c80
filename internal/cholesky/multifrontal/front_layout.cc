#include "internal/cholesky/multifrontal/front_layout.h"

#include "internal/analysis/panels.h"

namespace occator::internal::multifrontal {
namespace {

// A front of one tile is cheaper to assemble anew than to share.
bool IsLaterPanel(const SupernodalTree& tree, int s) {
  return s < tree.size() && tree.height(s) > kTile && ContinuesFront(tree, s);
}

// The end of the panels from `first` on that FrontShape can describe, within `most_columns`.
int EndOfEvenPanels(const FactorLayout& layout, int first, int most_columns) {
  const SupernodalTree& tree = layout.tree;
  const int width = tree.width(first);
  int s = first + 1;
  while (IsLaterPanel(tree, s) && layout.owner[s] == layout.owner[first] &&
         tree.width(s - 1) == width && tree.width(s) <= width &&
         tree.first_column[s + 1] - tree.first_column[first] <= most_columns &&
         layout.stride[s] == layout.stride[s - 1] - width &&
         layout.offset[s] == layout.offset[s - 1] + int64_t{layout.stride[s - 1]} * width) {
    ++s;
  }
  return s;
}

int EndOfJoinedPanels(const FactorLayout& layout, int first) {
  if (layout.tree.width(first) % kTile != 0) return first + 1;
  // What later panels of the front read may have to be copied to their share.
  constexpr int kWidestCopy = 2048;
  const SupernodalTree& tree = layout.tree;
  const int end = EndOfEvenPanels(layout, first, tree.num_rows());
  const bool is_whole = !IsLaterPanel(tree, first) && !IsLaterPanel(tree, end);
  return is_whole ? end : EndOfEvenPanels(layout, first, kWidestCopy);
}

}  // namespace

FrontLayout JoinPanels(const FactorLayout& layout, const std::vector<int>& workers) {
  const SupernodalTree& tree = layout.tree;
  std::vector<int> joined_of(tree.size());
  int count = 0;
  for (int s = 0; s < tree.size(); ++count) {
    const int end = workers[s] == layout.owner[s] ? EndOfJoinedPanels(layout, s) : s + 1;
    while (s < end) joined_of[s++] = count;
  }
  FrontLayout joined = {
      {tree.order, std::vector<int>(count), std::vector<int>(count + 1, tree.num_rows()),
       std::vector<Span<const int>>(count), std::vector<int>(count)},
      std::vector<int>(count),
      std::vector<int64_t>(count),
      std::vector<int>(count),
      std::vector<bool>(count),
      layout.num_shares()};
  for (int s = 0; s < tree.size(); ++s) {
    const int to = joined_of[s];
    joined.tree.parent[to] = tree.parent[s] == kNoParent ? kNoParent : joined_of[tree.parent[s]];
    joined.tree.rows_below[to] = tree.below(s);
    if (s > 0 && joined_of[s - 1] == to) continue;
    joined.tree.first_column[to] = tree.first_column[s];
    joined.tree.panel_blocks[to] = DivideUp(tree.width(s), kTile);
    joined.owner[to] = workers[s];
    joined.offset[to] = layout.offset[s];
    joined.stride[to] = layout.stride[s];
    joined.is_downloaded[to] = workers[s] != layout.owner[s];
  }
  return joined;
}

}  // namespace occator::internal::multifrontal
