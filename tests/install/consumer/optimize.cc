#include <ceres/problem.h>
#include <ceres/sized_cost_function.h>
#include <occator/ceres.h>

#include <cmath>
#include <iostream>

namespace {

class DistanceFromThree final : public ceres::SizedCostFunction<1, 1> {
 public:
  bool Evaluate(const double* const* x, double* residual, double** jacobians) const override {
    residual[0] = x[0][0] - 3;
    if (jacobians != nullptr && jacobians[0] != nullptr) jacobians[0][0] = 1;
    return true;
  }
};

}  // namespace

int main() {
  double x = 0;
  ceres::Problem problem;
  problem.AddResidualBlock(new DistanceFromThree, nullptr, &x);
  ceres::Solver::Summary summary;
  occator::Solve(ceres::Solver::Options(), &problem, &summary);
  std::cout << summary.BriefReport() << '\n';
  return std::abs(x - 3) < 1e-6 ? 0 : 1;
}
