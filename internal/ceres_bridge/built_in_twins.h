// The built-in losses and manifolds that compute what some of Ceres's do, and run on a GPU.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_BUILT_IN_TWINS_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_BUILT_IN_TWINS_H_

#include <memory>
#include <typeinfo>

#include "internal/ceres_bridge/problem_blocks.h"
#include "internal/least_squares/problem/description.h"

namespace occator::internal {

enum class LossType { kNone, kHuber, kSoftLOne, kCauchy, kArctan, kTukey, kOther };

LossType LossTypeOf(const std::type_info& type);
// Ceres keeps a loss's scale private, so this reads it from the loss's values.
double ScaleOf(const ceres::LossFunction& loss, LossType type);
// Null unless it is valid, and has the values of `original`.
std::unique_ptr<Loss> MakeTwinLoss(const ceres::LossFunction& original, LossType type,
                                   double scale);

// If the blocks of the array all have manifolds of one type that has a twin, replaces the array's.
// `parameters` are indices into blocks.parameters.
void UseTwinManifold(const ProblemBlocks& blocks, Span<const int> parameters, bool also_subsets,
                     ParameterArray& array);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_BUILT_IN_TWINS_H_
