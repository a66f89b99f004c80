#include <array>
#include <cmath>
#include <map>
#include <optional>

#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/cholmod_solver.h"
#include "internal/base/error.h"

namespace occator::benchmark {
namespace {

// CHOLMOD with METIS. Its phases take seconds, so each is timed once, for all the measures
// that need it.
class CholmodRun {
 public:
  CholmodRun(const Benchmark& benchmark, const LinearSystem& system)
      : benchmark_(benchmark),
        trials_(system, {internal::GetDevice(kHost), nullptr, 1}, kPeerTolerance),
        solver_(system.lower().view(), Ordering::kNestedDissection) {
    // The check of the first factorization stands for this one too.
    Trial analyze = trials_.Analyze(solver_);
    analyze.error = [] { return 0.0; };
    analyze_ms_ = benchmark.Measure(analyze).median_ms;
  }

  CholmodSolver& analyzed() { return solver_; }
  CholmodSolver& factorized() {
    Factorize();
    return solver_;
  }
  const DirectTrials& trials() const { return trials_; }

  Timing Analyze() {
    const Timing factorize = Factorize();
    return {std::isnan(factorize.median_ms) ? NAN : analyze_ms_, factorize.error};
  }

  Timing Factorize() {
    if (!factorize_) {
      Trial trial = trials_.Factorize(solver_);
      trial.prepare = [this] { solver_.DropValues(); };
      factorize_ = WithBestThreads(trial);
    }
    return *factorize_;
  }

  Timing Solve(int num_columns) {
    if (solves_.count(num_columns) == 0) {
      solves_[num_columns] =
          WithBestThreads(trials_.Solve(factorized().solve_function(), num_columns));
    }
    return solves_[num_columns];
  }

 private:
  Timing WithBestThreads(const Trial& trial) {
    solver_.set_blas_threads(benchmark_.num_threads());
    const Timing threaded = benchmark_.Measure(trial);
    if (solver_.flops() > CholmodSolver::kFlopsForThreads || benchmark_.num_threads() == 1)
      return threaded;
    solver_.set_blas_threads(1);
    const Timing serial = benchmark_.Measure(trial);
    return serial.median_ms < threaded.median_ms ? serial : threaded;
  }

  const Benchmark& benchmark_;
  DirectTrials trials_;
  CholmodSolver solver_;
  double analyze_ms_ = 0;
  std::optional<Timing> factorize_;
  std::map<int, Timing> solves_;
};

// `metis` gives the run.
void RecordFigures(const Benchmark& benchmark, const std::function<CholmodRun&()>& metis) {
  if (benchmark.Wants({"cholmod", "size"})) {
    benchmark.Figure({"cholmod", "factor_nonzeros"}, metis().analyzed().nonzeros());
    benchmark.Figure({"cholmod", "factorization_flops"}, metis().analyzed().flops());
    benchmark.Figure({"cholmod", "xsize_bytes"},
                     8 * static_cast<double>(metis().analyzed().xsize()));
    benchmark.results().AddRatio({"occator", "factor_nonzeros"}, {"cholmod", "factor_nonzeros"});
    benchmark.results().AddRatio({"occator", "solve_bytes"}, {"cholmod", "xsize_bytes"});
  }
  if (benchmark.Wants({"cholmod", "forward_error"})) {
    metis().trials().RecordForwardErrors(benchmark, "cholmod", metis().factorized());
    for (const char* figure : {"forward_error", "scaled_forward_error"}) {
      benchmark.results().AddRatio({"occator", figure}, {"cholmod", figure});
    }
  }
}

}  // namespace

std::string CholmodVersion() {
  std::array<int, 3> version = {};
  cholmod_version(version.data());
  return internal::Concat(version[0], ".", version[1], ".", version[2]);
}

void BenchmarkCholmod(Benchmark& benchmark, const LinearSystem& system) {
  std::optional<CholmodRun> run;
  const auto metis = [&]() -> CholmodRun& { return run ? *run : run.emplace(benchmark, system); };
  const auto record = [&](const std::string& measure, const auto& time) {
    const Series series = {"cholmod", measure};
    if (benchmark.Wants(series)) benchmark.Record(series, time());
  };
  record("analyze", [&] { return metis().Analyze(); });
  record("factorize", [&] { return metis().Factorize(); });
  for (const int num_columns : {1, 3, 32}) {
    record(internal::Concat("solve", num_columns), [&] { return metis().Solve(num_columns); });
  }
  RecordFigures(benchmark, metis);

  if constexpr (internal::kBuiltWithCuda) {
    if (benchmark.on_gpu() && benchmark.Wants({"cusparse", "solve1"})) {
      BenchmarkCusparse(benchmark, system, metis().factorized());
    }
  }
}

}  // namespace occator::benchmark
