#ifndef OCCATOR_TESTS_BENCHMARKS_RACES_H_
#define OCCATOR_TESTS_BENCHMARKS_RACES_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "occator/sparse_cholesky.h"
#include "tests/benchmarks/linear_system.h"
#include "tests/benchmarks/race.h"

namespace occator::benchmark {

class CholmodSolver;

// Occator's direct solver. Returns the ordering that it chose on the CPU alone, if it ran there.
std::optional<Ordering> RaceOccator(Race& race, const LinearSystem& system);
// The figures of the measure `size`.
void RecordSize(const Race& race, const SparseCholeskySummary& summary);
// CHOLMOD, also with that ordering, and cuSPARSE on CHOLMOD's factor.
void RaceCholmod(Race& race, const LinearSystem& system, std::optional<Ordering> cpu_ordering);

// On generated inputs of at least these sizes.
void RaceProducts(Race& race, double matrix_bytes);
void RaceAssembly(Race& race, double num_triplets);

// Defined in a build with CUDA.
void RaceCusparse(Race& race, const LinearSystem& system, CholmodSolver& factorized);
void MeasureGpuRates(Race& race);
// Each of cuSPARSE's ways to queue y = A x.
std::vector<std::function<void()>> CusparseProducts(const internal::Queue& queue,
                                                    const internal::BlockTable<double>& a,
                                                    const double* x, double* y);

// Defined if CMake found cuDSS. Loads its library, and returns its version; or throws.
std::string LoadCudss();
void RaceCudss(Race& race, const LinearSystem& system);

}  // namespace occator::benchmark

#endif  // OCCATOR_TESTS_BENCHMARKS_RACES_H_
