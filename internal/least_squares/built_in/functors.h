// The built-in functors. functors.cc compiles this list for the host, and functors_cuda.cu for
// GPUs.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_FUNCTORS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_FUNCTORS_H_

#include "internal/least_squares/built_in/built_in.h"
#include "occator/residuals/bal.h"
#include "occator/residuals/losses.h"
#include "occator/residuals/manifolds.h"
#include "occator/residuals/pose_graph.h"

namespace occator {

OCCATOR_BUILT_IN_LOSS(HuberLoss);
OCCATOR_BUILT_IN_LOSS(SoftLOneLoss);
OCCATOR_BUILT_IN_LOSS(CauchyLoss);
OCCATOR_BUILT_IN_LOSS(ArctanLoss);
OCCATOR_BUILT_IN_LOSS(TukeyLoss);

OCCATOR_BUILT_IN_MANIFOLD(QuaternionManifold);
OCCATOR_BUILT_IN_MANIFOLD(EigenQuaternionManifold);
OCCATOR_BUILT_IN_MANIFOLD(Se2Manifold);
OCCATOR_BUILT_IN_MANIFOLD(Se3Manifold);

OCCATOR_BUILT_IN_BATCH(BalObservation);

OCCATOR_BUILT_IN_BATCH(Se2Edge);
OCCATOR_BUILT_IN_BATCH(Se3Edge);
OCCATOR_BUILT_IN_BATCH(Se2OffsetEdge);
OCCATOR_BUILT_IN_BATCH(Se3OffsetEdge);
OCCATOR_BUILT_IN_BATCH(Se2PointEdge);
OCCATOR_BUILT_IN_BATCH(Se3PointEdge);
OCCATOR_BUILT_IN_BATCH(Se2BearingEdge);
OCCATOR_BUILT_IN_BATCH(Point2Edge);
OCCATOR_BUILT_IN_BATCH(Point3Edge);
OCCATOR_BUILT_IN_BATCH(Se2Prior);
OCCATOR_BUILT_IN_BATCH(Se3Prior);
OCCATOR_BUILT_IN_BATCH(Se2PositionPrior);
OCCATOR_BUILT_IN_BATCH(Se3PositionPrior);
OCCATOR_BUILT_IN_BATCH(Point2Prior);
OCCATOR_BUILT_IN_BATCH(Point3Prior);

}  // namespace occator

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_FUNCTORS_H_
