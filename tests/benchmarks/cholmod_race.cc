#include <cmath>
#include <map>

#include "internal/base/error.h"
#include "tests/benchmarks/cholmod_solver.h"
#include "tests/benchmarks/races.h"

namespace occator::benchmark {
namespace {

// Above this much work in a factorization, one thread of OpenBLAS is not worth a try.
constexpr double kFlopsForThreads = 1e10;

// CHOLMOD with one ordering. Its phases take seconds, so each is timed once, for all the measures
// that need it.
class CholmodRun {
 public:
  CholmodRun(const Race& race, const LinearSystem& system, Ordering ordering)
      : race_(race),
        trials_(system, {internal::GetDevice(kHost), nullptr, 1}, kPeerTolerance),
        solver_(system.lower().view(), ordering) {
    // The check of the first factorization stands for this one too.
    Trial analyze = trials_.Analyze(solver_);
    analyze.error = [] { return 0.0; };
    analyze_ms_ = race.Measure(analyze).median_ms;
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

  Timing FirstSolution() {
    return {analyze_ms_ + Factorize().median_ms + Solve(1).median_ms, Solve(1).error};
  }

 private:
  Timing WithBestThreads(const Trial& trial) {
    solver_.set_blas_threads(race_.num_threads());
    const Timing threaded = race_.Measure(trial);
    if (solver_.flops() > kFlopsForThreads || race_.num_threads() == 1) return threaded;
    solver_.set_blas_threads(1);
    const Timing serial = race_.Measure(trial);
    return serial.median_ms < threaded.median_ms ? serial : threaded;
  }

  const Race& race_;
  DirectTrials trials_;
  CholmodSolver solver_;
  double analyze_ms_ = 0;
  std::optional<Timing> factorize_;
  std::map<int, Timing> solves_;
};

// Starts each run when it is first asked for.
class CholmodRuns {
 public:
  CholmodRuns(const Race& race, const LinearSystem& system) : race_(race), system_(system) {}
  CholmodRun& With(Ordering ordering) {
    return runs_.try_emplace(ordering, race_, system_, ordering).first->second;
  }

 private:
  const Race& race_;
  const LinearSystem& system_;
  std::map<Ordering, CholmodRun> runs_;
};

void RecordFigures(const Race& race, CholmodRuns& runs) {
  const auto metis = [&]() -> CholmodRun& { return runs.With(Ordering::kNestedDissection); };
  if (race.Wants({"cholmod", "size"})) {
    race.Figure({"cholmod", "factor_nonzeros"}, metis().analyzed().nonzeros());
    race.Figure({"cholmod", "factorization_flops"}, metis().analyzed().flops());
    race.Figure({"cholmod", "xsize_bytes"}, 8 * static_cast<double>(metis().analyzed().xsize()));
    race.results().AddRatio({"occator", "factor_nonzeros"}, {"cholmod", "factor_nonzeros"});
    race.results().AddRatio({"occator", "solve_bytes"}, {"cholmod", "xsize_bytes"});
  }
  if (race.Wants({"cholmod", "forward_error"})) {
    metis().trials().RecordForwardErrors(race, "cholmod", metis().factorized());
    for (const char* figure : {"forward_error", "scaled_forward_error"}) {
      race.results().AddRatio({"occator", figure}, {"cholmod", figure});
    }
  }
}

}  // namespace

void RaceCholmod(Race& race, const LinearSystem& system, std::optional<Ordering> cpu_ordering) {
  CholmodRuns runs(race, system);
  const auto record = [&](const std::string& measure, Ordering ordering, const auto& timing_of) {
    const Series series = {"cholmod", measure};
    if (race.Wants(series)) race.Record(series, timing_of(runs.With(ordering)));
  };
  const auto first_solution = [](CholmodRun& run) { return run.FirstSolution(); };
  constexpr Ordering kMetis = Ordering::kNestedDissection;

  record("analyze", kMetis, [](CholmodRun& run) { return run.Analyze(); });
  record("factorize", kMetis, [](CholmodRun& run) { return run.Factorize(); });
  for (const int num_columns : {1, 3, 32}) {
    record(internal::Concat("solve", num_columns), kMetis,
           [&](CholmodRun& run) { return run.Solve(num_columns); });
  }
  RecordFigures(race, runs);

  if (cpu_ordering) {
    record("first_solution_cpu", *cpu_ordering, first_solution);
    record("solve1_cpu", *cpu_ordering, [](CholmodRun& run) { return run.Solve(1); });
  }
  record("first_solution_defaults", Ordering::kAuto, first_solution);
  race.results().AddRatio({"cholmod", "first_solution_defaults"},
                          {"occator", "first_solution_cpu"});

  if constexpr (internal::kBuiltWithCuda) {
    if (race.on_gpu() && race.Wants({"cusparse", "solve1"})) {
      RaceCusparse(race, system, runs.With(kMetis).factorized());
    }
  }
}

}  // namespace occator::benchmark
