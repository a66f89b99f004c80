#include "internal/cli/optimize_covariance.h"

#include <filesystem>

#include "internal/base/error.h"
#include "internal/base/stopwatch.h"
#include "internal/cli/optimize_devices.h"

namespace occator::internal {

std::optional<FileCovariance> RequestCovariance(const Arguments& arguments, FileProblem* problem) {
  if (arguments.covariance.empty()) return std::nullopt;
  const auto resolve = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  const std::filesystem::path target = resolve(arguments.covariance);
  const std::filesystem::path stem = target.stem();
  const bool is_of_a_model = arguments.command == Command::kOptimizeColmap &&
                             (stem == "cameras" || stem == "images" || stem == "points3D" ||
                              stem == "rigs" || stem == "frames") &&
                             (target.extension() == ".txt" || target.extension() == ".bin");
  for (const std::string& other : {arguments.input, arguments.output, arguments.plot}) {
    if (other.empty() || target.empty()) continue;
    Require(resolve(other) != target &&
                !(is_of_a_model && resolve(other) / target.filename() == target),
            "--covariance would overwrite ", arguments.covariance, "; name another file");
  }
  return FileCovariance(problem, arguments.holds);
}

void WriteCovariance(const Arguments& arguments, const FileProblem& problem,
                     FileCovariance* covariance, Report* report) {
  const Stopwatch stopwatch;
  CovarianceOptions options;
  options.devices = DevicesToOptimizeOn(arguments, problem);
  options.memory_limit = arguments.memory_limit;
  options.factorizer = arguments.factorizer.value_or(options.factorizer);
  options.num_threads = arguments.num_threads;
  const CovarianceSummary summary = covariance->Compute(ParseLoss(arguments.loss), options);
  for (const std::string& warning : summary.warnings) report->Warn(warning);
  if (const int64_t count = covariance->CountUnbounded(); count > 0) {
    report->Warn(Concat("blocks that nothing determines, given infinite variances: ", count));
  }
  report->Add({{"covariance_held", FormatHolds(covariance->holds())},
               {"covariance_error", summary.relative_error},
               {"covariance_seconds", stopwatch.seconds()}});
  covariance->Write(arguments.covariance, arguments.num_threads);
}

}  // namespace occator::internal
