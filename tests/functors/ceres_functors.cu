#include "tests/functors/as_if_for_gpu.h"
#include "tests/functors/ceres_functors.h"

OCCATOR_AS_IF_FOR_GPU(occator::test::Sighting);
OCCATOR_AS_IF_FOR_GPU(occator::test::Tie<7>);

namespace occator::test {

ceres::CostFunction* NewSightingCost(Sighting* functor) {
  return new AutoDiffCostFunction<Sighting, 3, 4, 3, 3>(functor, ceres::DO_NOT_TAKE_OWNERSHIP);
}

ceres::CostFunction* NewTieCost(Tie<7>* functor) {
  return new AutoDiffCostFunction<Tie<7>, 7, 7, 7>(functor, ceres::DO_NOT_TAKE_OWNERSHIP);
}

}  // namespace occator::test
