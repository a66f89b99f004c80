// Poses, and seeded noise to disturb them with.

#ifndef OCCATOR_EXAMPLES_POSES_H_
#define OCCATOR_EXAMPLES_POSES_H_

#include <occator/residuals/rotation.h>

#include <array>
#include <random>

namespace example {

using Vector3 = std::array<double, 3>;
// w, x, y, z.
using Quaternion = std::array<double, 4>;

struct Pose {
  Quaternion rotation;
  Vector3 translation;
};

template <typename T>
OCCATOR_HOST_DEVICE std::array<T, 4> Inverse(const T* q) {
  return {q[0], -q[1], -q[2], -q[3]};
}

template <typename T>
OCCATOR_HOST_DEVICE std::array<T, 4> Product(const T* a, const T* b) {
  std::array<T, 4> product;
  occator::QuaternionProduct(a, b, product.data());
  return product;
}

template <typename T>
OCCATOR_HOST_DEVICE std::array<T, 3> Rotated(const T* q, const T* v) {
  std::array<T, 3> rotated;
  occator::UnitQuaternionRotatePoint(q, v, rotated.data());
  return rotated;
}

class Noise {
 public:
  double Normal(double deviation) { return deviation * normal_(random_); }
  double Uniform(double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(random_);
  }
  Vector3 Moved(Vector3 v, double deviation) {
    for (double& entry : v) entry += Normal(deviation);
    return v;
  }
  Quaternion Turned(const Quaternion& q, double deviation) {
    Quaternion turn;
    occator::AngleAxisToQuaternion(Moved({}, deviation).data(), turn.data());
    return Product(q.data(), turn.data());
  }
  Pose Disturbed(const Pose& pose, double angle, double distance) {
    return {Turned(pose.rotation, angle), Moved(pose.translation, distance)};
  }

 private:
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::normal_distribution<double> normal_;
};

}  // namespace example

#endif  // OCCATOR_EXAMPLES_POSES_H_
