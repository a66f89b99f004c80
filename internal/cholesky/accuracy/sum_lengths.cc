#include "internal/cholesky/accuracy/sum_lengths.h"

#include <algorithm>

namespace occator::internal {

SumLengths CountSumLengths(const LowerPattern& pattern, const SupernodalTree& tree) {
  SumLengths lengths;
  std::vector<int>& rows = lengths.rows;
  // Holds the depth of each row of L first.
  rows.resize(pattern.num_rows());
  for (int s = tree.size() - 1; s >= 0; --s) {
    const int depth = tree.parent[s] == kNoParent ? 0 : rows[tree.first_column[tree.parent[s]]] + 1;
    std::fill_n(rows.begin() + tree.first_column[s], tree.width(s), depth);
    lengths.highest_front = std::max(lengths.highest_front, tree.height(s));
    if (tree.num_below(s) == 0) continue;
    lengths.longest_chain = std::max(lengths.longest_chain, depth - rows[tree.below(s).end()[-1]]);
  }
  for (int j = 0; j < pattern.num_rows(); ++j)
    rows[j] = pattern.offsets[j + 1] - pattern.offsets[j] - 1;
  for (const int row : pattern.rows) ++rows[row];
  if (!rows.empty()) lengths.longest_row = *std::max_element(rows.begin(), rows.end());
  return lengths;
}

}  // namespace occator::internal
