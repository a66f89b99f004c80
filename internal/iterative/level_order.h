// Orders of the rows for IC(0), in levels of rows that do not depend on each other.

#ifndef OCCATOR_INTERNAL_ITERATIVE_LEVEL_ORDER_H_
#define OCCATOR_INTERNAL_ITERATIVE_LEVEL_ORDER_H_

#include <vector>

#include "occator/preconditioners.h"

namespace occator::internal {

// The pattern on and below the diagonal, by rows whose columns ascend.
struct LowerRows {
  int num_rows() const { return static_cast<int>(offsets.size()) - 1; }

  std::vector<int> offsets;
  std::vector<int> columns;
};

struct LevelOrder {
  int num_levels() const { return static_cast<int>(level_starts.size()) - 1; }

  IncompleteOrdering ordering = IncompleteOrdering::kNatural;
  // The old row at each place, and the place of each old row.
  std::vector<int> order;
  std::vector<int> rank;
  std::vector<int> level_starts;
};

// kNatural also moves rows, but never one past a neighbour, so its factor is that of the given
// order. kAuto is the rule for a GPU.
LevelOrder OrderByLevels(const LowerRows& pattern, IncompleteOrdering ordering);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_LEVEL_ORDER_H_
