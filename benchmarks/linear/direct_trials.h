#ifndef OCCATOR_BENCHMARKS_LINEAR_DIRECT_TRIALS_H_
#define OCCATOR_BENCHMARKS_LINEAR_DIRECT_TRIALS_H_

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/harness/benchmark.h"
#include "benchmarks/linear/linear_system.h"
#include "internal/device/queue.h"

namespace occator::benchmark {

// The backward errors that pass. A peer is only asked to be right, and Occator to keep its promise.
inline constexpr double kPeerTolerance = 1e-12;
inline constexpr double kDoubleTolerance = 1e-14;
inline constexpr double kFloatTolerance = 1e-5;

// Solves for the columns of b, which lie one after another.
template <typename T>
using SolveFunction = std::function<void(const T* b, T* x, int num_columns)>;

// The phases of a direct solver on one matrix, which it already has in its memory.
class DirectSolver {
 public:
  virtual ~DirectSolver() = default;

  // Drops the analysis and the factor.
  virtual void Reset() = 0;
  virtual void Analyze() = 0;
  virtual void Factorize() = 0;
  virtual void Solve(const double* b, double* x, int num_columns) = 0;

  SolveFunction<double> solve_function() {
    return [this](const double* b, double* x, int num_columns) { Solve(b, x, num_columns); };
  }
};

// One that also has the matrix in host memory.
class DeviceSolver : public DirectSolver {
 public:
  // After Reset: all three phases, on that matrix and on vectors in host memory.
  virtual void SolveFromHost(const double* b, double* x) = 0;
};

// The trials that every direct solver gets, with its vectors on the queue's device.
class DirectTrials {
 public:
  DirectTrials(const LinearSystem& system, const internal::Queue& queue, double tolerance)
      : system_(system), queue_(queue), tolerance_(tolerance) {}

  // Rotates b and x among several buffers.
  template <typename T>
  Trial Solve(SolveFunction<T> solve, int num_columns) const;
  Trial Analyze(DirectSolver& solver) const;
  Trial Factorize(DirectSolver& solver) const;
  Trial RefactorizeAndSolve(DirectSolver& solver) const;
  Trial FirstSolution(DeviceSolver& solver) const;

  // Times those of the measures above that are wanted, each named with the suffix. Calls
  // `after_solve` once the solver has a factor and has solved for single columns only.
  void TimeAll(Benchmark& benchmark, const std::string& name, const std::string& suffix,
               DeviceSolver& solver, const std::function<void()>& after_solve) const;
  static std::vector<std::string> Measures(const std::string& suffix);

  std::vector<double> Solution(DirectSolver& solver, const std::vector<double>& b) const;
  double BackwardError(DirectSolver& solver) const;
  // The figures `forward_error` and `scaled_forward_error`, if the former is wanted.
  void RecordForwardErrors(const Benchmark& benchmark, const std::string& name,
                           DirectSolver& solver) const;

 private:
  const LinearSystem& system_;
  internal::Queue queue_;
  double tolerance_;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_DIRECT_TRIALS_H_
