#ifndef OCCATOR_INTERNAL_ANALYSIS_SEPARATOR_H_
#define OCCATOR_INTERNAL_ANALYSIS_SEPARATOR_H_

#include <array>
#include <cstdint>
#include <vector>

#include "internal/analysis/graph.h"
#include "internal/base/buffer.h"

namespace occator::internal {

// Not a character type, whose stores the compiler must assume can change anything.
enum Side : uint8_t { kLeft, kRight, kBetween };

// The weight on each Side.
using SideWeights = std::array<int, 3>;

// Small for a light separator between sides of equal weight. Infinite if a side is empty.
double SeparatorCost(const SideWeights& weights);

// Vertices without which no edge joins the left side of a graph to the right.
struct Separator {
  double cost() const { return SeparatorCost(weights); }

  Buffer<Side> side;
  SideWeights weights = {};
  // Those whose side is kBetween.
  std::vector<int> vertices;
};

// The best of the fronts of a breadth-first search from `sources`, which may repeat. `*last`
// becomes the last vertex that it reaches: one that is far from them.
Separator GrowSeparator(const Graph& graph, Span<const int> sources, int* last);

// Lowers the cost by moving vertices to one side and their neighbors on the other in between.
void RefineSeparator(const Graph& graph, Separator* separator);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SEPARATOR_H_
