#include "benchmarks/least_squares/arrays.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <optional>

#include "benchmarks/least_squares/file_cost.h"
#include "benchmarks/least_squares/outliers.h"
#include "benchmarks/least_squares/own_functors.h"
#include "benchmarks/least_squares/rules.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/problems/file_problem.h"
#include "occator/least_squares.h"

namespace occator::benchmark {
namespace {

// One measure. Whatever it leaves false is the default.
struct ArrayMeasure {
  const char* name;
  bool stops_at_cost = false;
  bool mixed_precision = false;
  bool on_cpu = false;
  bool reuses_problem = false;
  // For scenes alone.
  bool own_functor = false;
};

// The first gives the reference cost of a problem that has none.
constexpr ArrayMeasure kArrayMeasures[] = {
    {"optimize_arrays"},
    {"to_cost", /*stops_at_cost=*/true},
    {"optimize_arrays_again", false, false, false, /*reuses_problem=*/true},
    {"optimize_arrays_mixed", false, /*mixed_precision=*/true},
    {"to_cost_mixed", /*stops_at_cost=*/true, /*mixed_precision=*/true},
    {"optimize_arrays_cpu", false, false, /*on_cpu=*/true},
    {"optimize_arrays_functor", false, false, false, false, /*own_functor=*/true},
};

class ArrayBenchmark {
 public:
  ArrayBenchmark(Benchmark& benchmark, internal::ProblemFile* file, bool robust)
      : benchmark_(benchmark),
        file_(*file),
        robust_(robust),
        arrays_(internal::NewFileProblem(file)) {
    for (const Span<double> values : arrays_->parameters()) {
      start_.emplace_back(values.data(), values.data() + values.size());
    }
    initial_cost_ = Cost();
    const auto& costs = benchmark.settings().reference_costs;
    if (costs.count(benchmark.input()) > 0) reference_cost_ = costs.at(benchmark.input());
  }

  void Time(const ArrayMeasure& measure) {
    const std::optional<double> cost_to_reach = CostToReach(measure);
    const SolverOptions options = OptionsOf(measure);
    std::optional<Problem> kept;
    if (measure.reuses_problem) kept = NewProblem();
    SolverSummary summary;
    const auto solve = [&](const SolverOptions& with) {
      internal::ThrowIfFailed(kept ? kept->Solve(with, &summary)
                                   : NewProblem(measure.own_functor).Solve(with, &summary));
    };

    SolverSummary checked;
    double final_cost = NAN;
    const auto check = [&] {
      checked = summary;
      final_cost = Cost();
      internal::Require(std::abs(Excess(summary.final_cost, final_cost)) <= kCostTolerance,
                        "the summary's cost is ", summary.final_cost, ", and the true one ",
                        final_cost);
      internal::Require(final_cost <= initial_cost_ * (1 + kCostTolerance), "the cost has risen");
      return cost_to_reach ? Excess(final_cost, *cost_to_reach) : 0;
    };
    int64_t device_bytes = 0;
    const auto warm_up = [&] { device_bytes = RunBriefly(options, solve); };
    Timing timing = benchmark_.Measure(
        {[&] { Restore(); }, [&] { solve(options); }, check, kCostTolerance, warm_up});
    if (!cost_to_reach) timing.error = NAN;
    if (&measure == kArrayMeasures) converged_cost_ = final_cost;

    const Series series = {"occator", measure.name};
    benchmark_.Record(series, timing);
    if (!measure.stops_at_cost) benchmark_.results().AddRatio({"ceres", "optimize"}, series);
    RecordFigures(series.name, checked, summary, final_cost, device_bytes);
  }

 private:
  BatchId AddWithOwnFunctor(Problem* problem) const {
    const auto& scene = std::get<internal::BalScene>(file_);
    static_assert(sizeof(OwnCamera) == sizeof(internal::BalScene::Pixel));
    const ParameterArrayId cameras = problem->AddParameters(arrays_->parameters()[0], 9);
    const ParameterArrayId points = problem->AddParameters(arrays_->parameters()[1], 3);
    return AddOwnCameras(
        {reinterpret_cast<const OwnCamera*>(scene.pixels.data()), scene.num_observations()},
        {cameras, scene.camera_indices}, {points, scene.point_indices}, problem);
  }

  Problem NewProblem(bool own_functor = false) const {
    Problem problem;
    for (const BatchId batch :
         own_functor ? std::vector{AddWithOwnFunctor(&problem)} : arrays_->AddTo(&problem)) {
      if (robust_) problem.SetLoss(batch, HuberLoss(kOutlierLossScale));
    }
    return problem;
  }

  void Restore() const {
    const std::vector<Span<double>> arrays = arrays_->parameters();
    for (size_t i = 0; i < arrays.size(); ++i) {
      std::copy(start_[i].begin(), start_[i].end(), arrays[i].data());
    }
  }

  double Cost() const {
    arrays_->StoreSolution();
    return FileCost(file_, robust_, benchmark_.num_threads());
  }

