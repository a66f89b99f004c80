#ifndef OCCATOR_EXAMPLES_REPROJECTION_H_
#define OCCATOR_EXAMPLES_REPROJECTION_H_

#include <array>

#include "poses.h"

namespace example {

// The intrinsics are a focal length, a principal point and one term of radial distortion.
struct Reprojection {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* rotation, const T* translation, const T* point,
                                      const T* intrinsics, T* residuals) const {
    std::array<T, 3> local = Rotated(rotation, point);
    for (int i = 0; i < 3; ++i) local[i] += translation[i];
    const T u = local[0] / local[2];
    const T v = local[1] / local[2];
    const T scale = intrinsics[0] * (1.0 + intrinsics[3] * (u * u + v * v));
    residuals[0] = scale * u + intrinsics[1] - pixel[0];
    residuals[1] = scale * v + intrinsics[2] - pixel[1];
    return true;
  }

  std::array<double, 2> pixel;
};

}  // namespace example

#endif  // OCCATOR_EXAMPLES_REPROJECTION_H_
