#include "internal/cholesky/explicit/factor_pattern.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/base/integers.h"

namespace occator::internal {

// A column of L has the rows of that column of P A Pᵀ, and those of its children in the elimination
// tree.
FactorPattern FindFactorPattern(const LowerPattern& pattern, const std::vector<int>& order,
                                int64_t expected_entries) {
  constexpr int kNone = -1;
  const int n = pattern.num_rows();
  std::vector<int> position(n);
  for (int k = 0; k < n; ++k) position[order[k]] = k;
  std::vector<int> permuted_rows(pattern.num_entries());
  std::vector<int> permuted_columns(pattern.num_entries());
  for (int j = 0; j < n; ++j) {
    for (int entry = pattern.offsets[j]; entry < pattern.offsets[j + 1]; ++entry) {
      permuted_rows[entry] = std::max(position[j], position[pattern.rows[entry]]);
      permuted_columns[entry] = std::min(position[j], position[pattern.rows[entry]]);
    }
  }
  const Grouping entries_of(permuted_columns, n);

  FactorPattern factor;
  factor.offsets.reserve(n + 1);
  factor.rows.reserve(expected_entries);
  std::vector<int> first_child(n, kNone);
  std::vector<int> next_sibling(n, kNone);
  std::vector<int> last_seen_in(n, kNone);
  std::vector<int> rows;
  for (int j = 0; j < n; ++j) {
    const auto add = [&](int row) {
      if (std::exchange(last_seen_in[row], j) != j) rows.push_back(row);
    };
    rows.clear();
    for (int child = first_child[j]; child != kNone; child = next_sibling[child]) {
      const Span<const int> inherited = factor.column(child);
      std::for_each(inherited.begin() + 1, inherited.end(), add);
    }
    for (const int entry : entries_of[j]) add(permuted_rows[entry]);
    // Most columns are those of their only child, and so are sorted already.
    const auto unsorted = std::is_sorted_until(rows.begin(), rows.end());
    std::sort(unsorted, rows.end());
    std::merge(rows.begin(), unsorted, unsorted, rows.end(), std::back_inserter(factor.rows));
    factor.offsets.push_back(SizeOf(factor.rows));
    if (rows.size() > 1) next_sibling[j] = std::exchange(first_child[factor.column(j)[1]], j);
  }
  return factor;
}

}  // namespace occator::internal
