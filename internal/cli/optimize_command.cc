#include <memory>
#include <vector>

#include "internal/base/stopwatch.h"
#include "internal/cli/commands.h"
#include "internal/cli/optimization.h"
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

  const Geometry before = arguments.plot.empty() ? Geometry() : GeometryOf(file);
  const std::vector<double> costs = Optimize(arguments, problem.get(), report);
  // The result goes first, so that a plot which cannot be written does not lose it.
  if (FormatExtension(arguments.output) == ".ply") {
    WritePly(GeometryOf(file), arguments.output, num_threads);
  } else if (!arguments.output.empty()) {
    WriteProblemFile(file, arguments.output, num_threads);
  }
  if (!arguments.plot.empty()) WritePlot(before, GeometryOf(file), costs, arguments.plot);
}

}  // namespace occator::internal
