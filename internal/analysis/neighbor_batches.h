#ifndef OCCATOR_INTERNAL_ANALYSIS_NEIGHBOR_BATCHES_H_
#define OCCATOR_INTERNAL_ANALYSIS_NEIGHBOR_BATCHES_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "internal/analysis/graph.h"
#include "internal/base/integers.h"
#include "occator/views.h"

namespace occator::internal {

// The neighbors of several vertices in one array. Their cache misses then overlap, and a loop over
// them has no end for each vertex to mispredict.
struct NeighborBatch {
  static constexpr int kVertices = 32;
  static constexpr int kTargets = 512;
  // Loops take this many targets at a time, and load before they store: a processor that may not
  // speculate past a store waits for its address.
  static constexpr int kStep = 4;

  // The vertices whose lists end in this batch: where they are among those asked for, and where
  // each list ends. The first may have begun in earlier batches.
  int64_t first;
  int count;
  std::array<Graph::Vertex, kVertices> vertices;
  std::array<int, kVertices> ends;
  // After these, up to a multiple of kStep, the first is repeated.
  int size;
  std::array<int, kTargets + 8> targets;
};

// Calls visit(batch) with the neighbors of `vertices`, in order.
template <typename Visit>
void ForNeighborBatches(const Graph& graph, Span<const int> vertices, const Visit& visit) {
  constexpr int kCopied = 8;
  const int* const all = graph.targets.data();
  const int64_t last_copy = SizeOf(graph.targets) - kCopied;
  NeighborBatch batch;
  int skipped = 0;
  for (batch.first = 0; batch.first < vertices.size(); batch.first += batch.count) {
    const auto loaded = static_cast<int>(
        std::min<int64_t>(NeighborBatch::kVertices, vertices.size() - batch.first));
    for (int k = 0; k < loaded; ++k) batch.vertices[k] = graph.vertices[vertices[batch.first + k]];
    int count = 0;
    int size = 0;
    for (; count < loaded; ++count, skipped = 0) {
      const int64_t first = batch.vertices[count].first_edge + skipped;
      const int left = batch.vertices[count].degree - skipped;
      int* const to = batch.targets.data() + size;
      if (left > NeighborBatch::kTargets - size || first + left > last_copy) {
        const int taken = std::min(left, NeighborBatch::kTargets - size);
        std::copy_n(all + first, taken, to);
        if (taken < left) {
          size += taken;
          skipped += taken;
          break;
        }
      } else {
        std::memcpy(to, all + first, kCopied * sizeof(int));
        for (int k = kCopied; k < left; k += kCopied) {
          std::memcpy(to + k, all + first + k, kCopied * sizeof(int));
        }
      }
      batch.ends[count] = size += left;
    }
    batch.count = count;
    batch.size = size;
    if (size > 0) std::fill_n(batch.targets.begin() + size, NeighborBatch::kStep, batch.targets[0]);
    visit(batch);
  }
}

// A step of a breadth-first search. Appends to queue[0, tail) each neighbor of `vertices` whose
// state is odd, and makes that one less. Returns the new tail; one element after it may be
// overwritten. If there are `tails`, they become the tail after each of the vertices.
template <typename State>
int ReachNeighbors(const Graph& graph, Span<const int> vertices, State* state, int* queue, int tail,
                   int* tails = nullptr) {
  // Along a chain, a batch would cost more than it saves.
  if (vertices.size() <= 2) {
    for (int64_t k = 0; k < vertices.size(); ++k) {
      for (const int target : graph.neighbors(vertices[k])) {
        if ((state[target] & 1) == 0) continue;
        state[target] = static_cast<State>(state[target] - 1);
        queue[tail++] = target;
      }
      if (tails != nullptr) tails[k] = tail;
    }
    return tail;
  }
  ForNeighborBatches(graph, vertices, [&](const NeighborBatch& batch) {
    constexpr int kStep = NeighborBatch::kStep;
    std::array<int, NeighborBatch::kTargets + kStep + 1> after;
    int end = after[0] = tail;
    for (int k = 0; k < batch.size; k += kStep) {
      std::array<int, kStep> target;
      std::array<int, kStep> was;
      std::copy_n(batch.targets.begin() + k, kStep, target.begin());
#pragma GCC unroll 4
      for (int j = 0; j < kStep; ++j) {
        was[j] = state[target[j]];
        state[target[j]] = static_cast<State>(was[j] & ~1);
      }
#pragma GCC unroll 4
      for (int j = 0; j < kStep; ++j) {
        queue[end] = target[j];
        after[k + j + 1] = end += was[j] & 1;
      }
    }
    tail = end;
    if (tails == nullptr) return;
    for (int k = 0; k < batch.count; ++k) tails[batch.first + k] = after[batch.ends[k]];
  });
  return tail;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_NEIGHBOR_BATCHES_H_
