#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_OUTLIERS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_OUTLIERS_H_

#include "internal/io/problem_file.h"

namespace occator::benchmark {

// A problem with outliers is solved under a Huber loss: its scale, and its name for a Ceres
// problem.
inline constexpr double kOutlierLossScale = 1;
inline constexpr const char* kOutlierLoss = "huber:1";

// Displaces 5% of the measurements, the same on every call, by up to 50 standard deviations: both
// coordinates of an observation, whose deviation counts as one pixel, or the first of an edge.
void AddOutliers(internal::ProblemFile* file);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_OUTLIERS_H_
