#include "benchmarks/harness/benchmark.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>

#include "internal/base/stopwatch.h"

namespace occator::benchmark {
namespace {

constexpr size_t kMostRepetitions = 201;

// The last pattern that matches decides. One that starts with a minus sign leaves the name out.
bool Selects(const std::vector<std::string>& patterns, const std::string& name) {
  bool selected = patterns.front()[0] == '-';
  for (const std::string& pattern : patterns) {
    const bool leaves_out = pattern[0] == '-';
    if (fnmatch(pattern.c_str() + (leaves_out ? 1 : 0), name.c_str(), 0) == 0) {
      selected = !leaves_out;
    }
  }
  return selected;
}

}  // namespace

bool Benchmark::WantsSolver(const std::string& solver) const {
  return Selects(settings_.solvers, solver);
}

bool Settings::Wants(const Series& series) const {
  return Selects(solvers, series.solver) && Selects(measures, series.name);
}

bool Benchmark::WantsAny(const std::string& solver,
                         const std::vector<std::string>& measures) const {
  return std::any_of(measures.begin(), measures.end(), [&](const std::string& measure) {
    return Wants({solver, measure});
  });
}

double Benchmark::RunOnce(const Trial& trial) const {
  if (trial.prepare) trial.prepare();
  queue_.Synchronize();
  const internal::Stopwatch stopwatch;
  trial.run();
  queue_.Synchronize();
  return 1e3 * stopwatch.seconds();
}

Timing Benchmark::Measure(const Trial& trial) const {
  if (trial.warm_up) trial.warm_up();
  const double first_ms = RunOnce(trial);
  const double error = trial.error();
  if (!(error <= trial.tolerance)) return {NAN, error};

  std::vector<double> times;
  double seconds_left = settings_.budget_seconds;
  if (trial.warm_up) {
    times.push_back(first_ms);
    seconds_left -= 1e-3 * first_ms;
  }
  const internal::Stopwatch stopwatch;
  while (times.empty() || (times.size() < kMostRepetitions && stopwatch.seconds() < seconds_left)) {
    times.push_back(RunOnce(trial));
  }
  std::sort(times.begin(), times.end());
  return {(times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2, error};
}

void Benchmark::Record(const Series& series, const Timing& timing) {
  if (!Wants(series)) return;
  results_.AddTime(input_, series, timing.median_ms, timing.error);
  if (std::isnan(timing.median_ms)) {
    std::fprintf(stderr, "%s: %s %s failed its check, with an error of %.3g\n", input_.c_str(),
                 series.solver.c_str(), series.name.c_str(), timing.error);
    failed_ = true;
  }
}

void Benchmark::Time(const Series& series, const Trial& trial) {
  if (Wants(series)) Record(series, Measure(trial));
}

void Benchmark::Figure(const Series& series, double value) const {
  results_.AddFigure(input_, series, value);
}

void Benchmark::Guard(const std::string& what, const std::function<void()>& measures) {
  try {
    measures();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s failed: %s\n", input_.c_str(), what.c_str(), error.what());
    failed_ = true;
  }
}

}  // namespace occator::benchmark
