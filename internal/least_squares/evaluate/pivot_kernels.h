// The kernels that find a scene far from the origin, and turn its cameras about their own centres.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_PIVOT_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_PIVOT_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "internal/least_squares/evaluate/far_scene.h"
#include "internal/least_squares/evaluate/step_kernels.h"
#include "occator/residuals/rotation.h"

namespace occator::internal {

// Where t starts, in the block and in its step.
OCCATOR_HOST_DEVICE inline int TranslationOf(PoseForm form) {
  return form == PoseForm::kAngleAxis ? 3 : 0;
}

OCCATOR_HOST_DEVICE inline void RotateByPose(PoseForm form, const double* pose, const double* point,
                                             double* result) {
  if (form == PoseForm::kAngleAxis) return occator::AngleAxisRotatePoint(pose, point, result);
  const double quaternion[4] = {pose[6], pose[3], pose[4], pose[5]};
  occator::UnitQuaternionRotatePoint(quaternion, point, result);
}

// For every `stride`-th entry of a batch: the squared ratio of its point's distances from the
// origin and from the camera. The first sum is over the entries whose pose fits R X + t, and the
// second over those where t is rather the camera's position. The third counts the entries.
struct SumRemoteness : TallySums<3> {
  // Limits the weight of one entry.
  static constexpr double kMost = 1e8;

  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    const double* pose = poses + pose_indices[i * stride] * pose_size;
    const double* point = points + int64_t{point_indices[i * stride]} * 3;
    const double* t = pose + TranslationOf(form);
    double turned[3];
    RotateByPose(form, pose, point, turned);
    double from_camera = 0;
    double from_t = 0;
    for (int k = 0; k < 3; ++k) {
      from_camera += (turned[k] + t[k]) * (turned[k] + t[k]);
      from_t += (point[k] - t[k]) * (point[k] - t[k]);
    }
    const bool fits = from_camera <= 4 * from_t;
    const double ratio = occator::DotProduct(point, point) / (fits ? from_camera : from_t);
    if (ratio > 0) sums[fits ? 0 : 1] += ratio < kMost ? ratio : kMost;
    sums[2] += 1;
  }

  const double* poses;
  const double* points;
  const int* pose_indices;
  const int* point_indices;
  int64_t stride;
  int64_t pose_size;
  PoseForm form;
};

// For every `stride`-th point: adds 1 if the origin is `ratio` times as far from it as the point
// half the array away, and else -1.
struct VoteOnCluster : TallySums<1> {
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    const double* point = points + i * stride * size;
    const double* other = points + (i * stride + num_points / 2) % num_points * size;
    double from_origin = 0;
    double from_other = 0;
    for (int k = 0; k < size; ++k) {
      from_origin += point[k] * point[k];
      from_other += (point[k] - other[k]) * (point[k] - other[k]);
    }
    sums[0] += from_origin > ratio * ratio * from_other ? 1 : -1;
  }

  const double* points;
  int64_t num_points;
  int64_t size;
  int64_t stride;
  double ratio;
};

// For every `stride`-th block: adds 1 if one of its first six numbers, which would include some of
// a translation, exceeds `least`, and else -1.
struct VoteOnMagnitude : TallySums<1> {
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    double largest = 0;
    for (int k = 0; k < size && k < 6; ++k) {
      largest = fmax(largest, fabs(values[i * stride * size + k]));
    }
    sums[0] += largest > least ? 1 : -1;
  }

  const double* values;
  int64_t size;
  int64_t stride;
  double least;
};

// An array of poses at a point, with a step.
struct PivotedArray {
  // Whether coordinate k of t follows the rotation. It does not if it is held, or if a slight turn
  // would take it to a bound.
  OCCATOR_HOST_DEVICE bool Follows(int64_t block, int k) const {
    constexpr double kSlightTurn = 1e-4;
    const int first = TranslationOf(form);
    if (!array.Varies(block) || array.PlaceOf(block, first + k) < 0) return false;
    const double* t = x + block * array.size + first;
    const double reach = kSlightTurn * sqrt(occator::DotProduct(t, t));
    return array.Clamp(block, first + k, t[k] - reach) == t[k] - reach &&
           array.Clamp(block, first + k, t[k] + reach) == t[k] + reach;
  }

