// What holds for every solver of least squares in the benchmark.

#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_RULES_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_RULES_H_

#include "internal/base/stopwatch.h"

namespace occator::benchmark {

// How far above the cost to reach a final cost may be.
inline constexpr double kCostTolerance = 1e-3;

// Pose graphs start far from their minimum, so they get more than Ceres's default of 50.
inline constexpr int kMaxGraphIterations = 100;

// A warm-up is the solve itself. A long one is cut short, once it has been through every phase.
class WarmUp {
 public:
  bool EndsAfter(int iteration) const { return iteration > 0 && stopwatch_.seconds() > kSeconds; }

 private:
  static constexpr double kSeconds = 0.25;

  internal::Stopwatch stopwatch_;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_RULES_H_
