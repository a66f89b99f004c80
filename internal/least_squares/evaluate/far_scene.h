// Recognizes a scene that lies far from the origin, as in map coordinates.
//
// A pose that takes X to R X + t turns about the origin. Far from it, a small turn takes a long
// translation to make up for. The damping suppresses that combination, and no linear step follows
// its curve, so Levenberg-Marquardt crawls. The cure is a step that turns each camera about its own
// centre. That changes the path alone, and no parameter, residual or minimum.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_FAR_SCENE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_FAR_SCENE_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/problem/device_problem.h"

namespace occator::internal {

// How a block holds R and t: at its start as BAL's camera does, or on Se3Manifold.
enum class PoseForm : int64_t { kNone, kAngleAxis, kQuaternion };

struct FarScene {
  // Whether a small decrease of the cost is no sign of a minimum.
  bool may_stall() const { return turns_about_origin || has_other_batches; }

  // Empty, or for each array the form of its poses if they need that step.
  std::vector<PoseForm> pivots;
  // With those: how far the points are from the origin, in distances from their cameras, if the
  // forms are right. 0 unless that is so far that the first damping can hide a whole direction.
  std::vector<double> remoteness;
  // The factor by which they must lower the curvature of a turn, to be believed.
  double least_gain = 2;
  // Whether the scene is far and some cameras may not get the step: their form is unknown, or a
  // translation is held or bounded.
  bool turns_about_origin = false;
  // Whether some batches are not images in those cameras, so that the step may not suit them.
  bool has_other_batches = false;
};

// Judges by the shapes of the batches and a sample of the start, so it also recognizes a user's own
// functor with such poses. That is a guess, which the minimizer tests on the Jacobian.
FarScene FindFarScene(DeviceProblem& problem, const Point& start);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_FAR_SCENE_H_
