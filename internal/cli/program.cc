#include "internal/cli/program.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string_view>

#include "internal/base/error.h"
#include "internal/io/file.h"

namespace occator::internal {
namespace {

void CheckOutput(const std::string& path) {
  std::error_code not_a_file;
  Require(!std::filesystem::equivalent(path, "/dev/stdout", not_a_file), path,
          ": is also standard output, where the summary goes; name another file");
  RequireWritable(path);
}

}  // namespace

void CheckOutputs(const Arguments& arguments) {
  if (!arguments.output.empty() && !arguments.output_is_folder) CheckOutput(arguments.output);
  if (!arguments.plot.empty()) CheckOutput(arguments.plot);
  if (!arguments.covariance.empty()) CheckOutput(arguments.covariance);
}

int PrintOutcome(const Status& status, const Report& report, int argc, const char* const* argv) {
  const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  if (!status.ok()) std::cerr << "occator: " << status.message() << '\n';
  if (json || status.ok()) std::cout << (json ? report.Json(status) : report.Text()) << std::flush;
  if (!std::cout) std::cerr << "occator: cannot write the summary to standard output\n";
  if (!std::cout || status.code() == StatusCode::kInvalidInput) return 2;
  return status.ok() ? 0 : 1;
}

}  // namespace occator::internal
