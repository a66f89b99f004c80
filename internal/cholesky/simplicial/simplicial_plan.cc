#include "internal/cholesky/simplicial/simplicial_plan.h"

#include <algorithm>
#include <numeric>

namespace occator::internal {
namespace {

// Turns counts, each stored one place late, into offsets. Returns the largest count.
int CountsToOffsets(std::vector<int>* counts) {
  const int largest = *std::max_element(counts->begin(), counts->end());
  std::partial_sum(counts->begin(), counts->end(), counts->begin());
  return largest;
}

// Returns the most entries in a row of the triangle.
int PermuteByRows(const LowerPattern& pattern, SimplicialPlan* plan) {
  const int n = plan->num_rows();
  Buffer<int> position(n);
  for (int k = 0; k < n; ++k) position[plan->order[k]] = k;
  const auto for_each_entry = [&](const auto& visit) {
    for (int j = 0; j < n; ++j) {
      for (int entry = pattern.offsets[j]; entry < pattern.offsets[j + 1]; ++entry) {
        const auto [column, row] = std::minmax(position[j], position[pattern.rows[entry]]);
        visit(row, SimplicialPlan::Entry{column, entry});
      }
    }
  };
  std::vector<int>& first = plan->first_entry;
  first.assign(n + 2, 0);
  for_each_entry([&](int row, SimplicialPlan::Entry /*entry*/) { ++first[row + 2]; });
  const int longest = CountsToOffsets(&first);
  plan->entries.resize(pattern.num_entries());
  for_each_entry(
      [&](int row, SimplicialPlan::Entry entry) { plan->entries[first[row + 1]++] = entry; });
  first.pop_back();
  return longest;
}

// Calls visit(row, column) for each entry of L, row by row. The columns of row k are those on the
// paths in the elimination tree from A's entries in that row up to k.
template <typename Visit>
void ForEntriesOfFactor(const SimplicialPlan& plan, const Visit& visit) {
  constexpr int kUnknown = -1;
  Buffer<int> parent(plan.num_rows(), kUnknown);
  Buffer<int> last_row(plan.num_rows());
  for (int k = 0; k < plan.num_rows(); ++k) {
    last_row[k] = k;
    for (int entry = plan.first_entry[k]; entry < plan.first_entry[k + 1]; ++entry) {
      for (int j = plan.entries[entry].column; last_row[j] != k; j = parent[j]) {
        if (parent[j] == kUnknown) parent[j] = k;
        last_row[j] = k;
        visit(k, j);
      }
    }
  }
}

}  // namespace

int64_t SimplicialPlan::Bytes(const LowerPattern& pattern, int64_t nonzeros, bool has_long_sums) {
  // Three offsets, a cursor, and a work vector.
  const int64_t row_bytes = 4 * sizeof(int) + (has_long_sums ? 2 : 1) * sizeof(double);
  const int64_t n = pattern.num_rows();
  return n * row_bytes + pattern.num_entries() * int64_t{sizeof(Entry)} +
         nonzeros * int64_t{sizeof(double)} + (nonzeros - n) * int64_t{2 * sizeof(int)};
}

SimplicialPlan::SimplicialPlan(const LowerPattern& pattern, const std::vector<int>& order,
                               int num_threads)
    : order(order), column_offsets(order.size() + 2), row_offsets(order.size() + 2) {
  // Terms from entries of A can be equal, so that their errors add up. Those from fill seldom are.
  constexpr int kLongRowOfMatrix = 64;
  constexpr int kLongLineOfFactor = 512;
  has_long_sums = PermuteByRows(pattern, this) > kLongRowOfMatrix;
  ForEntriesOfFactor(*this, [&](int row, int column) {
    ++column_offsets[column + 2];
    ++row_offsets[row + 2];
  });
  has_long_sums |= CountsToOffsets(&column_offsets) > kLongLineOfFactor;
  has_long_sums |= CountsToOffsets(&row_offsets) > kLongLineOfFactor;
  rows.resize(column_offsets.back());
  columns.resize(row_offsets.back());
  ForEntriesOfFactor(*this, [&](int row, int column) { rows[column_offsets[column + 1]++] = row; });
  column_offsets.pop_back();
  for (int j = 0; j < num_rows(); ++j) {
    for (int k = column_offsets[j]; k < column_offsets[j + 1]; ++k)
      columns[row_offsets[rows[k] + 1]++] = j;
  }
  row_offsets.pop_back();
  if (num_threads > 1) cut = SubtreeCut::Find(column_offsets, rows);
}

}  // namespace occator::internal
