#ifndef OCCATOR_BENCHMARKS_HARNESS_BENCHMARK_H_
#define OCCATOR_BENCHMARKS_HARNESS_BENCHMARK_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "benchmarks/harness/results.h"
#include "internal/device/queue.h"

namespace occator::benchmark {

struct Settings {
  bool Wants(const Series& series) const;

  // Shell patterns for the solvers and the measures to run.
  std::vector<std::string> solvers = {"*"};
  std::vector<std::string> measures = {"*"};
  // Occator's option. Empty is its default.
  std::vector<int> devices;
  // Lists to compare with that one, as they were typed.
  std::vector<std::string> other_devices;
  // The linear solvers to try on a problem, by its name.
  std::map<std::string, std::vector<std::string>> linear_solvers;
  // The final cost that a problem is known to reach, by its name.
  std::map<std::string, double> reference_costs;
  // How long the repetitions of one measure go on.
  double budget_seconds = 0.1;
};

// One thing to time.
struct Trial {
  // Comes before each run, and is not timed. May be empty.
  std::function<void()> prepare;
  // The time ends when the benchmark's queue has finished too.
  std::function<void()> run;
  // The error of the first whole run. Above the tolerance, or NaN, the trial fails and gets no
  // time.
  std::function<double()> error;
  double tolerance = 0;
  // A shortened run, to warm up with in place of a whole one. May be empty.
  std::function<void()> warm_up = nullptr;
};

struct Timing {
  double median_ms = 0;
  double error = 0;
};

// The measures on one input.
class Benchmark {
 public:
  // `queue` is where the inputs and results lie: on the first of Occator's devices.
  Benchmark(const Settings& settings, const internal::Queue& queue, Results& results,
            std::string input)
      : settings_(settings), queue_(queue), results_(results), input_(std::move(input)) {}

  const Settings& settings() const { return settings_; }
  const internal::Queue& queue() const { return queue_; }
  bool on_gpu() const { return queue_.device().is_cuda(); }
  int num_threads() const { return queue_.num_threads(); }
  const std::string& input() const { return input_; }
  Results& results() const { return results_; }
  bool failed() const { return failed_; }

  bool WantsSolver(const std::string& solver) const;
  bool Wants(const Series& series) const { return settings_.Wants(series); }
  bool WantsAny(const std::string& solver, const std::vector<std::string>& measures) const;

  // The one rule of timing: a warm-up, which is not timed, and then the median of as many runs as
  // the budget allows, at least one.
  Timing Measure(const Trial& trial) const;
  // Writes the row, if it is wanted.
  void Record(const Series& series, const Timing& timing);
  // Both of those, if the row is wanted.
  void Time(const Series& series, const Trial& trial);
  void Figure(const Series& series, double value) const;

  // Runs one solver's measures. If they throw, the benchmark has failed, and goes on to the next.
  void Guard(const std::string& what, const std::function<void()>& measures);

 private:
  double RunOnce(const Trial& trial) const;

  const Settings& settings_;
  internal::Queue queue_;
  Results& results_;
  std::string input_;
  bool failed_ = false;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_HARNESS_BENCHMARK_H_