  // Relative, except that costs which only rounding keeps from 0 are all alike.
  double Excess(double cost, double reference) const {
    return (cost - reference) / std::max({reference, 1e-12 * initial_cost_, DBL_MIN});
  }

  double ReferenceCost() {
    if (!reference_cost_ && !converged_cost_) {
      Restore();
      internal::ThrowIfFailed(NewProblem().Solve(DefaultOptions()));
      converged_cost_ = Cost();
    }
    return reference_cost_ ? *reference_cost_ : *converged_cost_;
  }

  std::optional<double> CostToReach(const ArrayMeasure& measure) {
    if (measure.stops_at_cost) return ReferenceCost();
    const auto of_ceres =
        benchmark_.results().Find(benchmark_.input(), {"ceres", "optimize_final_cost"});
    if (of_ceres) return of_ceres;
    return reference_cost_ ? reference_cost_ : converged_cost_;
  }

  SolverOptions DefaultOptions() const {
    SolverOptions options;
    options.devices = benchmark_.settings().devices;
    if (std::holds_alternative<internal::G2oGraph>(file_))
      options.max_iterations = kMaxGraphIterations;
    return options;
  }

  SolverOptions OptionsOf(const ArrayMeasure& measure) {
    SolverOptions options = DefaultOptions();
    if (measure.on_cpu) options.devices = {kHost};
    if (measure.mixed_precision) options.precision = Precision::kMixed;
    if (!measure.stops_at_cost) return options;
    options.callback = [this, reference = ReferenceCost()](const IterationSummary& iteration) {
      const bool accepted = iteration.iteration == 0 || iteration.step_is_successful;
      const bool reached = accepted && Excess(iteration.cost, reference) <= kCostTolerance;
      return reached ? CallbackResult::kStop : CallbackResult::kContinue;
    };
    return options;
  }

  // Warms up, and returns how far the GPU's free memory fell.
  int64_t RunBriefly(const SolverOptions& options,
                     const std::function<void(const SolverOptions&)>& solve) const {
    const auto free_bytes = [&] {
      return benchmark_.on_gpu() ? benchmark_.queue().device().FreeBytes() : 0;
    };
    Restore();
    ReleaseCachedMemory();
    const int64_t free_before = free_bytes();
    int64_t fall = 0;
    const WarmUp warm_up;
    SolverOptions brief = options;
    brief.callback = [&](const IterationSummary& iteration) {
      fall = std::max(fall, free_before - free_bytes());
      if (warm_up.EndsAfter(iteration.iteration)) return CallbackResult::kStop;
      return options.callback ? options.callback(iteration) : CallbackResult::kContinue;
    };
    solve(brief);
    return fall;
  }

  void RecordFigures(const std::string& measure, const SolverSummary& first,
                     const SolverSummary& last, double final_cost, int64_t device_bytes) const {
    const auto figure = [&](const char* name, auto value) {
      benchmark_.Figure({"occator", measure + name}, static_cast<double>(value));
    };
    int64_t inner_iterations = 0;
    for (const IterationSummary& each : first.iterations) {
      if (!each.step_is_exact) inner_iterations += each.linear_solver_iterations;
    }
    figure("_final_cost", final_cost);
    figure("_iterations", internal::SizeOf(first.iterations) - 1);
    figure("_cg_iterations", inner_iterations);
    figure("_factorizations", first.num_factorizations);
    figure("_set_up_ms", 1e3 * last.setup_seconds);
    figure("_evaluation_ms", 1e3 * last.evaluation_seconds);
    figure("_linear_solver_ms", 1e3 * last.linear_solver_seconds);
    const bool on_gpu = first.devices != std::vector{kHost};
    figure("_on_gpu", on_gpu);
    if (on_gpu) {
      figure("_peak_bytes", first.peak_bytes);
      figure("_device_bytes", device_bytes);
    }
    for (const std::string& warning : first.warnings) {
      std::fprintf(stderr, "%s: %s\n", benchmark_.input().c_str(), warning.c_str());
    }
  }

  Benchmark& benchmark_;
  const internal::ProblemFile& file_;
  bool robust_;
  std::unique_ptr<internal::FileProblem> arrays_;
  std::vector<std::vector<double>> start_;
  double initial_cost_ = NAN;
  std::optional<double> reference_cost_;
  std::optional<double> converged_cost_;
};

}  // namespace

void BenchmarkArrays(Benchmark& benchmark, internal::ProblemFile* file, bool robust) {
  std::optional<ArrayBenchmark> arrays;
  for (const ArrayMeasure& measure : kArrayMeasures) {
    if (!benchmark.Wants({"occator", measure.name})) continue;
    if (measure.own_functor && !std::holds_alternative<internal::BalScene>(*file)) continue;
    if (!arrays) arrays.emplace(benchmark, file, robust);
    benchmark.Guard(measure.name, [&] { arrays->Time(measure); });
  }
}

}  // namespace occator::benchmark
