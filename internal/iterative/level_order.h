// Orders of the rows for IC(0), in levels of rows that do not depend on each other.

#ifndef OCCATOR_INTERNAL_ITERATIVE_LEVEL_ORDER_H_
#define OCCATOR_INTERNAL_ITERATIVE_LEVEL_ORDER_H_

#include <vector>

#include "internal/device/array.h"
#include "internal/primitives/row_index.h"
#include "occator/preconditioners.h"

namespace occator::internal {

struct LevelOrder {
  int num_levels() const { return static_cast<int>(level_starts.size()) - 1; }

  IncompleteOrdering ordering = IncompleteOrdering::kNatural;
  // On the device: the old row at each place, and the place of each old row.
  Array<int> order;
  Array<int> rank;
  std::vector<int> level_starts;
};

// kNatural also moves rows, but never one past a neighbour, so its factor is that of the given
// order. kAuto is the rule for a GPU. Each row of `lower` ends on the diagonal. Waits for the
// queue.
LevelOrder OrderByLevels(const Queue& queue, const OwnedRowIndex& lower,
                         IncompleteOrdering ordering);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_LEVEL_ORDER_H_
