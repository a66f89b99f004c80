// Functors for occator::AutoDiffCostFunction, which ceres_functors.cu compiles.

#ifndef OCCATOR_TESTS_FUNCTORS_CERES_FUNCTORS_H_
#define OCCATOR_TESTS_FUNCTORS_CERES_FUNCTORS_H_

#include <Eigen/Core>

#include "ceres/jet.h"
#include "occator/autodiff_cost_function.h"
#include "occator/residuals/rotation.h"

namespace occator::test {

// A point in a camera's frame, bent a little, less where it was seen.
struct Sighting {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* rotation, const T* shift, const T* point,
                                      T* residuals) const {
    Eigen::Matrix<T, 3, 1> local;
    occator::QuaternionRotatePoint(rotation, point, local.data());
    local += Eigen::Map<const Eigen::Matrix<T, 3, 1>>(shift) - seen.cast<T>();
    for (int i = 0; i < 3; ++i) residuals[i] = local[i] + 0.1 * ceres::sin(local[i]);
    if (weight != nullptr) residuals[0] *= T(*weight);
    return true;
  }

  Eigen::Vector3d seen;
  const double* weight = nullptr;
};

// Ties all the numbers of a block to those of another.
template <int kSize>
struct Tie {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* a, const T* b, T* residuals) const {
    for (int i = 0; i < kSize; ++i) residuals[i] = a[i] - b[i];
    return true;
  }
};

// Neither owns the functor.
ceres::CostFunction* NewSightingCost(Sighting* functor);
ceres::CostFunction* NewTieCost(Tie<7>* functor);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_FUNCTORS_CERES_FUNCTORS_H_
