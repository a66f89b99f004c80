// A factor that is twice as large as the GPU may hold, against the CPU alone.

#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/direct_trials.h"
#include "internal/base/error.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {
namespace {

// The values, b and x are in host memory.
SparseCholeskySummary TimeFromHost(Benchmark& benchmark, const LinearSystem& system,
                                   const SparseCholeskyOptions& options, const Series& series) {
  const SparseMatrixView<double> matrix = system.lower().view().ForOccator();
  const std::vector<double> b = system.RightHandSide(1);
  std::vector<double> x(b.size());
  SparseCholesky<double> solver(options);
  internal::ThrowIfFailed(solver.Analyze(matrix.pattern));
  Trial trial;
  trial.run = [&] {
    internal::ThrowIfFailed(solver.Refactorize(matrix.values));
    internal::ThrowIfFailed(solver.Solve(b, x));
  };
  trial.error = [&] { return system.BackwardError(b, x); };
  trial.tolerance = kDoubleTolerance;
  benchmark.Record(series, benchmark.Measure(trial));
  return solver.summary();
}

}  // namespace

void BenchmarkHostShare(Benchmark& benchmark, const LinearSystem& system) {
  const Series limited = {"occator", "half_gpu"};
  const Series alone = {"occator", "half_gpu_on_cpu"};
  if (!benchmark.on_gpu() || !benchmark.Wants(limited)) return;
  SparseCholeskyOptions options;
  options.devices = {kHost};
  const int64_t nonzeros = TimeFromHost(benchmark, system, options, alone).factor_nonzeros;
  options.devices = {benchmark.queue().device().id(), kHost};
  options.memory_limit = nonzeros * int64_t{sizeof(double)} / 2;
  const auto shares = TimeFromHost(benchmark, system, options, limited).shares;
  benchmark.Figure({"occator", "half_gpu_limit_bytes"}, static_cast<double>(options.memory_limit));
  benchmark.Figure({"occator", "half_gpu_peak_bytes"}, static_cast<double>(shares[0].peak_bytes));
  benchmark.Figure({"occator", "half_gpu_part_of_flops"},
                   shares[0].factorization_flops /
                       (shares[0].factorization_flops + shares[1].factorization_flops));
  benchmark.results().AddRatio(alone, limited);
}

}  // namespace occator::benchmark
