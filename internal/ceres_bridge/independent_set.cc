#include "internal/ceres_bridge/independent_set.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "internal/analysis/grouping.h"
#include "internal/base/parallel.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace {

// Which columns share a row.
class ColumnGraph {
 public:
  ColumnGraph(const RowPattern& pattern, int num_threads)
      : pattern_(pattern), rows_(pattern.cell_columns.size()) {
    const auto produce = [&](int64_t begin, int64_t end, const auto& emit) {
      for (int64_t row = begin; row < end; ++row) {
        for (const int column : pattern.ColumnsOf(row)) emit(column, static_cast<int>(row));
      }
    };
    column_rows_ = CountByKey<int>(pattern.num_columns(), pattern.num_rows(), num_threads, produce)
                       .PlaceItems([&](int position, int row) { rows_[position] = row; });
  }

  // Visits the column itself too, and each neighbour once for every row that they share.
  template <typename Visit>
  void ForEachNeighbour(int64_t column, const Visit& visit) const {
    for (int i = column_rows_[column]; i < column_rows_[column + 1]; ++i) {
      for (const int neighbour : pattern_.ColumnsOf(rows_[i])) visit(neighbour);
    }
  }

  std::vector<int> Degrees(int num_threads) const {
    constexpr int64_t kCellsWorthThreads = 1 << 14;
    const int num_columns = pattern_.num_columns();
    std::vector<int> degrees(num_columns);
    std::vector<std::vector<int>> last_seen(num_threads);
    // The columns with most rows tend to be adjacent, so a range has a fixed number of cells.
    const int64_t grain = std::max(kCellsWorthThreads, SizeOf(rows_) / (16 * num_threads));
    ParallelRanges(num_threads, SizeOf(rows_), grain, [&](int64_t begin, int64_t end, int thread) {
      std::vector<int>& seen_by = last_seen[thread];
      seen_by.resize(num_columns, -1);
      const auto first = std::lower_bound(column_rows_.begin(), column_rows_.end(), begin);
      for (auto column = static_cast<int>(first - column_rows_.begin()); column_rows_[column] < end;
           ++column) {
        int degree = 0;
        ForEachNeighbour(column, [&](int neighbour) {
          degree += std::exchange(seen_by[neighbour], column) != column ? 1 : 0;
        });
        degrees[column] = degree;
      }
    });
    return degrees;
  }

 private:
  const RowPattern& pattern_;
  std::vector<int> column_rows_;
  Buffer<int> rows_;
};

}  // namespace

std::vector<char> FindIndependentColumns(const RowPattern& pattern, int num_threads) {
  const int num_columns = pattern.num_columns();
  if (SizeOf(pattern.cell_columns) == pattern.num_rows()) return std::vector<char>(num_columns, 1);
  const ColumnGraph graph(pattern, num_threads);
  const std::vector<int> degrees = graph.Degrees(num_threads);
  const int most = *std::max_element(degrees.begin(), degrees.end());
  const Grouping by_degree(degrees, most + 1);

  std::vector<char> chosen(num_columns);
  std::vector<char> excluded(num_columns);
  for (int degree = 0; degree <= most; ++degree) {
    for (const int column : by_degree[degree]) {
      if (excluded[column]) continue;
      chosen[column] = 1;
      graph.ForEachNeighbour(column, [flags = excluded.data()](int other) { flags[other] = 1; });
    }
  }
  return chosen;
}

bool AreIndependent(const RowPattern& pattern, const std::vector<char>& columns, int num_threads) {
  constexpr int64_t kGrain = 1 << 14;
  std::atomic<bool> independent = true;
  ParallelFor(num_threads, pattern.num_rows(), kGrain, [&](int64_t row) {
    int count = 0;
    for (const int column : pattern.ColumnsOf(row)) count += columns[column];
    if (count > 1) independent = false;
  });
  return independent;
}

}  // namespace occator::internal
