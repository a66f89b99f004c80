#include "internal/iterative/level_order.h"

#include <algorithm>
#include <numeric>

namespace occator::internal {
namespace {

// Colouring typically doubles or triples the iterations, and each of them also has a product and
// the work on vectors. So it pays only if it removes most of the levels.
constexpr int kLevelsPerColor = 4;

struct Levels {
  std::vector<int> of_row;
  int count = 0;
};

Levels DependencyLevels(const LowerRows& pattern) {
  Levels levels = {std::vector<int>(pattern.num_rows())};
  for (int row = 0; row < pattern.num_rows(); ++row) {
    int level = 0;
    for (int k = pattern.offsets[row]; k < pattern.offsets[row + 1]; ++k) {
      if (pattern.columns[k] < row) level = std::max(level, levels.of_row[pattern.columns[k]] + 1);
    }
    levels.of_row[row] = level;
    levels.count = std::max(levels.count, level + 1);
  }
  return levels;
}

// Each row takes the first colour that no earlier neighbour has.
Levels GreedyColors(const LowerRows& pattern) {
  Levels colors = {std::vector<int>(pattern.num_rows())};
  std::vector<int> last_refused_by;
  for (int row = 0; row < pattern.num_rows(); ++row) {
    for (int k = pattern.offsets[row]; k < pattern.offsets[row + 1]; ++k) {
      if (pattern.columns[k] < row) last_refused_by[colors.of_row[pattern.columns[k]]] = row;
    }
    int color = 0;
    while (color < colors.count && last_refused_by[color] == row) ++color;
    if (color == colors.count) last_refused_by.resize(++colors.count, -1);
    colors.of_row[row] = color;
  }
  return colors;
}

LevelOrder SortByLevel(const Levels& levels, IncompleteOrdering ordering) {
  const auto num_rows = static_cast<int>(levels.of_row.size());
  LevelOrder sorted = {ordering, std::vector<int>(num_rows), std::vector<int>(num_rows),
                       std::vector<int>(levels.count + 1)};
  for (const int level : levels.of_row) ++sorted.level_starts[level + 1];
  std::partial_sum(sorted.level_starts.begin(), sorted.level_starts.end(),
                   sorted.level_starts.begin());
  std::vector<int> next = sorted.level_starts;
  for (int row = 0; row < num_rows; ++row) {
    sorted.rank[row] = next[levels.of_row[row]]++;
    sorted.order[sorted.rank[row]] = row;
  }
  return sorted;
}

}  // namespace

LevelOrder OrderByLevels(const LowerRows& pattern, IncompleteOrdering ordering) {
  if (ordering == IncompleteOrdering::kMulticolor) {
    return SortByLevel(GreedyColors(pattern), ordering);
  }
  const Levels natural = DependencyLevels(pattern);
  if (ordering == IncompleteOrdering::kAuto) {
    const Levels colors = GreedyColors(pattern);
    if (natural.count / kLevelsPerColor > colors.count) {
      return SortByLevel(colors, IncompleteOrdering::kMulticolor);
    }
  }
  return SortByLevel(natural, IncompleteOrdering::kNatural);
}

}  // namespace occator::internal
