// How rotations and poses take a step.
//
// A manifold of your own is a struct with kSize, kTangentSize and Plus. Without a PlusJacobian,
// Plus must be a template, which is differentiated at a step of 0.

#ifndef OCCATOR_RESIDUALS_MANIFOLDS_H_
#define OCCATOR_RESIDUALS_MANIFOLDS_H_

#include <cmath>

#include "occator/residuals/host_device.h"

namespace occator {
namespace internal {

// A unit quaternion with its real part at kW and the others from kX on. As in Ceres, the step d
// multiplies it from the left by (cos |d|, d sin |d| / |d|).
template <int kW, int kX>
struct UnitQuaternion {
  static constexpr int kSize = 4;
  static constexpr int kTangentSize = 3;

  OCCATOR_HOST_DEVICE bool Plus(const double* q, const double* d, double* result) const {
    const double angle = std::sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    const double cosine = std::cos(angle);
    const double sinc = angle == 0 ? 1 : std::sin(angle) / angle;
    double derivative[kSize * kTangentSize];
    PlusJacobian(q, derivative);
    OCCATOR_UNROLL
    for (int i = 0; i < kSize; ++i) {
      const double* row = derivative + kTangentSize * i;
      result[i] = cosine * q[i] + sinc * (row[0] * d[0] + row[1] * d[1] + row[2] * d[2]);
    }
    return true;
  }

  // Column j is the j-th imaginary unit times q.
  OCCATOR_HOST_DEVICE bool PlusJacobian(const double* q, double* jacobian) const {
    OCCATOR_UNROLL
    for (int j = 0; j < kTangentSize; ++j) {
      const int next = kX + (j + 1) % 3;
      const int last = kX + (j + 2) % 3;
      jacobian[kTangentSize * kW + j] = -q[kX + j];
      jacobian[kTangentSize * (kX + j) + j] = q[kW];
      jacobian[kTangentSize * next + j] = -q[last];
      jacobian[kTangentSize * last + j] = q[next];
    }
    return true;
  }
};

}  // namespace internal

// w, x, y, z.
struct QuaternionManifold : internal::UnitQuaternion<0, 1> {
  using BuiltIn = QuaternionManifold;
};

// x, y, z, w, as Eigen stores them.
struct EigenQuaternionManifold : internal::UnitQuaternion<3, 0> {
  using BuiltIn = EigenQuaternionManifold;
};

// x, y and an angle, which stays in [−π, π).
struct Se2Manifold {
  using BuiltIn = Se2Manifold;
  static constexpr int kSize = 3;
  static constexpr int kTangentSize = 3;

  OCCATOR_HOST_DEVICE bool Plus(const double* pose, const double* d, double* result) const {
    constexpr double kTurn = 6.283185307179586;
    const double angle = pose[2] + d[2];
    result[0] = pose[0] + d[0];
    result[1] = pose[1] + d[1];
    result[2] = angle - kTurn * std::floor(angle / kTurn + 0.5);
    return true;
  }
  OCCATOR_HOST_DEVICE bool PlusJacobian(const double* /*pose*/, double* jacobian) const {
    for (int i = 0; i < kSize * kTangentSize; ++i) jacobian[i] = i % (kSize + 1) == 0 ? 1 : 0;
    return true;
  }
};

// x, y, z, and a unit quaternion qx, qy, qz, qw. A step is a shift, and then one of the quaternion.
struct Se3Manifold {
  using BuiltIn = Se3Manifold;
  static constexpr int kSize = 7;
  static constexpr int kTangentSize = 6;

  OCCATOR_HOST_DEVICE bool Plus(const double* pose, const double* d, double* result) const {
    for (int i = 0; i < 3; ++i) result[i] = pose[i] + d[i];
    return EigenQuaternionManifold().Plus(pose + 3, d + 3, result + 3);
  }
  OCCATOR_HOST_DEVICE bool PlusJacobian(const double* pose, double* jacobian) const {
    double turn[4 * 3];
    EigenQuaternionManifold().PlusJacobian(pose + 3, turn);
    OCCATOR_UNROLL
    for (int i = 0; i < kSize; ++i) {
      OCCATOR_UNROLL
      for (int j = 0; j < kTangentSize; ++j) {
        const bool turns = i >= 3 && j >= 3;
        jacobian[kTangentSize * i + j] = turns ? turn[3 * (i - 3) + j - 3] : (i == j ? 1 : 0);
      }
    }
    return true;
  }
};

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_MANIFOLDS_H_
