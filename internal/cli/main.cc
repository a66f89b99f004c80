#include <cstdio>
#include <cstdlib>
#include <optional>

#include "internal/base/error.h"
#include "internal/cli/commands.h"
#include "internal/cli/program.h"
#include "internal/io/drafts.h"

namespace occator::internal {
namespace {

void RunCommand(const Arguments& arguments, Report* report) {
  CheckOutputs(arguments);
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
  Report report;
  std::optional<Arguments> arguments;
  const Status status = CatchAsStatus([&] {
    arguments = ParseArguments(argc, argv);
    if (arguments) RunCommand(*arguments, &report);
  });
  return status.ok() && !arguments ? 0 : PrintOutcome(status, report, argc, argv);
}

}  // namespace
}  // namespace occator::internal

int main(int argc, char** argv) {
  const int exit_status = occator::internal::Run(argc, argv);
  // Shutting down CUDA and OpenBLAS would only take time.
  std::fflush(nullptr);
  std::_Exit(exit_status);
}
