// A21 A11⁻¹ A12 as the update that reaches the kept rows when they are ordered last. It costs about
// one factorization, where solves cost a pass over the factor for each kept row. It runs on the
// host.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SCHUR_LAST_FRONT_H_
#define OCCATOR_INTERNAL_CHOLESKY_SCHUR_LAST_FRONT_H_

#include <vector>

#include "internal/cholesky/schur/partitioned_matrix.h"

namespace occator::internal {

// Whether it is quicker than solves, and needs no more than a few times their memory. `order` is
// that in which the rows of A11 are eliminated.
bool PrefersLastFront(const PartitionedMatrix& matrix, const std::vector<int>& order,
                      int num_threads);

// Subtracts it from both triangles of `s`, which has all the kept rows. A11 must have been found
// positive definite.
void SubtractLastFront(const PartitionedMatrix& matrix, std::vector<int> order, int num_threads,
                       DenseView<double> s);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SCHUR_LAST_FRONT_H_
