// Rotations for functors, on the CPU and the GPU, with the names and conventions of
// ceres/rotation.h. T is float, double, a Dual or a ceres::Jet.
//
// An angle-axis vector is the axis times the angle in radians. A quaternion is (w, x, y, z). A
// matrix passed as a pointer is column-major, except where a function says otherwise.

#ifndef OCCATOR_RESIDUALS_ROTATION_H_
#define OCCATOR_RESIDUALS_ROTATION_H_

#include "occator/residuals/dual.h"
#include "occator/residuals/host_device.h"
#include "occator/residuals/rodrigues.h"

// Calls between these functions are qualified, or a ceres::Jet would bring in Ceres's as well.
namespace occator {

// A view of a matrix in either order.
template <typename T, int kRowStride, int kColumnStride>
struct MatrixAdapter {
  OCCATOR_INLINE explicit MatrixAdapter(T* first) : values(first) {}
  OCCATOR_INLINE T& operator()(int row, int column) const {
    return values[row * kRowStride + column * kColumnStride];
  }

  T* values;
};

template <typename T>
OCCATOR_INLINE MatrixAdapter<T, 1, 3> ColumnMajorAdapter3x3(T* values) {
  return MatrixAdapter<T, 1, 3>(values);
}

template <typename T>
OCCATOR_INLINE MatrixAdapter<T, 3, 1> RowMajorAdapter3x3(T* values) {
  return MatrixAdapter<T, 3, 1>(values);
}

template <typename T>
OCCATOR_INLINE T DotProduct(const T x[3], const T y[3]) {
  return x[0] * y[0] + x[1] * y[1] + x[2] * y[2];
}

// Here and in every product and rotation of a point, the result may overwrite an argument.
template <typename T>
OCCATOR_INLINE void CrossProduct(const T x[3], const T y[3], T result[3]) {
  const T first = x[1] * y[2] - x[2] * y[1];
  const T second = x[2] * y[0] - x[0] * y[2];
  result[2] = x[0] * y[1] - x[1] * y[0];
  result[0] = first;
  result[1] = second;
}

template <typename T>
OCCATOR_INLINE void AngleAxisRotatePoint(const T angle_axis[3], const T point[3], T result[3]) {
  T cosine, a, b, cross[3];
  internal::RotationCoefficients(occator::DotProduct(angle_axis, angle_axis), &cosine, &a, &b);
  occator::CrossProduct(angle_axis, point, cross);
  const T along = b * occator::DotProduct(angle_axis, point);
  OCCATOR_UNROLL
  for (int i = 0; i < 3; ++i) result[i] = cosine * point[i] + a * cross[i] + along * angle_axis[i];
}

// The rotation by q, and then by p.
template <typename T>
OCCATOR_INLINE void QuaternionProduct(const T p[4], const T q[4], T result[4]) {
  T cross[3];
  occator::CrossProduct(p + 1, q + 1, cross);
  const T w = p[0] * q[0] - occator::DotProduct(p + 1, q + 1);
  OCCATOR_UNROLL
  for (int i = 1; i < 4; ++i) result[i] = p[0] * q[i] + q[0] * p[i] + cross[i - 1];
  result[0] = w;
}

template <typename T>
OCCATOR_INLINE void UnitQuaternionRotatePoint(const T q[4], const T point[3], T result[3]) {
  T once[3], twice[3];
  occator::CrossProduct(q + 1, point, once);
  occator::CrossProduct(q + 1, once, twice);
  OCCATOR_UNROLL
  for (int i = 0; i < 3; ++i) twice[i] += q[0] * once[i];
  OCCATOR_UNROLL
  for (int i = 0; i < 3; ++i) result[i] = point[i] + (twice[i] + twice[i]);
}

// q has any length but 0.
template <typename T>
OCCATOR_INLINE void QuaternionRotatePoint(const T q[4], const T point[3], T result[3]) {
  const T scale = T(1) / sqrt(q[0] * q[0] + occator::DotProduct(q + 1, q + 1));
  const T unit[4] = {scale * q[0], scale * q[1], scale * q[2], scale * q[3]};
  occator::UnitQuaternionRotatePoint(unit, point, result);
}

template <typename T>
OCCATOR_INLINE void AngleAxisToQuaternion(const T* angle_axis, T* quaternion) {
  const T half[3] = {T(0.5) * angle_axis[0], T(0.5) * angle_axis[1], T(0.5) * angle_axis[2]};
  T a, b;
  internal::RotationCoefficients(occator::DotProduct(half, half), quaternion, &a, &b);
  OCCATOR_UNROLL
  for (int i = 0; i < 3; ++i) quaternion[i + 1] = a * half[i];
}

// The quaternion has unit length. The angle is at most pi.
template <typename T>
OCCATOR_INLINE void QuaternionToAngleAxis(const T* quaternion, T* angle_axis) {
  const T w = quaternion[0];
  const T sine_squared = occator::DotProduct(quaternion + 1, quaternion + 1);
  T scale;
  if (sine_squared > T(1e-10) * w * w) {
    const T sine = w < T(0) ? -sqrt(sine_squared) : sqrt(sine_squared);
    scale = T(2) * atan2(abs(sine), abs(w)) / sine;
  } else {
    scale = (T(2) - T(2.0 / 3) * sine_squared / (w * w)) / w;
  }
  OCCATOR_UNROLL
  for (int i = 0; i < 3; ++i) angle_axis[i] = scale * quaternion[i + 1];
}

template <typename T, int kRowStride, int kColumnStride>
OCCATOR_INLINE void AngleAxisToRotationMatrix(
    const T* angle_axis, const MatrixAdapter<T, kRowStride, kColumnStride>& R) {
  T cosine, a, b, m[3][3];
  internal::RotationCoefficients(occator::DotProduct(angle_axis, angle_axis), &cosine, &a, &b);
  internal::RodriguesMatrix(cosine, a, b, angle_axis, m);
  OCCATOR_UNROLL
  for (int i = 0; i < 9; ++i) R(i / 3, i % 3) = m[i / 3][i % 3];
}

template <typename T>
OCCATOR_INLINE void AngleAxisToRotationMatrix(const T* angle_axis, T* R) {
  occator::AngleAxisToRotationMatrix(angle_axis, occator::ColumnMajorAdapter3x3(R));
}

// The rotation times the squared length of q.
template <typename T, int kRowStride, int kColumnStride>
OCCATOR_INLINE void QuaternionToScaledRotation(
    const T q[4], const MatrixAdapter<T, kRowStride, kColumnStride>& R) {
  T m[3][3];
  internal::RodriguesMatrix(q[0] * q[0] - occator::DotProduct(q + 1, q + 1), q[0] + q[0], T(2),
                            q + 1, m);
  OCCATOR_UNROLL
  for (int i = 0; i < 9; ++i) R(i / 3, i % 3) = m[i / 3][i % 3];
}

// R is row-major.
template <typename T>
OCCATOR_INLINE void QuaternionToScaledRotation(const T q[4], T R[9]) {
  occator::QuaternionToScaledRotation(q, occator::RowMajorAdapter3x3(R));
}

// q has any length but 0.
template <typename T, int kRowStride, int kColumnStride>
OCCATOR_INLINE void QuaternionToRotation(const T q[4],
                                         const MatrixAdapter<T, kRowStride, kColumnStride>& R) {
  const T scale = T(1) / (q[0] * q[0] + occator::DotProduct(q + 1, q + 1));
  occator::QuaternionToScaledRotation(q, R);
  OCCATOR_UNROLL
  for (int i = 0; i < 9; ++i) R(i / 3, i % 3) *= scale;
}

// R is row-major.
template <typename T>
OCCATOR_INLINE void QuaternionToRotation(const T q[4], T R[9]) {
  occator::QuaternionToRotation(q, occator::RowMajorAdapter3x3(R));
}

// Shepperd's method. R gives the outer product 4 q qᵀ, and q is one of its large rows, scaled.
template <typename Entry, typename T, int kRowStride, int kColumnStride>
OCCATOR_INLINE void RotationMatrixToQuaternion(
    const MatrixAdapter<Entry, kRowStride, kColumnStride>& R, T* quaternion) {
  const T trace = R(0, 0) + R(1, 1) + R(2, 2);
  const T wx = R(2, 1) - R(1, 2), wy = R(0, 2) - R(2, 0), wz = R(1, 0) - R(0, 1);
  const T yz = R(2, 1) + R(1, 2), xz = R(0, 2) + R(2, 0), xy = R(1, 0) + R(0, 1);
  T row[4] = {T(1) + trace, wx, wy, wz};
  T diagonal = row[0];
  if (trace < T(0)) {
    if (R(2, 2) > R(0, 0) && R(2, 2) > R(1, 1)) {
      diagonal = T(1) - trace + R(2, 2) + R(2, 2);
      row[0] = wz, row[1] = xz, row[2] = yz, row[3] = diagonal;
    } else if (R(1, 1) > R(0, 0)) {
      diagonal = T(1) - trace + R(1, 1) + R(1, 1);
      row[0] = wy, row[1] = xy, row[2] = diagonal, row[3] = yz;
    } else {
      diagonal = T(1) - trace + R(0, 0) + R(0, 0);
      row[0] = wx, row[1] = diagonal, row[2] = xy, row[3] = xz;
    }
  }
  const T scale = T(0.5) / sqrt(diagonal);
  OCCATOR_UNROLL
  for (int i = 0; i < 4; ++i) quaternion[i] = scale * row[i];
}

template <typename T>
OCCATOR_INLINE void RotationMatrixToQuaternion(const T* R, T* quaternion) {
  occator::RotationMatrixToQuaternion(occator::ColumnMajorAdapter3x3(R), quaternion);
}

template <typename Entry, typename T, int kRowStride, int kColumnStride>
OCCATOR_INLINE void RotationMatrixToAngleAxis(
    const MatrixAdapter<Entry, kRowStride, kColumnStride>& R, T* angle_axis) {
  T quaternion[4];
  occator::RotationMatrixToQuaternion(R, quaternion);
  occator::QuaternionToAngleAxis(quaternion, angle_axis);
}

template <typename T>
OCCATOR_INLINE void RotationMatrixToAngleAxis(const T* R, T* angle_axis) {
  occator::RotationMatrixToAngleAxis(occator::ColumnMajorAdapter3x3(R), angle_axis);
}

// Rotates about x, then y, then z, by three angles in degrees.
template <typename T, int kRowStride, int kColumnStride>
OCCATOR_INLINE void EulerAnglesToRotationMatrix(
    const T* euler, const MatrixAdapter<T, kRowStride, kColumnStride>& R) {
  T m[3][3] = {{T(1), T(0), T(0)}, {T(0), T(1), T(0)}, {T(0), T(0), T(1)}};
  OCCATOR_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const T angle = euler[axis] * T(0.017453292519943295);
    const T c = cos(angle), s = sin(angle);
    T* first = m[(axis + 1) % 3];
    T* second = m[(axis + 2) % 3];
    OCCATOR_UNROLL
    for (int i = 0; i < 3; ++i) {
      const T turned = c * first[i] - s * second[i];
      second[i] = s * first[i] + c * second[i];
      first[i] = turned;
    }
  }
  OCCATOR_UNROLL
  for (int i = 0; i < 9; ++i) R(i / 3, i % 3) = m[i / 3][i % 3];
}

// R is row-major, with `row_stride` values from one row to the next.
template <typename T>
OCCATOR_INLINE void EulerAnglesToRotationMatrix(const T* euler, int row_stride, T* R) {
  T m[9];
  occator::EulerAnglesToRotationMatrix(euler, occator::RowMajorAdapter3x3(m));
  OCCATOR_UNROLL
  for (int i = 0; i < 9; ++i) R[i / 3 * row_stride + i % 3] = m[i];
}

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_ROTATION_H_
