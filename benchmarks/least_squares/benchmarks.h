#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_BENCHMARKS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_BENCHMARKS_H_

#include <functional>
#include <string>

#include "benchmarks/harness/benchmark.h"

namespace occator::benchmark {

// Reads a BAL or g2o file, builds what the wanted measures need, and returns the benchmark on it.
std::function<void(Benchmark&)> ReadLeastSquaresBenchmark(const std::string& path,
                                                          bool with_outliers,
                                                          const Settings& settings);

// The same for generated problems: a global bundle adjustment as COLMAP poses it; a local one of
// 6 images, solved 100 times on one thread; and a pose graph as Cartographer poses it.
std::function<void(Benchmark&)> GlobalAdjustmentBenchmark();
std::function<void(Benchmark&)> LocalAdjustmentBenchmark();
std::function<void(Benchmark&)> SubmapGraphBenchmark();

// Fails unless Ceres has a linear solver of this name.
void RequireLinearSolver(const std::string& name);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_BENCHMARKS_H_
