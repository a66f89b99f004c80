// Where `occator optimize` runs. A process solves once, so unlike the library it must count the
// time that CUDA takes to start and to end.

#ifndef OCCATOR_INTERNAL_CLI_OPTIMIZE_DEVICES_H_
#define OCCATOR_INTERNAL_CLI_OPTIMIZE_DEVICES_H_

#include <vector>

#include "internal/cli/arguments.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

// If the arguments list GPUs, or the input's size calls for one, starts them on another thread.
void StartGpusEarly(const Arguments& arguments);

// The list of the arguments. Without one: {kHost} for a problem too small to repay CUDA's start,
// and else empty, which leaves the choice of a GPU to the library.
std::vector<int> DevicesToOptimizeOn(const Arguments& arguments, const FileProblem& problem);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_OPTIMIZE_DEVICES_H_
