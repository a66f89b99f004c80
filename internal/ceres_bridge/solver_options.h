// What becomes of the fields of ceres::Solver::Options. docs/ceres.md has the table.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_SOLVER_OPTIONS_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_SOLVER_OPTIONS_H_

#include <string>
#include <vector>

#include "ceres/solver.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "internal/least_squares/solve.h"

namespace occator::internal {

// The threads that Ceres would use for its `num_threads`, which is positive.
int UsableThreads(int requested);

// The option that only ceres::Solve supports, or an empty string.
std::string FindUnsupportedOption(const ceres::Solver::Options& options);

// Ceres's own checks, but for those of its libraries, which Occator does not use.
void RequireValidOptions(ceres::Solver::Options options);

// Replaces the libraries that this build of Ceres lacks by its default ones. Returns whether any
// was.
bool UseAvailableLibraries(ceres::Solver::Options& options);

// The linear solver that the options come to for one problem.
struct LinearSolverChoice {
  ceres::LinearSolverType type;
  ceres::PreconditionerType preconditioner;
  // A flag for each column, for the Schur solvers. The others leave the choice to the driver.
  std::vector<char> eliminated;
  // The number of columns in each group of the ordering.
  std::vector<int> group_sizes;
};

// Fails with kInvalidInput if the ordering does not suit the problem.
LinearSolverChoice ChooseLinearSolver(const ceres::Solver::Options& options,
                                      const ProblemBlocks& blocks, int num_threads);

DriverOptions ToDriverOptions(const ceres::Solver::Options& options,
                              const LinearSolverChoice& choice, bool has_bounds);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_SOLVER_OPTIONS_H_
