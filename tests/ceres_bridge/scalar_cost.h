#ifndef OCCATOR_TESTS_CERES_BRIDGE_SCALAR_COST_H_
#define OCCATOR_TESTS_CERES_BRIDGE_SCALAR_COST_H_

#include <functional>
#include <utility>

#include "ceres/cost_function.h"

namespace occator::test {

// One residual of the first element of a block. `slope` is null if the Jacobian is not wanted.
class ScalarCost final : public ceres::CostFunction {
 public:
  using Function = std::function<bool(double x, double& residual, double* slope)>;

  explicit ScalarCost(Function function, int size = 1) : function_(std::move(function)) {
    set_num_residuals(1);
    *mutable_parameter_block_sizes() = {size};
  }
  bool Evaluate(const double* const* x, double* residuals, double** jacobians) const override {
    double* slope = jacobians != nullptr ? jacobians[0] : nullptr;
    for (int i = 1; slope != nullptr && i < parameter_block_sizes()[0]; ++i) slope[i] = 0;
    return function_(x[0][0], residuals[0], slope);
  }

 private:
  Function function_;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CERES_BRIDGE_SCALAR_COST_H_
