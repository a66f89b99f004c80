#include "internal/analysis/loose_blocks.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>

#include "internal/analysis/scramble.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

// Appends the blocks that `v` touches, but for its own, and returns how many they are. The
// neighbors ascend, so those in one block are together.
template <typename BlockOf>
int AppendTouched(const Graph& graph, int v, const BlockOf& block_of, std::vector<int>* touched) {
  const int own = block_of(v);
  int count = 0;
  for (const int neighbor : graph.neighbors(v)) {
    const int block = block_of(neighbor);
    if (block == own || (count > 0 && block == touched->back())) continue;
    touched->push_back(block);
    ++count;
  }
  return count;
}

void KeepDistinct(std::vector<int>* values) {
  std::sort(values->begin(), values->end());
  values->erase(std::unique(values->begin(), values->end()), values->end());
}

// Judges by a sample. Ordering the blocks adds about the share of fill that this leaves out.
bool HasBlocksOf(int size, const BlockGraph& blocks) {
  constexpr int kSamples = 200;
  constexpr int kGlance = 8;
  const std::vector<int>& first_row = blocks.first_row;
  const auto block_of = [&](int v) { return first_row[v] / size; };
  double touched_by_rows = 0;
  double touched_by_blocks = 0;
  // Pairs of rows that have an entry, in one block and in two, and the pairs in one block.
  double inner_entries = 0;
  double outer_entries = 0;
  double inner_pairs = 0;
  std::vector<int> touched;
  for (int sample = 1; sample <= kSamples; ++sample) {
    const auto block = static_cast<int>(Scramble(sample) % (first_row.back() / size));
    auto v = static_cast<int>(std::lower_bound(first_row.begin(), first_row.end(), block * size) -
                              first_row.begin());
    touched.clear();
    double rows = 0;
    for (; block_of(v) == block; ++v) {
      const double weight = blocks.graph.weight(v);
      rows += weight;
      touched_by_rows += weight * AppendTouched(blocks.graph, v, block_of, &touched);
      inner_entries += weight * (weight - 1);
      for (const int u : blocks.graph.neighbors(v)) {
        (block_of(u) == block ? inner_entries : outer_entries) += weight * blocks.graph.weight(u);
      }
    }
    inner_pairs += rows * (rows - 1);
    KeepDistinct(&touched);
    touched_by_blocks += rows * static_cast<double>(touched.size());
    if (sample >= kGlance && touched_by_rows < 0.8 * touched_by_blocks) return false;
  }
  // The lines of a narrow grid touch alike too, but are better cut than kept whole. Rows that are
  // not joined at all lose nothing by being ordered alike.
  const bool is_compact = inner_entries == 0 || inner_entries > 0.5 * inner_pairs ||
                          outer_entries > 0.5 * size * touched_by_blocks;
  return is_compact && touched_by_rows > 0.95 * touched_by_blocks;
}

LooseBlocks GroupBy(int size, const BlockGraph& blocks, int num_threads) {
  const Graph& fine = blocks.graph;
  LooseBlocks loose;
  Buffer<int> block_of(fine.size());
  for (int v = 0; v < fine.size(); ++v) {
    const bool is_first = v == 0 || blocks.first_row[v] / size > blocks.first_row[v - 1] / size;
    if (is_first) loose.first_vertex.push_back(v);
    block_of[v] = static_cast<int>(loose.first_vertex.size()) - 1;
  }
  Graph& graph = loose.graph;
  graph.vertices.resize(loose.first_vertex.size());
  loose.first_vertex.push_back(fine.size());
  graph.targets.resize(fine.targets.size());
  std::atomic<int64_t> num_edges = 0;
  const auto connect = [&](int64_t begin, int64_t end, int /*thread*/) {
    const int64_t start = fine.vertices[loose.first_vertex[begin]].first_edge;
    int64_t next = start;
    std::vector<int> touched;
    for (int64_t block = begin; block < end; ++block) {
      const int first = loose.first_vertex[block];
      const int last = loose.first_vertex[block + 1];
      touched.clear();
      for (int v = first; v < last; ++v) {
        AppendTouched(
            fine, v, [&](int u) { return block_of[u]; }, &touched);
      }
      KeepDistinct(&touched);
      std::copy(touched.begin(), touched.end(), graph.targets.begin() + next);
      graph.vertices[block] = {next, static_cast<int>(touched.size()),
                               blocks.first_row[last] - blocks.first_row[first]};
      next += SizeOf(touched);
    }
    num_edges += next - start;
  };
  ParallelRanges(num_threads, graph.size(), DivideUp(VertexGrain(fine), size), connect);
  graph.num_edges = num_edges;
  graph.total_weight = fine.total_weight;
  return loose;
}

}  // namespace

Buffer<int> LooseBlocks::Expand(const Buffer<int>& order) const {
  Buffer<int> expanded(first_vertex.back());
  auto next = expanded.begin();
  for (size_t k = 0; k < order.size(); ++k) {
    const int block = order[k];
    const auto first = next;
    for (int v = first_vertex[block]; v < first_vertex[block + 1]; ++v) *next++ = v;
    // A band that is eliminated from its far end has no fill only if its rows go that way too.
    if (k > 0 && order[k - 1] == block + 1) std::reverse(first, next);
  }
  return expanded;
}

std::optional<LooseBlocks> FindLooseBlocks(const BlockGraph& blocks, int num_threads) {
  constexpr int kLargestBlock = 16;
  // Fewer vertices are ordered in no time.
  constexpr int kFewVertices = 1000;
  const int num_rows = blocks.graph.total_weight;
  if (blocks.graph.size() < kFewVertices) return std::nullopt;
  for (int size = kLargestBlock; size > 1 && num_rows < 0.8 * size * blocks.graph.size(); --size) {
    if (num_rows % size == 0 && HasBlocksOf(size, blocks))
      return GroupBy(size, blocks, num_threads);
  }
  return std::nullopt;
}

}  // namespace occator::internal
