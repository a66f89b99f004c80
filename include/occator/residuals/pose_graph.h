// The edges and priors of pose graphs with point landmarks, with the costs that g2o gives them.
//
// An SE(2) pose is (x, y, angle), and an SE(3) pose is (x, y, z, qx, qy, qz, qw) with a unit
// quaternion. A pose maps its own frame to the world's. The error of a pose is its translation,
// and then its angle in [-pi, pi), or the (qx, qy, qz) of its quaternion with qw >= 0.
//
// Each residual is W times the error, where W is the row-major `sqrt_information` and WᵀW is the
// information matrix; information.h computes it. Quaternions of measurements and offsets may have
// any length but 0. The names are at the end of this file.

#ifndef OCCATOR_RESIDUALS_POSE_GRAPH_H_
#define OCCATOR_RESIDUALS_POSE_GRAPH_H_

#include <type_traits>

#include "occator/residuals/dual.h"
#include "occator/residuals/host_device.h"
#include "occator/residuals/poses.h"

namespace occator {
namespace internal {

template <int kSize, typename T>
OCCATOR_INLINE void Whiten(const double* sqrt_information, const T* error, T* residuals) {
  OCCATOR_UNROLL
  for (int row = 0; row < kSize; ++row) {
    const double* weights = sqrt_information + row * kSize;
    T sum = ScalarOf<T>(weights[0]) * error[0];
    OCCATOR_UNROLL
    for (int i = 1; i < kSize; ++i) sum += ScalarOf<T>(weights[i]) * error[i];
    residuals[row] = sum;
  }
}

template <int kSize, typename T>
OCCATOR_INLINE void PointResiduals(const T* point, const double* measurement,
                                   const double* sqrt_information, T* residuals) {
  T error[kSize];
  OCCATOR_UNROLL
  for (int i = 0; i < kSize; ++i) error[i] = point[i] - ScalarOf<T>(measurement[i]);
  Whiten<kSize>(sqrt_information, error, residuals);
}

template <typename Group, typename T>
OCCATOR_INLINE void PoseResiduals(const T* pose, const double* measurement,
                                  const double* sqrt_information, T* residuals) {
  ScalarOf<T> measured[Group::kPoseSize];
  Group::Load(measurement, measured);
  T error[Group::kPoseSize];
  Group::Between(measured, pose, error);
  Group::ToError(error);
  Whiten<Group::kDegreesOfFreedom>(sqrt_information, error, residuals);
}

}  // namespace internal

// Over two poses: the error of inverse(measurement) * inverse(from) * to.
template <typename Group>
struct PoseEdge {
  using BuiltIn = PoseEdge;
  static constexpr int kNumResiduals = Group::kDegreesOfFreedom;
  static constexpr int kParameterSizes[] = {Group::kPoseSize, Group::kPoseSize};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* from, const T* to, T* residuals) const {
    T relative[Group::kPoseSize];
    Group::Between(from, to, relative);
    internal::PoseResiduals<Group>(relative, measurement, sqrt_information, residuals);
    return true;
  }

  // In SE(3), a gradient for each residual takes far less work than Duals of 14 variables do.
  template <typename T, typename Se3 = Group, typename = std::enable_if_t<Se3::kPoseSize == 7>>
  OCCATOR_HOST_DEVICE bool Evaluate(const T* const* parameters, T* residuals,
                                    T* const* jacobians) const {
    T from[7], to[7], measured[7], relative[7], error[7];
    OCCATOR_UNROLL
    for (int i = 0; i < 7; ++i) from[i] = parameters[0][i], to[i] = parameters[1][i];
    Se3::Load(measurement, measured);
    Se3::Between(from, to, relative);
    Se3::Between(measured, relative, error);
    const T sign = error[6] < 0 ? -1 : 1;
    Se3::ToError(error);
    internal::Whiten<6>(sqrt_information, error, residuals);
    for (int row = 0; row < 6; ++row) {
      T by_error[7] = {}, by_measured[7], by_relative[7], by_from[7], by_to[7];
      OCCATOR_UNROLL
      for (int i = 0; i < 6; ++i)
        by_error[i] = T(sqrt_information[6 * row + i]) * (i < 3 ? 1 : sign);
      Se3::BetweenGradients(measured, relative, by_error, by_measured, by_relative);
      Se3::BetweenGradients(from, to, by_relative, by_from, by_to);
      OCCATOR_UNROLL
      for (int i = 0; i < 7; ++i) {
        jacobians[0][7 * row + i] = by_from[i];
        jacobians[1][7 * row + i] = by_to[i];
      }
    }
    return true;
  }

  double measurement[Group::kPoseSize];
  double sqrt_information[kNumResiduals * kNumResiduals];
};

// Over two poses that carry sensors: a PoseEdge between from * from_offset and to * to_offset.
template <typename Group>
struct OffsetPoseEdge {
  using BuiltIn = OffsetPoseEdge;
  static constexpr int kNumResiduals = Group::kDegreesOfFreedom;
  static constexpr int kParameterSizes[] = {Group::kPoseSize, Group::kPoseSize};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* from, const T* to, T* residuals) const {
    ScalarOf<T> offset[Group::kPoseSize];
    T relative[Group::kPoseSize], sensor[Group::kPoseSize];
    Group::Between(from, to, relative);
    Group::Load(to_offset, offset);
    Group::Compose(relative, offset, sensor);
    Group::Load(from_offset, offset);
    Group::Between(offset, sensor, relative);
    internal::PoseResiduals<Group>(relative, measurement, sqrt_information, residuals);
    return true;
  }

  double measurement[Group::kPoseSize];
  double sqrt_information[kNumResiduals * kNumResiduals];
  double from_offset[Group::kPoseSize];
  double to_offset[Group::kPoseSize];
};

