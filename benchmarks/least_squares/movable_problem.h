#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_MOVABLE_PROBLEM_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_MOVABLE_PROBLEM_H_

#include <memory>

#include "ceres/problem.h"

namespace occator::benchmark {

// The same problem with occator::AutoDiffCostFunction for Ceres's, or null if own_functors.h lacks
// one of its functors. It shares the original's parameter blocks, manifolds and losses.
std::unique_ptr<ceres::Problem> NewMovableProblem(const ceres::Problem& original);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_MOVABLE_PROBLEM_H_
