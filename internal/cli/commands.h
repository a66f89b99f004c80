// Each command adds to the report as it goes, and throws Error if it has no usable result.

#ifndef OCCATOR_INTERNAL_CLI_COMMANDS_H_
#define OCCATOR_INTERNAL_CLI_COMMANDS_H_

#include "internal/base/communicator.h"
#include "internal/cli/arguments.h"
#include "internal/cli/report.h"

namespace occator::internal {

void RunSolve(const Arguments& arguments, Report* report);
// Collective. The arguments have this rank's device.
void RunSolveOnRanks(const Arguments& arguments, Communicator& ranks, Report* report);
void RunOptimize(const Arguments& arguments, Report* report);
void RunOptimizeColmap(const Arguments& arguments, Report* report);
// For any format. Collective, with this rank's device in the arguments.
void RunOptimizeOnRanks(const Arguments& arguments, Communicator& ranks, Report* report);
void RunDevices(const Arguments& arguments, Report* report);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_COMMANDS_H_
