#ifndef OCCATOR_TESTS_BENCHMARKS_PROBLEM_RACES_H_
#define OCCATOR_TESTS_BENCHMARKS_PROBLEM_RACES_H_

#include <functional>
#include <string>

#include "tests/benchmarks/race.h"

namespace occator::benchmark {

// Builds the problem of a BAL or g2o file, and returns the race on it.
std::function<void(Race&)> ReadLeastSquaresRace(const std::string& path);

// The same for generated problems: a global bundle adjustment as COLMAP poses it; a local one of
// 6 images, solved 100 times on one thread; and a pose graph as Cartographer poses it.
std::function<void(Race&)> GlobalAdjustmentRace();
std::function<void(Race&)> LocalAdjustmentRace();
std::function<void(Race&)> SubmapGraphRace();

// Fails unless Ceres has a linear solver of this name.
void RequireLinearSolver(const std::string& name);

}  // namespace occator::benchmark

#endif  // OCCATOR_TESTS_BENCHMARKS_PROBLEM_RACES_H_
