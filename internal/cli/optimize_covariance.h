// `occator optimize --covariance`, whatever the input's format.

#ifndef OCCATOR_INTERNAL_CLI_OPTIMIZE_COVARIANCE_H_
#define OCCATOR_INTERNAL_CLI_OPTIMIZE_COVARIANCE_H_

#include <optional>

#include "internal/cli/arguments.h"
#include "internal/cli/report.h"
#include "internal/problems/file_covariance.h"

namespace occator::internal {

// Nothing without --covariance. It comes before the solve, so that a mistake in --hold costs none.
std::optional<FileCovariance> RequestCovariance(const Arguments& arguments, FileProblem* problem);

// Computes it at the solution, writes its file, and adds to the report.
void WriteCovariance(const Arguments& arguments, const FileProblem& problem,
                     FileCovariance* covariance, Report* report);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_OPTIMIZE_COVARIANCE_H_
