#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_SUM_LENGTHS_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_SUM_LENGTHS_H_

#include <vector>

#include "internal/analysis/supernodal_tree.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// How many terms the sums of a factorization and of its solves can have, by the pattern alone.
struct SumLengths {
  // The entries in each row of A, in both triangles, and the most in any.
  std::vector<int> rows;
  int longest_row = 0;
  // The most fronts, one above another, that add to the same row of their update matrices.
  int longest_chain = 0;
  int highest_front = 0;
};

SumLengths CountSumLengths(const LowerPattern& pattern, const SupernodalTree& tree,
                           int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_SUM_LENGTHS_H_
