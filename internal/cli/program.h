// What the programs occator and occator-mpi do around a command.

#ifndef OCCATOR_INTERNAL_CLI_PROGRAM_H_
#define OCCATOR_INTERNAL_CLI_PROGRAM_H_

#include "internal/cli/arguments.h"
#include "internal/cli/report.h"

namespace occator::internal {

// Fails unless the files that the command will write can be written.
void CheckOutputs(const Arguments& arguments);

// Prints the report or the failure, and returns the exit status. It looks for --json itself, since
// a usage error, too, is reported as JSON.
int PrintOutcome(const Status& status, const Report& report, int argc, const char* const* argv);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_PROGRAM_H_
