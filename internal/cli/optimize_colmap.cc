#include <memory>
#include <optional>
#include <vector>

#include "internal/base/stopwatch.h"
#include "internal/cli/commands.h"
#include "internal/cli/optimization.h"
#include "internal/cli/optimize_covariance.h"
#include "internal/cli/optimize_devices.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/plot.h"
#include "internal/problems/colmap_problem.h"

namespace occator::internal {

ColmapProblemOptions ColmapOptionsOf(const Arguments& arguments) {
  ColmapProblemOptions options;
  const auto choose = [](const std::optional<Treatment>& given, bool* refine) {
    if (given) *refine = given == Treatment::kRefine;
  };
  choose(arguments.focal_length, &options.refine_focal_length);
  choose(arguments.principal_point, &options.refine_principal_point);
  choose(arguments.distortion, &options.refine_distortion);
  choose(arguments.rigs, &options.refine_rigs);
  options.num_threads = arguments.num_threads;
  return options;
}

// COLMAP runs 100 iterations with no tolerance on the cost. This one ends close to where it does.
Arguments WithColmapLimits(Arguments arguments) {
  arguments.max_iterations = arguments.max_iterations.value_or(100);
  arguments.function_tolerance = arguments.function_tolerance.value_or(1e-8);
  return arguments;
}

void RunOptimizeColmap(const Arguments& arguments, Report* report) {
  CheckOptimizeArguments(arguments);
  if (arguments.output_is_folder) RequireWritableColmapFolder(arguments.output);
  StartGpusEarly(arguments);

  const Stopwatch stopwatch;
  ColmapModel model = ReadColmapModel(arguments.input, arguments.num_threads);
  const std::unique_ptr<FileProblem> problem = NewColmapProblem(&model, ColmapOptionsOf(arguments));
  report->Add({{"read_seconds", stopwatch.seconds()}});
  std::optional<FileCovariance> covariance = RequestCovariance(arguments, problem.get());

  const Geometry before = arguments.plot.empty() ? Geometry() : GeometryOf(model);
  const std::vector<double> costs = Optimize(WithColmapLimits(arguments), problem.get(), report);
  // The result goes first, so that a failure of the plot or the covariance does not lose it.
  if (arguments.output_is_folder) {
    WriteColmapModel(model, arguments.output, arguments.num_threads);
  } else if (!arguments.output.empty()) {
    WritePly(GeometryOf(model), arguments.output, arguments.num_threads);
  }
  if (!arguments.plot.empty()) WritePlot(before, GeometryOf(model), costs, arguments.plot);
  if (covariance) WriteCovariance(arguments, *problem, &*covariance, report);
}

}  // namespace occator::internal
