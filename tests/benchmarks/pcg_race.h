#ifndef OCCATOR_TESTS_BENCHMARKS_PCG_RACE_H_
#define OCCATOR_TESTS_BENCHMARKS_PCG_RACE_H_

#include <cstdint>
#include <functional>

#include "occator/sparse_cholesky.h"
#include "tests/benchmarks/linear_system.h"
#include "tests/benchmarks/race.h"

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
void RaceIncompleteCholesky(Race& race, const LinearSystem& system);
// The measure pcg_fp32_factor, with a solver that has the system's factor.
void RaceFloatFactor(Race& race, const LinearSystem& system, SparseCholesky<float>& solver);

}  // namespace occator::benchmark

#endif  // OCCATOR_TESTS_BENCHMARKS_PCG_RACE_H_
