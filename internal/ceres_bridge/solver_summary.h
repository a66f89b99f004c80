// Fills a ceres::Solver::Summary, in the order of these functions.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_SOLVER_SUMMARY_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_SOLVER_SUMMARY_H_

#include "ceres/problem.h"
#include "ceres/solver.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "internal/ceres_bridge/solver_options.h"
#include "internal/least_squares/minimizer/minimizer.h"

namespace occator::internal {

void SummarizeRequest(const ceres::Solver::Options& options, const ceres::Problem& problem,
                      ceres::Solver::Summary& summary);

void SummarizeStructure(const ProblemBlocks& blocks, const LinearSolverChoice& choice,
                        int num_threads, ceres::Solver::Summary& summary);

// Adds it to summary.iterations, and prints or logs its line if the options ask for that.
void SummarizeIteration(const ceres::Solver::Options& options, const IterationSummary& iteration,
                        ceres::Solver::Summary& summary);

void SummarizeResult(const MinimizerSummary& result, ceres::Solver::Summary& summary);

// Logs the message of a FAILURE, as Ceres does: many programs never read the summary.
void LogFailure(const ceres::Solver::Options& options, const ceres::Solver::Summary& summary);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_SOLVER_SUMMARY_H_
