#ifndef OCCATOR_BENCHMARKS_LINEAR_BENCHMARKS_H_
#define OCCATOR_BENCHMARKS_LINEAR_BENCHMARKS_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/harness/benchmark.h"
#include "benchmarks/linear/linear_system.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {

class CholmodSolver;

// Occator's direct solver. Returns the ordering that it chose on the CPU alone, if it ran there.
std::optional<Ordering> BenchmarkOccator(Benchmark& benchmark, const LinearSystem& system);
// The figures of the measure `size`.
void RecordSize(const Benchmark& benchmark, const SparseCholeskySummary& summary);
// CHOLMOD, also with that ordering, and cuSPARSE on CHOLMOD's factor.
void BenchmarkCholmod(Benchmark& benchmark, const LinearSystem& system,
                      std::optional<Ordering> cpu_ordering);

// On generated inputs of at least these sizes.
void BenchmarkProducts(Benchmark& benchmark, double matrix_bytes);
void BenchmarkAssembly(Benchmark& benchmark, double num_triplets);

// Defined in a build with CUDA.
void BenchmarkCusparse(Benchmark& benchmark, const LinearSystem& system, CholmodSolver& factorized);
void MeasureGpuRates(Benchmark& benchmark);
// Each of cuSPARSE's ways to queue y = A x.
std::vector<std::function<void()>> CusparseProducts(const internal::Queue& queue,
                                                    const internal::BlockTable<double>& a,
                                                    const double* x, double* y);

// MKL's PARDISO. The first loads its library, and returns its version; or throws.
std::string LoadPardiso();
void BenchmarkPardiso(Benchmark& benchmark, const LinearSystem& system);
std::string CholmodVersion();

// Defined if CMake found cuDSS. Loads its library, and returns its version; or throws.
std::string LoadCudss();
void BenchmarkCudss(Benchmark& benchmark, const LinearSystem& system);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_BENCHMARKS_H_
