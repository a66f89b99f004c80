#ifndef OCCATOR_BENCHMARKS_LINEAR_PCG_H_
#define OCCATOR_BENCHMARKS_LINEAR_PCG_H_

#include <cstdint>
#include <functional>

#include "benchmarks/harness/benchmark.h"
#include "benchmarks/linear/linear_system.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {

// A system in one device's memory, to be solved from x = 0.
struct PcgProblem {
  CsrView full;
  CsrView lower;
  const double* b;
  double* x;
  double tolerance;
  int64_t max_iterations;
};

struct PcgOutcome {
  bool converged = false;
  int64_t iterations = 0;
};

// Sets up its preconditioner and solves, keeping nothing for the next call.
using PcgMethod = std::function<PcgOutcome(const PcgProblem&)>;

// csric02 and SpSV with cuBLAS. Defined in a build with CUDA.
PcgMethod CusparseRecipe(const internal::Queue& queue);

// The measure pcg_ic0.
void BenchmarkIncompleteCholesky(Benchmark& benchmark, const LinearSystem& system);
// The measure pcg_fp32_factor, with a solver that has the system's factor.
void BenchmarkFloatFactor(Benchmark& benchmark, const LinearSystem& system,
                          SparseCholesky<float>& solver);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_PCG_H_
