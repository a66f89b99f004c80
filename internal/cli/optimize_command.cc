#include <memory>
#include <optional>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/stopwatch.h"
#include "internal/cli/commands.h"
#include "internal/cli/optimization.h"
#include "internal/cli/optimize_covariance.h"
#include "internal/cli/optimize_devices.h"
#include "internal/io/file.h"
#include "internal/io/plot.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

void RunOptimize(const Arguments& arguments, Report* report) {
  CheckOptimizeArguments(arguments);
  StartGpusEarly(arguments);

  const Stopwatch stopwatch;
  const int num_threads = arguments.num_threads;
  ProblemFile file = ReadProblemFile(arguments.input, num_threads);
  const std::unique_ptr<FileProblem> problem = NewFileProblem(&file, num_threads);
  report->Add({{"read_seconds", stopwatch.seconds()}});
  std::optional<FileCovariance> covariance = RequestCovariance(arguments, problem.get());

  const Geometry before = arguments.plot.empty() ? Geometry() : GeometryOf(file);
  const std::vector<double> costs = Optimize(arguments, problem.get(), report);
  // The result goes first, so that a failure of the plot or the covariance does not lose it.
  if (FormatExtension(arguments.output) == ".ply") {
    WritePly(GeometryOf(file), arguments.output, num_threads);
  } else if (!arguments.output.empty()) {
    WriteProblemFile(file, arguments.output, num_threads);
  }
  const Status status = CatchAsStatus([&] {
    if (covariance) WriteCovariance(arguments, *problem, &*covariance, report);
  });
  if (!arguments.plot.empty()) {
    Geometry after = GeometryOf(file);
    const auto* graph = std::get_if<G2oGraph>(&file);
    if (covariance && status.ok() && graph != nullptr) {
      after.ellipses = covariance->Ellipses(*graph);
    }
    WritePlot(before, after, costs, arguments.plot);
  }
  ThrowIfFailed(status);
}

}  // namespace occator::internal
