#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_FILE_COST_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_FILE_COST_H_

#include "internal/io/problem_file.h"

namespace occator::benchmark {

// The cost at the file's values, by Ceres's functions and with nothing of Occator's models.
// `robust` asks for the loss of outliers.h.
double FileCost(const internal::ProblemFile& file, bool robust, int num_threads);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_FILE_COST_H_
