// Generated inputs of any size, to show how time and memory grow.

#ifndef OCCATOR_TESTS_BENCHMARKS_SCALE_INPUTS_H_
#define OCCATOR_TESTS_BENCHMARKS_SCALE_INPUTS_H_

#include <functional>

#include "internal/io/matrix_market.h"
#include "tests/benchmarks/race.h"

namespace occator::benchmark {

// The Laplacian of a square or a cube of points, held at its boundary.
internal::CoordinateMatrix GridLaplacian(int side, int num_dimensions);

// The races on an aerial survey of about that many cameras, and on a chain of poses in 2D.
std::function<void(Race&)> SurveyRace(int num_cameras);
std::function<void(Race&)> ChainRace(int num_poses);

}  // namespace occator::benchmark

#endif  // OCCATOR_TESTS_BENCHMARKS_SCALE_INPUTS_H_
