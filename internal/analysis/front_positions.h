// Finds the rows of L in the fronts of a SupernodalTree.

#ifndef OCCATOR_INTERNAL_ANALYSIS_FRONT_POSITIONS_H_
#define OCCATOR_INTERNAL_ANALYSIS_FRONT_POSITIONS_H_

#include <algorithm>
#include <cstdint>

#include "internal/analysis/supernodal_tree.h"

namespace occator::internal {

// Calls visit(i, position of rows[i] in `list`). Both ascend, and the list has all of the rows.
template <typename Visit>
void LocateInList(Span<const int> list, Span<const int> rows, const Visit& visit) {
  const int* next = list.begin();
  for (int64_t i = 0; i < rows.size(); ++i, ++next) {
    if (*next != rows[i]) next = std::lower_bound(next, list.end(), rows[i]);
    visit(i, static_cast<int>(next - list.begin()));
  }
}

// The same for the front of supernode s.
template <typename Visit>
void LocateInFront(const SupernodalTree& tree, int s, Span<const int> rows, const Visit& visit) {
  int64_t pivots = 0;
  for (; pivots < rows.size() && rows[pivots] < tree.first_column[s + 1]; ++pivots) {
    visit(pivots, rows[pivots] - tree.first_column[s]);
  }
  LocateInList(tree.below(s), {rows.data() + pivots, rows.size() - pivots},
               [&](int64_t i, int position) { visit(pivots + i, tree.width(s) + position); });
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_FRONT_POSITIONS_H_
