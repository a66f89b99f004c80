#include "benchmarks/least_squares/own_functors.h"
#include "benchmarks/least_squares/submap_functors.h"
#include "examples/reprojection.h"
#include "occator/autodiff_cost_function.h"

namespace occator::benchmark {

BatchId AddOwnCameras(Span<const OwnCamera> functors, const Argument& cameras,
                      const Argument& points, Problem* problem) {
  return problem->AddResiduals<2, 9, 3>(functors, cameras, points);
}

using Cost = std::unique_ptr<ceres::CostFunction>;

template <typename Functor, int... kSizes>
Cost NewMovableCost(const Functor& functor) {
  return std::make_unique<AutoDiffCostFunction<Functor, kSizes...>>(new Functor(functor));
}

template Cost NewMovableCost<OwnCamera, 2, 9, 3>(const OwnCamera&);
template Cost NewMovableCost<example::Reprojection, 2, 4, 3, 3, 4>(const example::Reprojection&);
template Cost NewMovableCost<ScanMatch, 6, 4, 3, 4, 3>(const ScanMatch&);
template Cost NewMovableCost<Gyroscope, 3, 4, 4, 4>(const Gyroscope&);
template Cost NewMovableCost<Accelerometer, 3, 4, 3, 3, 3, 1, 4>(const Accelerometer&);

}  // namespace occator::benchmark
