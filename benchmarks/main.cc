// Times Occator beside its peers. docs/benchmark.md has the method and the measures.

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "benchmarks/inputs.h"
#include "benchmarks/least_squares/benchmarks.h"
#include "benchmarks/machine.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/base/stopwatch.h"
#include "internal/device/selection.h"

namespace occator::benchmark {
namespace {

using internal::Require;

constexpr const char* kUsage = R"(usage: occator_benchmark [OPTION...] INPUT...

An INPUT is a Matrix Market (.mtx), BAL or g2o file, or @ and the name of a generated input.
Times go to standard output as TSV, and their ratios to standard error.

  --solvers LIST               of occator, cudss, cusparse, cholmod, pardiso, ceres and eigen
  --measures LIST              such as 'solve*,-*_cpu': patterns to run, or with - to leave out
  --devices auto|cpu|0,1,...   Occator's devices; again for each further list to compare
  --linear-solver INPUT=LIST   the linear solvers to try on a problem, such as kitti=SPARSE_SCHUR
  --reference-cost INPUT=COST  the final cost that to_cost approaches, in place of Occator's own
  --budget SECONDS             how long to repeat each measure (0.1)
  --figures FILE               where to write what is not a time, as TSV
  --describe                   print the machine and the peers' versions, and time nothing
)";

constexpr std::array kSolvers = {"occator", "cudss", "cusparse", "cholmod",
                                 "pardiso", "ceres", "eigen"};

struct Arguments {
  Settings settings;
  bool has_devices = false;
  bool wants_help = false;
  bool wants_description = false;
  std::string figures_path;
  std::vector<std::string> inputs;
};

std::vector<std::string> Split(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  Require(!items.empty(), "a list is empty");
  return items;
}

// NaN unless the whole text is a number.
double ParseNumber(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return text.empty() || *end != 0 ? NAN : number;
}

void SetOption(int option, const std::string& value, Arguments* arguments) {
  Settings& settings = arguments->settings;
  if (option == 's') {
    settings.solvers = Split(value);
    for (const std::string& solver : settings.solvers) {
      Require(std::count(kSolvers.begin(), kSolvers.end(), solver) > 0, "no solver is named ",
              solver, "; --help lists them");
    }
  } else if (option == 'm') {
    settings.measures = Split(value);
  } else if (option == 'f') {
    arguments->figures_path = value;
  } else if (option == 'b') {
    settings.budget_seconds = ParseNumber(value);
    Require(settings.budget_seconds >= 0, "--budget takes seconds, not ", value);
  } else if (option == 'D') {
    arguments->wants_description = true;
  } else if (option == 'r') {
    const size_t equals = value.rfind('=');
    const double cost = equals == std::string::npos ? NAN : ParseNumber(value.substr(equals + 1));
    Require(cost > 0 && std::isfinite(cost), "--reference-cost takes INPUT=COST, not ", value);
    settings.reference_costs[value.substr(0, equals)] = cost;
  } else if (option == 'd') {
    const std::vector<int> devices = internal::ParseDevices(value);
    if (arguments->has_devices) {
      settings.other_devices.push_back(value);
    } else {
      settings.devices = devices;
    }
    arguments->has_devices = true;
  } else {
    const size_t equals = value.rfind('=');
    Require(equals != std::string::npos, "--linear-solver takes INPUT=LIST, not ", value);
    const std::vector<std::string> names = Split(value.substr(equals + 1));
    for (const std::string& name : names) RequireLinearSolver(name);
    settings.linear_solvers[value.substr(0, equals)] = names;
  }
}

Arguments Parse(int argc, char** argv) {
  const std::array<option, 10> options = {{{"solvers", required_argument, nullptr, 's'},
                                           {"measures", required_argument, nullptr, 'm'},
                                           {"devices", required_argument, nullptr, 'd'},
                                           {"linear-solver", required_argument, nullptr, 'l'},
                                           {"reference-cost", required_argument, nullptr, 'r'},
                                           {"describe", no_argument, nullptr, 'D'},
                                           {"budget", required_argument, nullptr, 'b'},
                                           {"figures", required_argument, nullptr, 'f'},
                                           {"help", no_argument, nullptr, 'h'},
                                           {}}};
  Arguments arguments;
  for (int found = 0; (found = getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    Require(found != '?', "--help lists the options");
    if (found == 'h') {
      arguments.wants_help = true;
      return arguments;
    }
    SetOption(found, optarg == nullptr ? "" : optarg, &arguments);
  }
  arguments.inputs.assign(argv + optind, argv + argc);
  Require(!arguments.inputs.empty() || arguments.wants_description,
          "no input; --help lists the options");
  for (const std::string& input : arguments.inputs) RequireInput(input);
  return arguments;
}

// Where the inputs lie, and where the peers run.
internal::Device& FirstDevice(const Settings& settings) {
  const std::vector<int> devices = internal::RequestedDevices(settings.devices);
  return internal::GetDevice(devices.empty() ? internal::AutomaticDevice(kHost, true) : devices[0]);
}

// Leaves it to the benchmark to report a failure.
std::function<void(Benchmark&)> LoadOrDefer(const std::string& input, const Settings& settings) {
  std::function<void(Benchmark&)> benchmarks;
  const Status status = internal::CatchAsStatus([&] { benchmarks = LoadInput(input, settings); });
  return status.ok() ? benchmarks
                     : [status](Benchmark& /*benchmark*/) { internal::ThrowIfFailed(status); };
}

void StartUp(const Settings& settings, const internal::Queue& queue, Results& results) {
  Settings first_solution;
  first_solution.solvers = settings.solvers;
  first_solution.devices = settings.devices;
  first_solution.measures = {"solve1", "pcg_ic0"};
  for (const char* measure : {"solve1_cpu", "solve1_cpu1"}) {
    const auto wants = [&](const char* solver) { return settings.Wants({solver, measure}); };
    if (std::any_of(kSolvers.begin(), kSolvers.end(), wants))
      first_solution.measures.emplace_back(measure);
  }
  first_solution.budget_seconds = 0;
  Benchmark benchmark(first_solution, queue, results, "start-up");
  results.set_muted(true);
  StartSolvers(benchmark);
  results.set_muted(false);
}

// Whether every result passed its check.
bool Run(const Arguments& arguments) {
  const internal::Stopwatch stopwatch;
  const int num_threads = internal::ResolveNumThreads(0);
  internal::Device& device = FirstDevice(arguments.settings);
  const internal::ScopedDevice current(device);
  const internal::OwnedQueue queue(device, num_threads);
  Results results(arguments.figures_path);
  StartUp(arguments.settings, queue, results);
  std::fprintf(stderr, "%s, %d threads; the start-up, which no time includes, took %.2f s\n",
               device.properties().name.c_str(), num_threads, stopwatch.seconds());

  bool passed = true;
  const std::vector<std::string>& inputs = arguments.inputs;
  // A batch of inputs is read on all threads, while nothing is being timed.
  for (int64_t first = 0; first < internal::SizeOf(inputs); first += num_threads) {
    std::vector<std::function<void(Benchmark&)>> batch(
        std::min<int64_t>(num_threads, internal::SizeOf(inputs) - first));
    internal::ParallelFor(num_threads, internal::SizeOf(batch), 1, [&](int64_t i) {
      batch[i] = LoadOrDefer(inputs[first + i], arguments.settings);
    });
    for (size_t i = 0; i < batch.size(); ++i) {
      Benchmark benchmark(arguments.settings, queue, results, InputName(inputs[first + i]));
      benchmark.Guard("the input", [&] { batch[i](benchmark); });
      batch[i] = nullptr;
      passed = passed && !benchmark.failed();
    }
  }
  results.PrintRatios();
  std::fprintf(stderr, "%s, in %.1f s\n", passed ? "every check passed" : "something failed",
               stopwatch.seconds());
  return passed;
}

}  // namespace
}  // namespace occator::benchmark

int main(int argc, char** argv) {
  namespace benchmark = occator::benchmark;
  bool passed = true;
  const occator::Status status = occator::internal::CatchAsStatus([&] {
    const benchmark::Arguments arguments = benchmark::Parse(argc, argv);
    if (arguments.wants_help) {
      std::fputs(benchmark::kUsage, stdout);
    } else if (arguments.wants_description) {
      benchmark::DescribeMachine(benchmark::FirstDevice(arguments.settings));
    } else {
      passed = benchmark::Run(arguments);
    }
  });
  if (status.ok()) return passed ? 0 : 1;
  std::fprintf(stderr, "occator_benchmark: %s\n", status.message().c_str());
  return status.code() == occator::StatusCode::kInvalidInput ? 2 : 1;
}