  ArrayStep array;
  const double* x;
  PoseForm form;
};

// For each block: its scaled step, plus the change of t that keeps the camera's centre, −Rᵀt, in
// place while it turns.
struct PivotStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    const ArrayStep& array = poses.array;
    if (!array.Varies(block)) return;
    const int first = TranslationOf(poses.form);
    double turn[3] = {};
    for (int j = 0; j < array.tangent_size; ++j) {
      const int place = array.PlaceOf(block, j);
      if (place < 0) continue;
      result[place] = array.At(place);
      if (j >= 3 - first && j < 6 - first) turn[j - (3 - first)] = array.At(place);
    }
    if (turn[0] == 0 && turn[1] == 0 && turn[2] == 0) return;
    const double* pose = poses.x + block * array.size;
    const double* t = pose + first;
    double after[3];
    if (poses.form == PoseForm::kAngleAxis) {
      const double inverse[3] = {-pose[0], -pose[1], -pose[2]};
      double unturned[3];
      occator::AngleAxisRotatePoint(inverse, t, unturned);
      for (int k = 0; k < 3; ++k) turn[k] = array.Clamp(block, k, pose[k] + turn[k]);
      occator::AngleAxisRotatePoint(turn, unturned, after);
    } else {
      // A quaternion's step is half the angle.
      for (double& angle : turn) angle *= 2;
      occator::AngleAxisRotatePoint(turn, t, after);
    }
    for (int k = 0; k < 3; ++k) {
      if (poses.Follows(block, k)) result[array.PlaceOf(block, first + k)] += after[k] - t[k];
    }
  }

  PivotedArray poses;
  double* result;
};

// For each block: the derivative of that at a step of 0. A manifold's own is there already.
struct DifferentiatePivot {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    const int width = poses.array.tangent_size;
    const int first = TranslationOf(poses.form);
    const double* pose = poses.x + block * poses.array.size;
    double* jacobian = jacobians + block * poses.array.size * width;
    // Column j is the axis about which coordinate j of the step turns.
    double axes[3][3] = {{2, 0, 0}, {0, 2, 0}, {0, 0, 2}};
    if (poses.form == PoseForm::kAngleAxis) {
      for (int i = 0; i < width * width; ++i) jacobian[i] = i % (width + 1) == 0 ? 1 : 0;
      const Rodrigues<double> r(occator::DotProduct(pose, pose));
      RodriguesMatrix(r.a, r.b, r.c, pose, axes);
    }
    for (int j = 0; j < 3; ++j) {
      const double axis[3] = {axes[0][j], axes[1][j], axes[2][j]};
      double velocity[3];
      occator::CrossProduct(axis, pose + first, velocity);
      for (int k = 0; k < 3; ++k) {
        jacobian[(first + k) * width + 3 - first + j] = poses.Follows(block, k) ? velocity[k] : 0;
      }
    }
  }

  PivotedArray poses;
  double* jacobians;
};

// For each block: the step of an arbitrary turn. `follow` is the part of its change of t that is
// left in: 1 turns the camera about its centre, and 0 about the origin.
struct WriteTurn {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    if (!array.Varies(block)) return;
    const int first = TranslationOf(form);
    const double* jacobian = jacobians + block * array.size * array.tangent_size;
    const double turn[3] = {0.6, -0.5, 0.7};
    for (int j = 0; j < 3; ++j) {
      const int place = array.PlaceOf(block, 3 - first + j);
      if (place < 0) continue;
      step[place] = turn[j];
      for (int k = 0; k < 3; ++k) {
        const int of_t = array.PlaceOf(block, first + k);
        const double velocity = jacobian[(first + k) * array.tangent_size + 3 - first + j];
        if (of_t >= 0) step[of_t] += (follow - 1) * turn[j] * velocity;
      }
    }
  }

  ArrayStep array;
  PoseForm form;
  // From DifferentiatePivot.
  const double* jacobians;
  double follow;
  // Starts as 0.
  double* step;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_PIVOT_KERNELS_H_
