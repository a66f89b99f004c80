// Batches of systems of one pattern.

#ifndef OCCATOR_BENCHMARKS_LINEAR_BATCHES_H_
#define OCCATOR_BENCHMARKS_LINEAR_BATCHES_H_

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/harness/benchmark.h"
#include "benchmarks/linear/direct_trials.h"
#include "benchmarks/linear/linear_system.h"

namespace occator::benchmark {

// The members lie one after another in the values, in b and in x.
struct BatchOfSystems {
  int num_members() const { return static_cast<int>(members.size()); }

  // Times the measures batch_factorize, batch_solve and batch_refactorize_solve, with the suffix,
  // of a solver whose values are on the queue's device. The error is that of the worst member.
  void Time(Benchmark& benchmark, const internal::Queue& queue, const std::string& name,
            const std::string& suffix, DirectSolver& solver, double tolerance) const;
  static std::vector<std::string> Measures(const std::string& suffix);

  std::vector<LinearSystem> members;
  // The lower triangle of one member, with the values of them all.
  Csr lower;
};

// The benchmarks on a batch of that many members, each with random weights on the same graph.
// kSquare, kCube, kBand and kPoses have 1,000 rows, and kLargeSquare has 90,000.
enum class BatchShape { kSquare, kCube, kBand, kPoses, kLargeSquare };
std::function<void(Benchmark&)> BatchBenchmark(BatchShape shape, int num_members);

// Its uniform batch. Defined if CMake found cuDSS.
void BenchmarkCudss(Benchmark& benchmark, const BatchOfSystems& batch);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_BATCHES_H_
