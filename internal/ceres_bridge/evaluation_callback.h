#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_EVALUATION_CALLBACK_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_EVALUATION_CALLBACK_H_

#include "ceres/evaluation_callback.h"
#include "ceres/problem.h"

namespace occator::internal {

// False for a Ceres 2.1 whose objects are not laid out as the released one's are. Only
// ceres::Solve can then serve a problem.
bool CanReadEvaluationCallbacks();

// The problem's evaluation callback, or null if it has none. Needs CanReadEvaluationCallbacks().
//
// With a callback, Ceres writes each point into the user's arrays and then calls it, before it
// evaluates any residual block. Without one, the arrays keep the start, and cost functions may
// read it there.
ceres::EvaluationCallback* EvaluationCallbackOf(const ceres::Problem& problem);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_EVALUATION_CALLBACK_H_
