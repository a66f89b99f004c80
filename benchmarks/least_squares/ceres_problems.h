#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_CERES_PROBLEMS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_CERES_PROBLEMS_H_

#include <vector>

#include "benchmarks/harness/benchmark.h"
#include "ceres/problem.h"
#include "ceres/solver.h"

namespace occator::benchmark {

// A least-squares problem, with the options that its users would set.
class ProblemInput {
 public:
  virtual ~ProblemInput() = default;

  virtual ceres::Problem* problem() = 0;
  // Those worth a try. The first is exact, and gives the cost that the others must reach.
  virtual std::vector<ceres::LinearSolverType> linear_solvers() const = 0;
  // `options` comes with the linear solver and the number of threads.
  virtual void Configure(ceres::Solver::Options* options) = 0;
  // How many solves from the same start make one run.
  virtual int num_solves() const { return 1; }
};

void BenchmarkLeastSquares(Benchmark& benchmark, ProblemInput& input);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_CERES_PROBLEMS_H_
