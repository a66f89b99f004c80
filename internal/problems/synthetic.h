// Generated problems of any size, the same from run to run.

#ifndef OCCATOR_INTERNAL_PROBLEMS_SYNTHETIC_H_
#define OCCATOR_INTERNAL_PROBLEMS_SYNTHETIC_H_

#include "internal/io/bal.h"
#include "internal/io/g2o.h"

namespace occator::internal {

// The standard deviation of an observation in the aerial survey. That of a graph's weighted errors
// is 1.
inline constexpr double kPixelNoise = 0.5;

// side x side cameras look down on rolling ground, with 60 points for each camera and up to 9 views
// of a point. Cameras and points start off their true values.
BalScene AerialSurvey(int side);

// A robot drives at random through side x side crossings, and recognizes those that it has seen.
// The poses start from its odometry, which drifts.
G2oGraph CityDrive(int side);

// Each pose is measured from the two before it, and starts off its true value.
G2oGraph PoseChain(int num_poses);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_SYNTHETIC_H_
