#ifndef OCCATOR_BENCHMARKS_LINEAR_BENCHMARKS_H_
#define OCCATOR_BENCHMARKS_LINEAR_BENCHMARKS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "benchmarks/harness/benchmark.h"
#include "benchmarks/linear/linear_system.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {

class CholmodSolver;
class DeviceSolver;

// Occator's direct solver.
void BenchmarkOccator(Benchmark& benchmark, const LinearSystem& system);
// The same on the CPU alone, beside PARDISO and CHOLMOD.
void BenchmarkOnCpu(Benchmark& benchmark, const LinearSystem& system);
// The figures of the measure `size`.
void RecordSize(const Benchmark& benchmark, const SparseCholeskySummary& summary);
void BenchmarkSelectedInverse(Benchmark& benchmark, const LinearSystem& system);
// CHOLMOD with METIS, and cuSPARSE on its factor.
void BenchmarkCholmod(Benchmark& benchmark, const LinearSystem& system);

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
std::unique_ptr<DeviceSolver> NewPardiso(const LinearSystem& system, int num_threads);
std::string CholmodVersion();

// Defined if CMake found cuDSS. Loads its library, and returns its version; or throws.
std::string LoadCudss();
void BenchmarkCudss(Benchmark& benchmark, const LinearSystem& system);

void BenchmarkHostShare(Benchmark& benchmark, const LinearSystem& system);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_BENCHMARKS_H_
