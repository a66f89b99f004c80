// Rigid motions as g2o stores them, for functors. Where a function takes two types, one may be a
// Dual and the other its scalar. A result must not overlap an argument.

#ifndef OCCATOR_RESIDUALS_POSES_H_
#define OCCATOR_RESIDUALS_POSES_H_

#include "occator/residuals/dual.h"
#include "occator/residuals/host_device.h"

namespace occator::internal {

// x, y, angle.
struct Se2 {
  static constexpr int kPoseSize = 3;
  static constexpr int kPointSize = 2;
  static constexpr int kDegreesOfFreedom = 3;

  // A pose as it is given, in the precision of S.
  template <typename S>
  OCCATOR_INLINE static void Load(const double* pose, S* result) {
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) result[i] = S(pose[i]);
  }

  // pose * point.
  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Apply(const A* pose, const B* point, T* result) {
    const A c = cos(pose[2]), s = sin(pose[2]);
    result[0] = pose[0] + (c * point[0] - s * point[1]);
    result[1] = pose[1] + (s * point[0] + c * point[1]);
  }

  // inverse(pose) * point.
  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void ApplyInverse(const A* pose, const B* point, T* result) {
    const A c = cos(pose[2]), s = sin(pose[2]);
    const T x = point[0] - pose[0], y = point[1] - pose[1];
    result[0] = c * x + s * y;
    result[1] = c * y - s * x;
  }

  // a * b.
  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Compose(const A* a, const B* b, T* result) {
    Apply(a, b, result);
    result[2] = a[2] + b[2];
  }

  // inverse(a) * b.
  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Between(const A* a, const B* b, T* result) {
    ApplyInverse(a, b, result);
    result[2] = b[2] - a[2];
  }

  // Makes the first kDegreesOfFreedom values of a pose g2o's error vector.
  template <typename T>
  OCCATOR_INLINE static void ToError(T* pose) {
    pose[2] = Wrap(pose[2]);
  }

  // Into [-pi, pi).
  template <typename T>
  OCCATOR_INLINE static T Wrap(const T& angle) {
    using S = ScalarOf<T>;
    constexpr double kTurn = 6.283185307179586;
    return angle - S(kTurn) * floor((angle + S(kTurn / 2)) / S(kTurn));
  }
};

// x, y, z, and a unit quaternion qx, qy, qz, qw.
struct Se3 {
  static constexpr int kPoseSize = 7;
  static constexpr int kPointSize = 3;
  static constexpr int kDegreesOfFreedom = 6;

  // Scales the quaternion to unit length too.
  template <typename S>
  OCCATOR_INLINE static void Load(const double* pose, S* result) {
    OCCATOR_UNROLL
    for (int i = 0; i < 7; ++i) result[i] = S(pose[i]);
    S* q = result + 3;
    const S scale = S(1) / sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    OCCATOR_UNROLL
    for (int i = 0; i < 4; ++i) q[i] *= scale;
  }

  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Apply(const A* pose, const B* point, T* result) {
    Rotate(pose + 3, pose[6], point, result);
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) result[i] += pose[i];
  }

  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void ApplyInverse(const A* pose, const B* point, T* result) {
    const T offset[3] = {point[0] - pose[0], point[1] - pose[1], point[2] - pose[2]};
    Rotate(pose + 3, -pose[6], offset, result);
  }

  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Compose(const A* a, const B* b, T* result) {
    Apply(a, b, result);
    Multiply(a + 3, b + 3, result + 3);
  }

  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Between(const A* a, const B* b, T* result) {
    ApplyInverse(a, b, result);
    const A conjugate[4] = {-a[3], -a[4], -a[5], a[6]};
    Multiply(conjugate, b + 3, result + 3);
  }

  // q and -q are one rotation, and g2o takes the one with qw >= 0.
  template <typename T>
  OCCATOR_INLINE static void ToError(T* pose) {
    const ScalarOf<T> sign(pose[6] < ScalarOf<T>(0) ? -1 : 1);
    OCCATOR_UNROLL
    for (int i = 3; i < 6; ++i) pose[i] *= sign;
  }

  // Reverse-mode differentiation: from the gradient of a function by Between(a, b), those by a and
  // b.
  template <typename T>
  OCCATOR_INLINE static void BetweenGradients(const T* a, const T* b, const T* by_result, T* by_a,
                                              T* by_b) {
    // Multiplying by a quaternion is the adjoint of multiplying by its conjugate.
    Rotate(a + 3, a[6], by_result, by_b);
    Multiply(a + 3, by_result + 3, by_b + 3);
    const T conjugate[4] = {-by_result[3], -by_result[4], -by_result[5], by_result[6]};
    Multiply(b + 3, conjugate, by_a + 3);

    // a's quaternion (u, w) also turns the offset d.
    const T* u = a + 3;
    const T* g = by_result;
    const T d[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
    T cross[3];
    Cross(g, d, cross);
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) {
      by_a[i] = -by_b[i];
      by_a[3 + i] +=
          2 * (a[6] * cross[i] + Dot(u, d) * g[i] + Dot(g, u) * d[i] - 2 * Dot(g, d) * u[i]);
    }
    by_a[6] += 2 * Dot(u, cross);
  }

 private:
  template <typename T>
  OCCATOR_INLINE static T Dot(const T* a, const T* b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  }

  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Cross(const A* a, const B* b, T* result) {
    result[0] = a[1] * b[2] - a[2] * b[1];
    result[1] = a[2] * b[0] - a[0] * b[2];
    result[2] = a[0] * b[1] - a[1] * b[0];
  }

  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Multiply(const A* a, const B* b, T* result) {
    Cross(a, b, result);
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) result[i] += a[3] * b[i] + a[i] * b[3];
    result[3] = a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2];
  }

  // v + 2 w (u × v) + 2 u × (u × v), for the quaternion (u, w).
  template <typename A, typename B, typename T>
  OCCATOR_INLINE static void Rotate(const A* u, const A& w, const B* v, T* result) {
    T once[3];
    Cross(u, v, once);
    Cross(u, once, result);
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) result[i] = v[i] + ScalarOf<T>(2) * (w * once[i] + result[i]);
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_RESIDUALS_POSES_H_
