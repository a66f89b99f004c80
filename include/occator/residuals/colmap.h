// COLMAP's reprojection errors. Camera is one of colmap_cameras.h, such as colmap::SimpleRadial.
//
// A pose is x, y, z, qx, qy, qz, qw, on Se3Manifold: a translation t and a unit quaternion R, which
// take a point X to R X + t. COLMAP's files list the same numbers as qw, qx, qy, qz, x, y, z.

#ifndef OCCATOR_RESIDUALS_COLMAP_H_
#define OCCATOR_RESIDUALS_COLMAP_H_

#include "occator/residuals/colmap_cameras.h"
#include "occator/residuals/host_device.h"
#include "occator/residuals/rotation.h"

namespace occator {
namespace internal {

// A pose and the point that it moves. Both are copies, so that no store to a Jacobian makes the
// compiler read them again.
template <typename T>
struct MovedPoint {
  OCCATOR_INLINE MovedPoint(const T* pose, const T* from)
      : q{pose[6], pose[3], pose[4], pose[5]}, point{from[0], from[1], from[2]} {
    occator::UnitQuaternionRotatePoint(q, point, result);
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) result[i] += pose[i];
  }

  // The chain rule: from a gradient by `result` to those by the pose and by the point.
  OCCATOR_INLINE void PullBack(const T* gradient, T* by_pose, T* by_point) const {
    const T* v = q + 1;
    T cross[3];
    occator::CrossProduct(point, gradient, cross);
    const T v_point = occator::DotProduct(v, point);
    const T v_gradient = occator::DotProduct(v, gradient);
    const T point_gradient = occator::DotProduct(point, gradient);
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) {
      by_pose[i] = gradient[i];
      by_pose[3 + i] = 2 * (q[0] * cross[i] + v_point * gradient[i] + v_gradient * point[i] -
                            2 * point_gradient * v[i]);
    }
    by_pose[6] = 2 * occator::DotProduct(v, cross);
    const T inverse[4] = {-q[0], q[1], q[2], q[3]};
    occator::UnitQuaternionRotatePoint(inverse, gradient, by_point);
  }

  T q[4];
  T point[3];
  T result[3];
};

}  // namespace internal

// Where a camera sees a point, less where it was observed, in pixels.
template <typename Camera>
struct ColmapObservation {
  using BuiltIn = ColmapObservation;
  static constexpr int kNumResiduals = 2;
  static constexpr int kParameterSizes[3] = {7, 3, Camera::kSize};

  template <typename T>
  OCCATOR_INLINE bool operator()(const T* camera_from_world, const T* point, const T* intrinsics,
                                 T* residuals) const {
    Camera::Project(intrinsics, internal::MovedPoint<T>(camera_from_world, point).result,
                    residuals);
    residuals[0] -= ScalarOf<T>(x);
    residuals[1] -= ScalarOf<T>(y);
    return true;
  }

  // The residuals with their row-major Jacobians.
  OCCATOR_INLINE bool Evaluate(const double* const* parameters, double* residuals,
                               double* const* jacobians) const {
    const internal::MovedPoint<double> in_camera(parameters[0], parameters[1]);
    double pixel[2], by_local[2][3];
    Camera::Project(parameters[2], in_camera.result, pixel, jacobians[2], by_local);
    OCCATOR_UNROLL
    for (int i = 0; i < 2; ++i) {
      in_camera.PullBack(by_local[i], jacobians[0] + 7 * i, jacobians[1] + 3 * i);
    }
    residuals[0] = pixel[0] - x;
    residuals[1] = pixel[1] - y;
    return true;
  }

  double x;
  double y;
};

// The same for a camera that is mounted on a rig.
template <typename Camera>
struct ColmapRigObservation {
  using BuiltIn = ColmapRigObservation;
  static constexpr int kNumResiduals = 2;
  static constexpr int kParameterSizes[4] = {7, 3, Camera::kSize, 7};

  template <typename T>
  OCCATOR_INLINE bool operator()(const T* rig_from_world, const T* point, const T* intrinsics,
                                 const T* camera_from_rig, T* residuals) const {
    const internal::MovedPoint<T> in_rig(rig_from_world, point);
    return ColmapObservation<Camera>{x, y}(camera_from_rig, in_rig.result, intrinsics, residuals);
  }

  OCCATOR_INLINE bool Evaluate(const double* const* parameters, double* residuals,
                               double* const* jacobians) const {
    const internal::MovedPoint<double> in_rig(parameters[0], parameters[1]);
    double by_local[2 * 3];
    const double* const inner_parameters[] = {parameters[3], in_rig.result, parameters[2]};
    double* const inner_jacobians[] = {jacobians[3], by_local, jacobians[2]};
    ColmapObservation<Camera>{x, y}.Evaluate(inner_parameters, residuals, inner_jacobians);
    OCCATOR_UNROLL
    for (int i = 0; i < 2; ++i) {
      in_rig.PullBack(by_local + 3 * i, jacobians[0] + 7 * i, jacobians[1] + 3 * i);
    }
    return true;
  }

  double x;
  double y;
};

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_COLMAP_H_
