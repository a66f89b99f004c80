// What occator::Solve sees of an occator::AutoDiffCostFunction. No part of the API.

#ifndef OCCATOR_RESIDUALS_FUNCTOR_COST_FUNCTION_H_
#define OCCATOR_RESIDUALS_FUNCTOR_COST_FUNCTION_H_

#include <cstdint>

#include "ceres/cost_function.h"
#include "occator/residuals/interfaces.h"

namespace occator::internal {

// One for each type of cost function that has code for a GPU.
struct FunctorKind {
  int64_t size;
  bool follows_host_pointers;
  // The range's measurements are copies of the functors.
  Status (*launch)(const ResidualRange& range, Stream stream);
};

class FunctorCostFunction : public ceres::CostFunction {
 public:
  // Null if it has no code for a GPU.
  const FunctorKind* gpu_kind() const { return gpu_kind_; }
  const void* functor_address() const { return functor_; }

 protected:
  FunctorCostFunction(const FunctorKind* gpu_kind, const void* functor)
      : gpu_kind_(gpu_kind), functor_(functor) {}

 private:
  const FunctorKind* gpu_kind_;
  const void* functor_;
};

}  // namespace occator::internal

#endif  // OCCATOR_RESIDUALS_FUNCTOR_COST_FUNCTION_H_
