#include "benchmarks/least_squares/movable_problem.h"

#include <cfloat>
#include <vector>

#include "benchmarks/ceres_files/cost_functions.h"
#include "benchmarks/least_squares/own_functors.h"
#include "benchmarks/least_squares/submap_functors.h"
#include "ceres/autodiff_cost_function.h"
#include "examples/reprojection.h"

namespace occator::benchmark {
namespace {

template <typename Functor, int... kSizes>
void ReplaceIfItIs(const ceres::CostFunction& cost, std::unique_ptr<ceres::CostFunction>& result) {
  const auto* known = dynamic_cast<const ceres::AutoDiffCostFunction<Functor, kSizes...>*>(&cost);
  if (known != nullptr) result = NewMovableCost<Functor, kSizes...>(known->functor());
}

std::unique_ptr<ceres::CostFunction> MovableCostLike(const ceres::CostFunction& cost) {
  if (const auto pixel = internal::PixelOf(cost))
    return NewMovableCost<OwnCamera, 2, 9, 3>({*pixel});
  std::unique_ptr<ceres::CostFunction> result;
  ReplaceIfItIs<example::Reprojection, 2, 4, 3, 3, 4>(cost, result);
  ReplaceIfItIs<ScanMatch, 6, 4, 3, 4, 3>(cost, result);
  ReplaceIfItIs<Gyroscope, 3, 4, 4, 4>(cost, result);
  ReplaceIfItIs<Accelerometer, 3, 4, 3, 3, 3, 1, 4>(cost, result);
  return result;
}

void CopySettings(const ceres::Problem& from, double* block, ceres::Problem& to) {
  if (from.HasManifold(block))
    to.SetManifold(block, const_cast<ceres::Manifold*>(from.GetManifold(block)));
  if (from.IsParameterBlockConstant(block)) to.SetParameterBlockConstant(block);
  for (int i = 0; i < from.ParameterBlockSize(block); ++i) {
    const double lower = from.GetParameterLowerBound(block, i);
    const double upper = from.GetParameterUpperBound(block, i);
    if (lower > -DBL_MAX) to.SetParameterLowerBound(block, i, lower);
    if (upper < DBL_MAX) to.SetParameterUpperBound(block, i, upper);
  }
}

}  // namespace

std::unique_ptr<ceres::Problem> NewMovableProblem(const ceres::Problem& original) {
  ceres::Problem::Options options;
  options.loss_function_ownership = options.manifold_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  auto problem = std::make_unique<ceres::Problem>(options);
  std::vector<ceres::ResidualBlockId> residuals;
  original.GetResidualBlocks(&residuals);
  std::vector<double*> blocks;
  for (const ceres::ResidualBlockId residual : residuals) {
    auto cost = MovableCostLike(*original.GetCostFunctionForResidualBlock(residual));
    if (!cost) return nullptr;
    const ceres::LossFunction* loss = original.GetLossFunctionForResidualBlock(residual);
    original.GetParameterBlocksForResidualBlock(residual, &blocks);
    problem->AddResidualBlock(cost.release(), const_cast<ceres::LossFunction*>(loss), blocks);
  }
  original.GetParameterBlocks(&blocks);
  for (double* block : blocks) {
    problem->AddParameterBlock(block, original.ParameterBlockSize(block));
    CopySettings(original, block, *problem);
  }
  return problem;
}

}  // namespace occator::benchmark
