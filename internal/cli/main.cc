#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string_view>

#include "internal/base/error.h"
#include "internal/cli/commands.h"
#include "internal/io/drafts.h"
#include "internal/io/file.h"

namespace occator::internal {
namespace {

void CheckOutput(const std::string& path) {
  std::error_code not_a_file;
  Require(!std::filesystem::equivalent(path, "/dev/stdout", not_a_file), path,
          ": is also standard output, where the summary goes; name another file");
  RequireWritable(path);
}

void RunCommand(const Arguments& arguments, Report* report) {
  if (!arguments.output.empty() && !arguments.output_is_folder) CheckOutput(arguments.output);
  if (!arguments.plot.empty()) CheckOutput(arguments.plot);
  switch (arguments.command) {
    case Command::kSolve:
      return RunSolve(arguments, report);
    case Command::kOptimize:
      return RunOptimize(arguments, report);
    case Command::kOptimizeColmap:
      return RunOptimizeColmap(arguments, report);
    case Command::kDevices:
      return RunDevices(arguments, report);
  }
}

int Run(int argc, char** argv) {
  CleanUpOutputOnSignals();
  // Found here because a usage error, too, is reported as JSON.
  const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  Report report;
  std::optional<Arguments> arguments;
  const Status status = CatchAsStatus([&] {
    arguments = ParseArguments(argc, argv);
    if (arguments) RunCommand(*arguments, &report);
  });
  if (status.ok() && !arguments) return 0;

  if (!status.ok()) std::cerr << "occator: " << status.message() << '\n';
  if (json || status.ok()) std::cout << (json ? report.Json(status) : report.Text()) << std::flush;
  if (!std::cout) std::cerr << "occator: cannot write the summary to standard output\n";
  if (!std::cout || status.code() == StatusCode::kInvalidInput) return 2;
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace occator::internal

int main(int argc, char** argv) {
  const int exit_status = occator::internal::Run(argc, argv);
  // Shutting down CUDA and OpenBLAS would only take time.
  std::fflush(nullptr);
  std::_Exit(exit_status);
}
