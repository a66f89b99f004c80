// nvcc compiles some mistakes in users' functors into kernels that do nothing, or something else
// than the host does. So a few results of each are compared before a GPU is trusted with it.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_HOST_CHECK_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_HOST_CHECK_H_

#include <string>
#include <vector>

#include "internal/least_squares/problem/device_problem.h"

namespace occator::internal {

// For a problem that has just been loaded on a GPU, with its values in `start`. A batch whose
// function or loss differs there is moved to the host, and a manifold that does is invalid input.
// Warns of each batch that has code for the GPU and is kept from it.
void CheckAgainstHost(DeviceProblem& problem, const Point& start,
                      std::vector<std::string>& warnings);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_HOST_CHECK_H_
