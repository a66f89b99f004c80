// The direct solvers on the CPU alone, on all threads and on one.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <memory>
#include <optional>
#include <thread>

#include "benchmarks/harness/resident_memory.h"
#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/cholmod_solver.h"
#include "benchmarks/machine.h"
#include "internal/base/error.h"

namespace occator::benchmark {
namespace {

// The threads of OpenBLAS, OpenMP and Occator spin for a while after their last work, and would
// take cores from the next solver.
void AwaitIdleThreads() {
  constexpr int kMostNaps = 100;
  for (int nap = 0; nap < kMostNaps; ++nap) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (std::clock() - before < CLOCKS_PER_SEC / 500) return;
  }
}

class OccatorOnCpu : public DeviceSolver {
 public:
  OccatorOnCpu(const LinearSystem& system, int num_threads, bool check_factor)
      : lower_(system.lower().view()) {
    options_.devices = {kHost};
    options_.num_threads = num_threads;
    options_.check_factor = check_factor;
    solver_ = SparseCholesky<double>(options_);
  }

  void Reset() override { solver_ = SparseCholesky<double>(options_); }
  void Analyze() override { internal::ThrowIfFailed(solver_.Analyze(lower_.ForOccator().pattern)); }
  void Factorize() override {
    internal::ThrowIfFailed(solver_.Refactorize(lower_.ForOccator().values));
  }
  void Solve(const double* b, double* x, int num_columns) override {
    internal::ThrowIfFailed(
        solver_.Solve(DenseView<const double>::ColumnMajor(b, lower_.num_rows, num_columns),
                      DenseView<double>::ColumnMajor(x, lower_.num_rows, num_columns)));
  }
  void SolveFromHost(const double* b, double* x) override {
    internal::ThrowIfFailed(solver_.Factorize(lower_.ForOccator()));
    Solve(b, x, 1);
  }

  SparseCholeskySummary summary() const { return solver_.summary(); }

 private:
  CsrView lower_;
  SparseCholeskyOptions options_;
  SparseCholesky<double> solver_;
};

struct CpuResults {
  Timing first_solution;
  Timing factorize;
  Timing solve;
  // How far the first of the first solutions raised the process's resident memory.
  int64_t bytes = 0;
};

// A failed check stays one.
void KeepQuicker(const Timing& other, Timing& best) {
  if (std::isnan(other.median_ms) || other.median_ms < best.median_ms) best = other;
}

class CpuBenchmark {
 public:
  CpuBenchmark(Benchmark& benchmark, const LinearSystem& system, int num_threads,
               std::string suffix)
      : benchmark_(benchmark),
        system_(system),
        num_threads_(num_threads),
        suffix_(std::move(suffix)),
        own_trials_(system, {internal::GetDevice(kHost), nullptr, 1}, kDoubleTolerance),
        peer_trials_(system, {internal::GetDevice(kHost), nullptr, 1}, kPeerTolerance) {}

  void Run() {
    if (Wants("occator")) benchmark_.Guard("Occator on the CPU", [&] { RunOccator(); });
    benchmark_.Guard("Occator on the CPU without its check", [&] { RunUnchecked(); });
    if (Wants("pardiso") && PardisoVersion()) {
      benchmark_.Guard("PARDISO", [&] {
        Record("pardiso", MeasureAll(peer_trials_, *NewPardiso(system_, num_threads_)));
      });
    }
    if (Wants("cholmod")) benchmark_.Guard("CHOLMOD", [&] { RunCholmod(); });
  }

 private:
  bool Wants(const std::string& solver) const {
    return benchmark_.WantsAny(
        solver, {"first_solution" + suffix_, "factorize" + suffix_, "solve1" + suffix_});
  }

  void RunOccator() {
    OccatorOnCpu solver(system_, num_threads_, /*check_factor=*/true);
    Record("occator", MeasureAll(own_trials_, solver));
    const SparseCholeskySummary summary = solver.summary();
    occator_dissects_ = summary.ordering == Ordering::kNestedDissection;
    benchmark_.Figure({"occator", "peak_bytes" + suffix_},
                      static_cast<double>(summary.shares[0].peak_bytes));
  }

