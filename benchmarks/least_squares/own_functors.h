// The benchmark's functors as a user's file has them, which nvcc compiles where there is one.

#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_OWN_FUNCTORS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_OWN_FUNCTORS_H_

#include <array>
#include <memory>

#include "occator/least_squares.h"
#include "occator/residuals/rotation.h"

namespace ceres {
class CostFunction;
}  // namespace ceres

namespace occator::benchmark {

// BAL's camera, with automatic derivatives.
struct OwnCamera {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* camera, const T* point, T* residual) const {
    T local[3];
    AngleAxisRotatePoint(camera, point, local);
    const T depth = local[2] + camera[5];
    const T u = -(local[0] + camera[3]) / depth;
    const T v = -(local[1] + camera[4]) / depth;
    const T r2 = u * u + v * v;
    const T scale = camera[6] * (1.0 + r2 * (camera[7] + camera[8] * r2));
    residual[0] = scale * u - pixel[0];
    residual[1] = scale * v - pixel[1];
    return true;
  }

  std::array<double, 2> pixel;
};

BatchId AddOwnCameras(Span<const OwnCamera> functors, const Argument& cameras,
                      const Argument& points, Problem* problem);

// An occator::AutoDiffCostFunction with a copy of the functor.
template <typename Functor, int... kSizes>
std::unique_ptr<ceres::CostFunction> NewMovableCost(const Functor& functor);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_OWN_FUNCTORS_H_
