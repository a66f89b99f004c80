// occator::Problem, timed from host arrays to the result in them.

#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_ARRAYS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_ARRAYS_H_

#include "benchmarks/harness/benchmark.h"
#include "internal/io/problem_file.h"

namespace occator::benchmark {

// Leaves a solution in the file. `robust` asks for the loss of outliers.h.
void BenchmarkArrays(Benchmark& benchmark, internal::ProblemFile* file, bool robust);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_ARRAYS_H_