  void RunUnchecked() {
    const Series series = {"occator", "factorize_unchecked" + suffix_};
    if (!benchmark_.Wants(series)) return;
    OccatorOnCpu solver(system_, num_threads_, /*check_factor=*/false);
    solver.Analyze();
    benchmark_.Time(series, own_trials_.Factorize(solver));
  }

  // A first solution is with its own choice of ordering. Its later phases get METIS's too, if
  // Occator finds dissection worth its time.
  void RunCholmod() {
    CholmodSolver solver(system_.lower().view(), Ordering::kAuto);
    solver.set_blas_threads(num_threads_);
    CpuResults results = MeasureAll(peer_trials_, solver);
    const double later_phases = results.factorize.median_ms + results.solve.median_ms;
    TryOneBlasThread(solver, results);
    results.first_solution.median_ms -=
        later_phases - results.factorize.median_ms - results.solve.median_ms;
    if (occator_dissects_ && !solver.dissects()) {
      solver.Reset();
      CholmodSolver with_metis(system_.lower().view(), Ordering::kNestedDissection);
      with_metis.set_blas_threads(num_threads_);
      with_metis.Analyze();
      with_metis.Factorize();
      TryLaterPhases(with_metis, results);
      TryOneBlasThread(with_metis, results);
    }
    Record("cholmod", results);
  }

  void TryOneBlasThread(CholmodSolver& solver, CpuResults& best) const {
    if (num_threads_ == 1 || solver.flops() > CholmodSolver::kFlopsForThreads) return;
    solver.set_blas_threads(1);
    TryLaterPhases(solver, best);
  }

  // The solver has factorized, which is the warm-up.
  void TryLaterPhases(const DirectTrials& trials, DirectSolver& solver, CpuResults& best) const {
    Trial factorize = trials.Factorize(solver);
    factorize.warm_up = [] {};
    KeepQuicker(benchmark_.Measure(factorize), best.factorize);
    KeepQuicker(benchmark_.Measure(trials.Solve(solver.solve_function(), 1)), best.solve);
  }
  void TryLaterPhases(CholmodSolver& solver, CpuResults& best) const {
    TryLaterPhases(peer_trials_, solver, best);
  }

  // A first solution is cold by nature, so its first run counts.
  CpuResults MeasureAll(const DirectTrials& trials, DeviceSolver& solver) const {
    AwaitIdleThreads();
    CpuResults results = {{}, {INFINITY}, {INFINITY}};
    Trial first = trials.FirstSolution(solver);
    std::optional<ResidentMemoryWatch> memory;
    first.warm_up = [&] { memory.emplace(); };
    first.error = [&, error = first.error] {
      results.bytes = memory->growth_bytes();
      memory.reset();
      return error();
    };
    results.first_solution = benchmark_.Measure(first);
    TryLaterPhases(trials, solver, results);
    return results;
  }

  void Record(const std::string& solver, const CpuResults& results) {
    benchmark_.Record({solver, "first_solution" + suffix_}, results.first_solution);
    benchmark_.Record({solver, "factorize" + suffix_}, results.factorize);
    benchmark_.Record({solver, "solve1" + suffix_}, results.solve);
    benchmark_.Figure({solver, "resident_bytes" + suffix_}, static_cast<double>(results.bytes));
  }

  Benchmark& benchmark_;
  const LinearSystem& system_;
  int num_threads_;
  std::string suffix_;
  DirectTrials own_trials_;
  DirectTrials peer_trials_;
  bool occator_dissects_ = false;
};

}  // namespace

void BenchmarkOnCpu(Benchmark& benchmark, const LinearSystem& system) {
  CpuBenchmark(benchmark, system, benchmark.num_threads(), "_cpu").Run();
  CpuBenchmark(benchmark, system, 1, "_cpu1").Run();
}

}  // namespace occator::benchmark
