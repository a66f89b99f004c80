#include "internal/analysis/block_graph.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace {

constexpr int64_t kBlockGrain = 1 << 14;

// Calls visit(column) for the columns whose first entry is in [begin, end).
template <typename Visit>
void ForEachColumn(const LowerPattern& pattern, int64_t begin, int64_t end, const Visit& visit) {
  const std::vector<int>& offsets = pattern.offsets;
  auto column = std::lower_bound(offsets.begin(), offsets.end(), begin) - offsets.begin();
  for (; offsets[column] < end; ++column) visit(static_cast<int>(column));
}

// For each column, whether it is the one before it without that one's diagonal.
Buffer<char> FindRepeatedColumns(const LowerPattern& pattern, int num_threads) {
  Buffer<char> repeats(pattern.num_rows());
  ParallelRanges(
      num_threads, pattern.num_entries(), kBlockGrain, [&](int64_t begin, int64_t end, int) {
        ForEachColumn(pattern, begin, end, [&](int column) {
          const int* rows = pattern.rows.data();
          const int* at = &pattern.offsets[column];
          repeats[column] =
              column > 0 && std::equal(rows + at[-1] + 1, rows + at[0], rows + at[0], rows + at[1]);
        });
      });
  return repeats;
}

// Two rows are alike if the second column repeats the first, and no column has one without the
// other.
std::vector<int> FindBlocks(const LowerPattern& pattern, const Buffer<char>& repeats,
                            int num_threads) {
  std::vector<std::atomic<bool>> differs(pattern.num_rows());
  const auto cut_before = [&](int row) {
    if (row == pattern.num_rows() || !repeats[row]) return;
    if (!differs[row].load(std::memory_order_relaxed)) differs[row] = true;
  };
  ParallelRanges(num_threads, pattern.num_entries(), kBlockGrain,
                 [&](int64_t begin, int64_t end, int) {
                   ForEachColumn(pattern, begin, end, [&](int column) {
                     if (repeats[column]) return;
                     const int last = pattern.offsets[column + 1] - 1;
                     for (int k = pattern.offsets[column]; k < last; ++k) {
                       if (pattern.rows[k] + 1 == pattern.rows[k + 1]) continue;
                       cut_before(pattern.rows[k] + 1);
                       cut_before(pattern.rows[k + 1]);
                     }
                     cut_before(pattern.rows[last] + 1);
                   });
                 });
  std::vector<int> first_row;
  ReserveHugePages(pattern.num_rows() + 1, &first_row);
  for (int row = 0; row < pattern.num_rows(); ++row) {
    if (!repeats[row] || differs[row]) first_row.push_back(row);
  }
  first_row.push_back(pattern.num_rows());
  return first_row;
}

Graph ConnectBlocks(const LowerPattern& pattern, const Buffer<char>& repeats,
                    const std::vector<int>& first_row, int num_threads) {
  const auto num_blocks = static_cast<int>(SizeOf(first_row) - 1);
  Buffer<int> block_of(pattern.num_rows());
  ParallelFor(num_threads, num_blocks, kBlockGrain, [&](int64_t block) {
    std::fill_n(&block_of[first_row[block]], first_row[block + 1] - first_row[block], block);
  });
  const auto produce = [&](int64_t begin, int64_t end, const auto& emit) {
    std::vector<int> later;
    ForEachColumn(pattern, begin, end, [&](int first) {
      const int block = block_of[first];
      if (first != first_row[block]) return;
      const int* rows = pattern.rows.data();
      if (num_blocks == pattern.num_rows()) {
        for (int k = pattern.offsets[first] + 1; k < pattern.offsets[first + 1]; ++k) {
          emit(first, rows[k]);
          emit(rows[k], first);
        }
        return;
      }
      later.assign(1, block);
      for (int column = first; column < first_row[block + 1]; ++column) {
        if (column > first && repeats[column]) continue;
        const int64_t known = SizeOf(later);
        for (int k = pattern.offsets[column]; k < pattern.offsets[column + 1]; ++k) {
          if (block_of[rows[k]] != later.back()) later.push_back(block_of[rows[k]]);
        }
        if (column == first) continue;
        std::inplace_merge(later.begin(), later.begin() + known, later.end());
        later.erase(std::unique(later.begin(), later.end()), later.end());
      }
      for (int64_t k = 1; k < SizeOf(later); ++k) {
        emit(block, later[k]);
        emit(later[k], block);
      }
    });
  };
  // A pattern has fewer than 2^31 entries, and each is two edges at most.
  auto sort = CountByKey<uint32_t>(num_blocks, pattern.num_entries(), num_threads, produce);
  Graph graph;
  graph.total_weight = pattern.num_rows();
  graph.num_edges = sort.num_items();
  graph.targets.resize(graph.num_edges);
  const std::vector<uint32_t> offsets = sort.PlaceItems(
      [targets = graph.targets.data()](uint32_t edge, int target) { targets[edge] = target; });
  graph.vertices.resize(num_blocks);
  ParallelFor(num_threads, num_blocks, kBlockGrain, [&](int64_t v) {
    graph.vertices[v] = {offsets[v], static_cast<int>(offsets[v + 1] - offsets[v]),
                         first_row[v + 1] - first_row[v]};
  });
  return graph;
}

}  // namespace

BlockGraph MakeBlockGraph(const LowerPattern& pattern, Span<const int> block_sizes,
                          int num_threads) {
  const Buffer<char> repeats = FindRepeatedColumns(pattern, num_threads);
  BlockGraph blocks;
  if (block_sizes.empty()) {
    blocks.first_row = FindBlocks(pattern, repeats, num_threads);
  } else {
    blocks.first_row.resize(block_sizes.size() + 1);
    std::partial_sum(block_sizes.begin(), block_sizes.end(), blocks.first_row.begin() + 1);
  }
  blocks.graph = ConnectBlocks(pattern, repeats, blocks.first_row, num_threads);
  return blocks;
}

}  // namespace occator::internal
