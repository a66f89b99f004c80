#ifndef OCCATOR_INTERNAL_ANALYSIS_AMALGAMATION_H_
#define OCCATOR_INTERNAL_ANALYSIS_AMALGAMATION_H_

#include "internal/analysis/supernodal_tree.h"

namespace occator::internal {

// What the parts of a tree cost, each as the number of entries that take as long to process.
struct AmalgamationCosts {
  double supernode = 0;
  // Of the update that a supernode hands to its parent: a row in a sweep, and an entry in a
  // factorization.
  double update_row = 0;
  double update_entry = 0;
  double level = 0;
  // Removing levels may add at most this many zeros for each entry.
  double max_growth = 0;
};

// Relaxed amalgamation: merges supernodes into their parents wherever the explicit zeros that this
// adds cost less than the supernodes and levels that it removes. The new order of the rows gives
// the same factor.
SupernodalTree AmalgamateSupernodes(const SupernodalTree& tree, const AmalgamationCosts& costs,
                                    int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_AMALGAMATION_H_
