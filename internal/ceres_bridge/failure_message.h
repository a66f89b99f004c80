// Says which part of a ceres::Problem cannot be evaluated. These functions call the user's code
// once more, on the calling thread, so they are for a run that has already failed. Each returns
// whole sentences that start with a space, or nothing if it finds no fault.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_FAILURE_MESSAGE_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_FAILURE_MESSAGE_H_

#include <functional>
#include <string>

#include "internal/ceres_bridge/problem_blocks.h"

namespace occator::internal {

// The values that the parameter block with this index had in the evaluation that failed.
using ParameterValues = std::function<const double*(int parameter)>;

// What is wrong with one residual block, and its parameters and residuals.
std::string DescribeFailedResidual(const ProblemBlocks& blocks, int residual,
                                   const ParameterValues& values_of);

// The same for the first manifold whose PlusJacobian fails, or else the first residual block that
// does. An evaluation callback must have been prepared for Jacobians at these values.
std::string DescribeFailedEvaluation(const ProblemBlocks& blocks, const ParameterValues& values_of);

// DescribeFailedEvaluation at the values in the user's arrays. It calls the evaluation callback.
std::string DescribeFailedStart(const ceres::Problem& problem);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_FAILURE_MESSAGE_H_
