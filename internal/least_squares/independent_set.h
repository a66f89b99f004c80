// Which columns of a Jacobian to eliminate.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_INDEPENDENT_SET_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_INDEPENDENT_SET_H_

#include <vector>

#include "internal/least_squares/jacobian_layout.h"

namespace occator::internal {

// Flags the columns of a maximal set of which no two share a row. It is chosen as Ceres chooses
// it: greedily, those with the fewest neighbours first.
std::vector<char> FindIndependentColumns(const BlockPattern& pattern, int num_threads);

// The same if those columns are most of the unknowns and have few rows each, as the points of a
// scene do, so that eliminating them beats leaving them to a sparse factorization. Otherwise none.
std::vector<char> FindPointLikeColumns(const BlockPattern& pattern, int num_threads);

bool AreIndependent(const BlockPattern& pattern, const std::vector<char>& columns);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_INDEPENDENT_SET_H_
