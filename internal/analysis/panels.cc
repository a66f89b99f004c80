#include "internal/analysis/panels.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "internal/base/integers.h"

namespace occator::internal {

SupernodalTree CutIntoPanels(SupernodalTree tree, std::vector<int> first_column) {
  if (first_column.size() == tree.first_column.size()) return tree;
  std::vector<int> first_panel(tree.size() + 1);
  for (int s = 0, panel = 0; s <= tree.size(); ++s) {
    while (first_column[panel] < tree.first_column[s]) ++panel;
    first_panel[s] = panel;
  }
  SupernodalTree result;
  int64_t num_rows_below = 0;
  for (int s = 0; s < tree.size(); ++s) {
    for (int next = first_panel[s] + 1; next <= first_panel[s + 1]; ++next) {
      num_rows_below += tree.first_column[s + 1] - first_column[next] + tree.num_below(s);
    }
  }
  result.rows_below.resize(num_rows_below);
  result.parent.reserve(first_column.size());
  result.first_below.reserve(first_column.size());
  for (int s = 0; s < tree.size(); ++s) {
    const int parent = tree.parent[s] == kNoParent ? kNoParent : first_panel[tree.parent[s]];
    const Span<const int> below = tree.below(s);
    for (int next = first_panel[s] + 1; next <= first_panel[s + 1]; ++next) {
      result.parent.push_back(next < first_panel[s + 1] ? next : parent);
      int* const rows = result.rows_below.data() + result.first_below.back();
      int* const rows_end = rows + (tree.first_column[s + 1] - first_column[next]);
      std::iota(rows, rows_end, first_column[next]);
      result.first_below.push_back(std::copy(below.begin(), below.end(), rows_end) -
                                   result.rows_below.data());
    }
  }
  result.order = std::move(tree.order);
  result.first_column = std::move(first_column);
  return result;
}

SupernodalTree LimitWidth(SupernodalTree tree, int max_width) {
  // Whole tiles of the dense kernels.
  constexpr int kMultiple = 64;
  std::vector<int> first_column;
  for (int s = 0; s < tree.size(); ++s) {
    const int even_width = DivideUp(tree.width(s), DivideUp(tree.width(s), max_width));
    const int width = std::min(max_width, RoundUp(even_width, kMultiple));
    for (int j = 0; j < tree.width(s); j += width) first_column.push_back(tree.first_column[s] + j);
  }
  first_column.push_back(tree.num_rows());
  return CutIntoPanels(std::move(tree), std::move(first_column));
}

}  // namespace occator::internal
