// Rigid motions as g2o stores them, over doubles, Ceres's Jets, or one of each.

#ifndef OCCATOR_BENCHMARKS_CERES_FILES_JET_POSES_H_
#define OCCATOR_BENCHMARKS_CERES_FILES_JET_POSES_H_

#include <array>
#include <cmath>

namespace occator::internal {

// x, y, angle.
struct JetSe2 {
  static constexpr int kPoseSize = 3;
  static constexpr int kPointSize = 2;

  template <typename A, typename B>
  static auto Apply(const A* pose, const B* point) {
    using std::cos, std::sin;
    const A c = cos(pose[2]);
    const A s = sin(pose[2]);
    return std::array{pose[0] + c * point[0] - s * point[1], pose[1] + s * point[0] + c * point[1]};
  }

  template <typename T>
  static std::array<T, 2> ApplyInverse(const T* pose, const T* point) {
    using std::cos, std::sin;
    const T c = cos(pose[2]);
    const T s = sin(pose[2]);
    const T x = point[0] - pose[0];
    const T y = point[1] - pose[1];
    return {c * x + s * y, c * y - s * x};
  }

  // a * b.
  template <typename A, typename B>
  static auto Compose(const A* a, const B* b) {
    const auto position = Apply(a, b);
    return std::array{position[0], position[1], Wrap(a[2] + b[2])};
  }

  // inverse(a) * b.
  template <typename T>
  static std::array<T, 3> Between(const T* a, const T* b) {
    const auto position = ApplyInverse(a, b);
    return {position[0], position[1], b[2] - a[2]};
  }

  static std::array<double, 3> Inverse(const double* pose) {
    constexpr std::array<double, 3> kIdentity = {};
    return Between(pose, kIdentity.data());
  }

  // Into [-pi, pi).
  template <typename T>
  static T Wrap(const T& angle) {
    using std::floor;
    return angle - 2 * M_PI * floor((angle + M_PI) / (2 * M_PI));
  }
};

// x, y, z, and a unit quaternion qx, qy, qz, qw.
struct JetSe3 {
  static constexpr int kPoseSize = 7;
  static constexpr int kPointSize = 3;
  static constexpr std::array<double, 7> kIdentity = {0, 0, 0, 0, 0, 0, 1};

  template <typename A, typename B>
  static auto Apply(const A* pose, const B* point) {
    const auto turned = Rotate(pose + 3, point);
    return std::array{pose[0] + turned[0], pose[1] + turned[1], pose[2] + turned[2]};
  }

  template <typename T>
  static std::array<T, 3> ApplyInverse(const T* pose, const T* point) {
    const std::array<T, 3> offset = {point[0] - pose[0], point[1] - pose[1], point[2] - pose[2]};
    return Rotate(Conjugate(pose + 3).data(), offset.data());
  }

  // a * b.
  template <typename A, typename B>
  static auto Compose(const A* a, const B* b) {
    return Join(Apply(a, b), Multiply(a + 3, b + 3));
  }

  // inverse(a) * b.
  template <typename T>
  static std::array<T, 7> Between(const T* a, const T* b) {
    return Join(ApplyInverse(a, b), Multiply(Conjugate(a + 3).data(), b + 3));
  }

  static std::array<double, 7> Inverse(const double* pose) {
    return Between(pose, kIdentity.data());
  }

  static double QuaternionNorm(const std::array<double, 7>& pose) {
    return std::sqrt(pose[3] * pose[3] + pose[4] * pose[4] + pose[5] * pose[5] + pose[6] * pose[6]);
  }

  static std::array<double, 7> Normalized(std::array<double, 7> pose) {
    const double norm = QuaternionNorm(pose);
    for (int i = 3; i < 7; ++i) pose[i] /= norm;
    return pose;
  }

 private:
  template <typename T>
  static std::array<T, 7> Join(const std::array<T, 3>& p, const std::array<T, 4>& q) {
    return {p[0], p[1], p[2], q[0], q[1], q[2], q[3]};
  }

  template <typename A, typename B>
  static auto Cross(const A* a, const B* b) {
    return std::array{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                      a[0] * b[1] - a[1] * b[0]};
  }

  template <typename T>
  static std::array<T, 4> Conjugate(const T* q) {
    return {-q[0], -q[1], -q[2], q[3]};
  }

  template <typename A, typename B>
  static auto Multiply(const A* a, const B* b) {
    const auto cross = Cross(a, b);
    return std::array{a[3] * b[0] + a[0] * b[3] + cross[0], a[3] * b[1] + a[1] * b[3] + cross[1],
                      a[3] * b[2] + a[2] * b[3] + cross[2],
                      a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]};
  }

  // v + 2 w (u x v) + 2 u x (u x v), for q = (u, w).
  template <typename A, typename B>
  static auto Rotate(const A* q, const B* v) {
    const auto once = Cross(q, v);
    auto result = Cross(q, once.data());
    for (int i = 0; i < 3; ++i) result[i] = v[i] + 2.0 * (q[3] * once[i] + result[i]);
    return result;
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_BENCHMARKS_CERES_FILES_JET_POSES_H_