// Over a pose and a point: inverse(pose) * point - measurement. For a sensor at the offset (R, t)
// from the pose, give the measurement R z + t and the weights W Rᵀ.
template <typename Group>
struct LandmarkEdge {
  using BuiltIn = LandmarkEdge;
  static constexpr int kNumResiduals = Group::kPointSize;
  static constexpr int kParameterSizes[] = {Group::kPoseSize, Group::kPointSize};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* pose, const T* point, T* residuals) const {
    T local[kNumResiduals];
    Group::ApplyInverse(pose, point, local);
    internal::PointResiduals<kNumResiduals>(local, measurement, sqrt_information, residuals);
    return true;
  }

  double measurement[kNumResiduals];
  double sqrt_information[kNumResiduals * kNumResiduals];
};

// Over an SE(2) pose and a point: the measurement less the angle at which the pose sees the point.
struct Se2BearingEdge {
  using BuiltIn = Se2BearingEdge;
  static constexpr int kNumResiduals = 1;
  static constexpr int kParameterSizes[] = {3, 2};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* pose, const T* point, T* residuals) const {
    const T bearing = atan2(point[1] - pose[1], point[0] - pose[0]) - pose[2];
    const T error = internal::Se2::Wrap(ScalarOf<T>(measurement[0]) - bearing);
    internal::Whiten<1>(sqrt_information, &error, residuals);
    return true;
  }

  double measurement[1];
  double sqrt_information[1];
};

// Over two points: to - from - measurement.
template <int kSize>
struct PointEdge {
  using BuiltIn = PointEdge;
  static constexpr int kNumResiduals = kSize;
  static constexpr int kParameterSizes[] = {kSize, kSize};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* from, const T* to, T* residuals) const {
    T difference[kSize];
    OCCATOR_UNROLL
    for (int i = 0; i < kSize; ++i) difference[i] = to[i] - from[i];
    internal::PointResiduals<kSize>(difference, measurement, sqrt_information, residuals);
    return true;
  }

  double measurement[kSize];
  double sqrt_information[kSize * kSize];
};

// Over a pose: the error of inverse(measurement) * pose.
struct Se2Prior {
  using BuiltIn = Se2Prior;
  static constexpr int kNumResiduals = 3;
  static constexpr int kParameterSizes[] = {3};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* pose, T* residuals) const {
    internal::PoseResiduals<internal::Se2>(pose, measurement, sqrt_information, residuals);
    return true;
  }

  double measurement[3];
  double sqrt_information[9];
};

// Over a pose that carries a sensor: the error of inverse(measurement) * pose * offset.
struct Se3Prior {
  using BuiltIn = Se3Prior;
  static constexpr int kNumResiduals = 6;
  static constexpr int kParameterSizes[] = {7};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* pose, T* residuals) const {
    ScalarOf<T> unit_offset[7];
    internal::Se3::Load(offset, unit_offset);
    T sensor[7];
    internal::Se3::Compose(pose, unit_offset, sensor);
    internal::PoseResiduals<internal::Se3>(sensor, measurement, sqrt_information, residuals);
    return true;
  }

  double measurement[7];
  double sqrt_information[36];
  double offset[7] = {0, 0, 0, 0, 0, 0, 1};
};

// Over a point or a pose of kBlockSize values: its position less the measurement.
template <int kSize, int kBlockSize>
struct PositionPrior {
  using BuiltIn = PositionPrior;
  static constexpr int kNumResiduals = kSize;
  static constexpr int kParameterSizes[] = {kBlockSize};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* block, T* residuals) const {
    internal::PointResiduals<kSize>(block, measurement, sqrt_information, residuals);
    return true;
  }

  double measurement[kSize];
  double sqrt_information[kSize * kSize];
};

// Each model, with its tag in a g2o file. Se2BearingEdge is EDGE_BEARING_SE2_XY, Se2Prior is
// EDGE_PRIOR_SE2, and Se3Prior is EDGE_SE3_PRIOR.
using Se2Edge = PoseEdge<internal::Se2>;              // EDGE_SE2
using Se3Edge = PoseEdge<internal::Se3>;              // EDGE_SE3:QUAT
using Se2OffsetEdge = OffsetPoseEdge<internal::Se2>;  // EDGE_SE2_OFFSET
using Se3OffsetEdge = OffsetPoseEdge<internal::Se3>;  // EDGE_SE3_OFFSET
using Se2PointEdge = LandmarkEdge<internal::Se2>;     // EDGE_SE2_XY, EDGE_SE2_POINTXY_OFFSET
using Se3PointEdge = LandmarkEdge<internal::Se3>;     // EDGE_SE3_TRACKXYZ
using Point2Edge = PointEdge<2>;                      // EDGE_POINTXY
using Point3Edge = PointEdge<3>;                      // EDGE_POINTXYZ
using Se2PositionPrior = PositionPrior<2, 3>;         // EDGE_PRIOR_SE2_XY
using Se3PositionPrior = PositionPrior<3, 7>;         // EDGE_SE3_XYZ_PRIOR
using Point2Prior = PositionPrior<2, 2>;              // EDGE_PRIOR_XY
using Point3Prior = PositionPrior<3, 3>;              // EDGE_POINTXYZ_PRIOR

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_POSE_GRAPH_H_
