// The solve of `occator optimize`, whatever the input's format.

#ifndef OCCATOR_INTERNAL_CLI_OPTIMIZATION_H_
#define OCCATOR_INTERNAL_CLI_OPTIMIZATION_H_

#include <vector>

#include "internal/cli/arguments.h"
#include "internal/cli/report.h"
#include "internal/problems/colmap_problem.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

// Fails on a loss or a linear solver that Optimize would refuse, before a large file is read.
void CheckOptimizeArguments(const Arguments& arguments);

// Solves as the arguments say, prints the progress, adds the problem's warnings and the result to
// the report, and stores the solution. Returns the cost at the start and after each iteration.
// With `ranks`, the problem is this rank's share, and the call is collective.
std::vector<double> Optimize(const Arguments& arguments, FileProblem* problem, Report* report,
                             Communicator* ranks = nullptr);

// What the arguments mean for a COLMAP model.
ColmapProblemOptions ColmapOptionsOf(const Arguments& arguments);
Arguments WithColmapLimits(Arguments arguments);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_OPTIMIZATION_H_
