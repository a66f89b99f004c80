// Generated inputs of any size, to show how time and memory grow.

#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_SCALE_INPUTS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_SCALE_INPUTS_H_

#include <functional>

#include "benchmarks/harness/benchmark.h"
#include "internal/io/matrix_market.h"

namespace occator::benchmark {

// The Laplacian of a square or a cube of points, held at its boundary.
internal::CoordinateMatrix GridLaplacian(int side, int num_dimensions);

// The benchmarks on an aerial survey of about that many cameras, and on a chain of poses in 2D.
std::function<void(Benchmark&)> SurveyBenchmark(int num_cameras);
std::function<void(Benchmark&)> ChainBenchmark(int num_poses);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_SCALE_INPUTS_H_
