#include "internal/cholesky/accuracy/sum_lengths.h"

#include <algorithm>

#include "internal/base/buffer.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

void CountRowLengths(const LowerPattern& pattern, int num_threads, std::vector<int>& lengths) {
  constexpr int kGrain = 1 << 16;
  // Each part has a count for every row, and together these stay in proportion to the pattern.
  const int64_t size = pattern.num_entries();
  const int64_t num_parts =
      std::clamp<int64_t>(size / std::max(pattern.num_rows(), kGrain), 1, num_threads);
  std::vector<Buffer<int>> parts(num_parts);
  ParallelFor(num_threads, num_parts, 1, [&](int64_t part) {
    parts[part].assign(pattern.num_rows(), 0);
    int* const counts = parts[part].data();
    const int64_t end = size * (part + 1) / num_parts;
    for (int64_t k = size * part / num_parts; k < end; ++k) ++counts[pattern.rows[k]];
  });
  ParallelFor(num_threads, pattern.num_rows(), kGrain, [&](int64_t row) {
    lengths[row] = pattern.offsets[row + 1] - pattern.offsets[row] - 1;
    for (const Buffer<int>& counts : parts) lengths[row] += counts[row];
  });
}

// The panels that a wide supernode is cut into are one front.
bool IsPanelBeforeAnother(const SupernodalTree& tree, int s) {
  constexpr int kWide = 256;
  return tree.width(s) >= kWide && tree.parent[s] == s + 1 &&
         tree.num_below(s) == tree.height(s + 1);
}

}  // namespace

SumLengths CountSumLengths(const LowerPattern& pattern, const SupernodalTree& tree,
                           int num_threads) {
  SumLengths lengths;
  std::vector<int>& rows = lengths.rows;
  // Holds the depth of each row of L first.
  rows.resize(pattern.num_rows());
  for (int s = tree.size() - 1; s >= 0; --s) {
    const int depth = tree.parent[s] == kNoParent ? 0
                                                  : rows[tree.first_column[tree.parent[s]]] +
                                                        (IsPanelBeforeAnother(tree, s) ? 0 : 1);
    std::fill_n(rows.begin() + tree.first_column[s], tree.width(s), depth);
    lengths.highest_front = std::max(lengths.highest_front, tree.height(s));
    if (tree.num_below(s) == 0) continue;
    lengths.longest_chain = std::max(lengths.longest_chain, depth - rows[tree.below(s).end()[-1]]);
  }
  CountRowLengths(pattern, num_threads, rows);
  if (!rows.empty()) lengths.longest_row = *std::max_element(rows.begin(), rows.end());
  return lengths;
}

}  // namespace occator::internal
