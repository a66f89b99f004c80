#ifndef OCCATOR_INTERNAL_PROBLEMS_GRAPH_FILL_H_
#define OCCATOR_INTERNAL_PROBLEMS_GRAPH_FILL_H_

#include "internal/io/g2o.h"

namespace occator::internal {

// The operations of a Cholesky factorization of the graph's normal equations, in minimum degree
// order. Two graphs of one size can be a thousand times apart in this.
double EstimateFactorizationFlops(const G2oGraph& graph, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_GRAPH_FILL_H_
