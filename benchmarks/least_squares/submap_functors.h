// The residuals of a pose graph as Cartographer poses it.

#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_SUBMAP_FUNCTORS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_SUBMAP_FUNCTORS_H_

#include <array>

#include "examples/poses.h"

namespace occator::benchmark {

using example::Inverse;
using example::Pose;
using example::Product;
using example::Quaternion;
using example::Rotated;
using example::Vector3;

template <typename T, size_t kSize>
OCCATOR_HOST_DEVICE std::array<T, kSize> As(const std::array<double, kSize>& values) {
  std::array<T, kSize> result;
  for (size_t i = 0; i < kSize; ++i) result[i] = T(values[i]);
  return result;
}

// The vector part of inverse(measured) * rotation, weighted.
template <typename T>
OCCATOR_HOST_DEVICE void RotationError(const Quaternion& measured, const T* rotation, double weight,
                                       T* residuals) {
  const std::array<T, 4> error = Product(As<T>(Inverse(measured.data())).data(), rotation);
  for (int i = 0; i < 3; ++i) residuals[i] = 2 * weight * error[i + 1];
}

// The pose of a node in the frame of a submap.
struct ScanMatch {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* submap_rotation, const T* submap_translation,
                                      const T* rotation, const T* translation, T* residuals) const {
    const std::array<T, 4> inverse = Inverse(submap_rotation);
    std::array<T, 3> offset;
    for (int i = 0; i < 3; ++i) offset[i] = translation[i] - submap_translation[i];
    offset = Rotated(inverse.data(), offset.data());
    for (int i = 0; i < 3; ++i) residuals[i] = 20.0 * (offset[i] - measured.translation[i]);
    RotationError(measured.rotation, Product(inverse.data(), rotation).data(), 100, residuals + 3);
    return true;
  }

  Pose measured;
};

// The turn from one node to the next, in the frame of the inertial sensor.
struct Gyroscope {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* from, const T* to, const T* calibration,
                                      T* residuals) const {
    const std::array<T, 4> turn =
        Product(Inverse(Product(from, calibration).data()).data(), Product(to, calibration).data());
    RotationError(measured, turn.data(), 300, residuals);
    return true;
  }

  Quaternion measured;
};

// The change of velocity over three nodes, a unit of time apart, with that of gravity.
struct Accelerometer {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* rotation, const T* before, const T* middle,
                                      const T* after, const T* gravity, const T* calibration,
                                      T* residuals) const {
    std::array<T, 3> sensed =
        Rotated(Product(rotation, calibration).data(), As<T>(measured).data());
    sensed[2] -= gravity[0];
    for (int i = 0; i < 3; ++i) {
      residuals[i] = 10.0 * (sensed[i] - (before[i] - 2.0 * middle[i] + after[i]));
    }
    return true;
  }

  Vector3 measured;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_SUBMAP_FUNCTORS_H_
