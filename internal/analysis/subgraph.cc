#include "internal/analysis/subgraph.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/analysis/neighbor_batches.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {

Numbering NumberBySide(const Separator& separator, std::array<int, 3>* sizes, int num_threads) {
  constexpr int64_t kGrain = 1 << 14;
  const int64_t size = SizeOf(separator.side);
  const Side* side = separator.side.data();
  std::vector<std::array<int, 3>> first(DivideUp(size, kGrain));
  ParallelRanges(num_threads, size, kGrain, [&](int64_t begin, int64_t end, int /*thread*/) {
    int left = 0;
    int right = 0;
#pragma omp simd reduction(+ : left, right)
    for (int64_t v = begin; v < end; ++v) {
      left += side[v] == kLeft;
      right += side[v] == kRight;
    }
    first[begin / kGrain] = {left, right, static_cast<int>(end - begin) - left - right};
  });
  int total = 0;
  for (const Side s : {kLeft, kRight, kBetween}) {
    const int start = total;
    for (std::array<int, 3>& range : first) total += std::exchange(range[s], total);
    (*sizes)[s] = total - start;
  }
  Numbering numbering = {Buffer<int>(size), Buffer<int>(size)};
  ParallelRanges(num_threads, size, kGrain, [&](int64_t begin, int64_t end, int /*thread*/) {
    auto [left, right, between] = first[begin / kGrain];
    for (auto v = static_cast<int>(begin); v < end; ++v) {
      const int is_right = side[v] & 1;
      const int is_between = side[v] >> 1;
      const int number = left + (-is_right & (right - left)) + (-is_between & (between - left));
      left += 1 - is_right - is_between;
      right += is_right;
      between += is_between;
      numbering.number[v] = number;
      numbering.vertex[number] = v;
    }
  });
  return numbering;
}

Graph Subgraph(const Graph& graph, const Numbering& numbering, int begin, int end,
               int num_threads) {
  const int size = end - begin;
  const int* members = numbering.vertex.data() + begin;
  const int64_t grain = num_threads > 1 ? VertexGrain(graph) : int64_t{size} + 1;
  std::vector<int64_t> first_edge(DivideUp(size, grain) + 1);
  ParallelRanges(num_threads, size, grain, [&](int64_t first, int64_t last, int /*thread*/) {
    int64_t edges = NeighborBatch::kStep;
    for (int64_t k = first; k < last; ++k) edges += graph.degree(members[k]);
    first_edge[first / grain + 1] = edges;
  });
  std::partial_sum(first_edge.begin(), first_edge.end(), first_edge.begin());

  Graph part;
  part.vertices.resize(size);
  part.targets.resize(first_edge.back());
  std::atomic<int64_t> num_edges = 0;
  std::atomic<int> total_weight = 0;
  ParallelRanges(num_threads, size, grain, [&, begin, size](int64_t first, int64_t last, int) {
    constexpr int kStep = NeighborBatch::kStep;
    const int* number = numbering.number.data();
    int64_t next = first_edge[first / grain];
    int64_t start = next;
    int weight = 0;
    ForNeighborBatches(graph, {members + first, last - first}, [&](const NeighborBatch& batch) {
      int* const targets = part.targets.data() + next;
      std::array<int, NeighborBatch::kTargets + kStep + 1> after;
      int kept = after[0] = 0;
      for (int k = 0; k < batch.size; k += kStep) {
        std::array<int, kStep> target;
#pragma GCC unroll 4
        for (int j = 0; j < kStep; ++j) target[j] = number[batch.targets[k + j]] - begin;
#pragma GCC unroll 4
        for (int j = 0; j < kStep; ++j) {
          targets[kept] = target[j];
          after[k + j + 1] = kept += static_cast<unsigned>(target[j]) < static_cast<unsigned>(size);
        }
      }
      Graph::Vertex* const vertices = part.vertices.data() + first + batch.first;
      for (int k = 0; k < batch.count; ++k) {
        const int64_t stop = next + after[batch.ends[k]];
        vertices[k] = {start, static_cast<int>(stop - start), batch.vertices[k].weight};
        weight += batch.vertices[k].weight;
        start = stop;
      }
      next += after[batch.size];
    });
    num_edges += next - first_edge[first / grain];
    total_weight += weight;
  });
  part.num_edges = num_edges;
  part.total_weight = total_weight;
  return part;
}

Hierarchy Restrict(const Hierarchy& hierarchy, const Graph& subgraph, const int* members,
                   int num_threads) {
  constexpr int kWorthCoarsening = 100;
  Hierarchy restricted;
  restricted.reserve(hierarchy.size());
  Buffer<int> coarse_members;
  for (const CoarseGraph& level : hierarchy) {
    const Graph& fine = restricted.empty() ? subgraph : restricted.back().graph;
    if (fine.size() < kWorthCoarsening) break;
    Numbering kept = {Buffer<int>(level.graph.size() + 1), Buffer<int>(level.graph.size(), -1)};
    Buffer<int> coarse_vertex(fine.size());
    std::vector<int> weights(std::min(fine.size(), level.graph.size()));
    int size = 0;
    for (int v = 0; v < fine.size(); ++v) {
      const int old = level.coarse_vertex[members[v]];
      const int is_new = kept.number[old] >> 31;
      const int number = kept.number[old] + (is_new & (size + 1));
      kept.vertex[size] = old;
      size -= is_new;
      coarse_vertex[v] = kept.number[old] = number;
      weights[number] += fine.weight(v);
    }
    Graph coarse = Subgraph(level.graph, kept, 0, size, num_threads);
    for (int v = 0; v < size; ++v) coarse.vertices[v].weight = weights[v];
    coarse.total_weight = fine.total_weight;
    restricted.push_back({std::move(coarse), std::move(coarse_vertex)});
    coarse_members = std::move(kept.vertex);
    members = coarse_members.data();
  }
  return restricted;
}

}  // namespace occator::internal
