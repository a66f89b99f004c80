#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_COVARIANCES_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_COVARIANCES_H_

#include "benchmarks/harness/benchmark.h"
#include "internal/io/problem_file.h"

namespace occator::benchmark {

// Times the marginal covariances of all the blocks of a file, at its solution. Ceres takes long for
// them, so they run only if a pattern of the measures starts with "covariance".
void BenchmarkCovariances(Benchmark& benchmark, const internal::ProblemFile& file);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_COVARIANCES_H_
