// Fits a circle to four points with Ceres's problem and options, and Occator's Solve.

#include <ceres/autodiff_cost_function.h>
#include <occator/ceres.h>

#include <array>
#include <iostream>

struct DistanceFromCircle {
  template <typename T>
  bool operator()(const T* centre, const T* radius, T* residual) const {
    residual[0] = hypot(x - centre[0], y - centre[1]) - radius[0];
    return true;
  }

  double x;
  double y;
};

int main() {
  std::array<double, 2> centre = {0, 0};
  double radius = 1;
  ceres::Problem problem;
  for (const DistanceFromCircle point : {DistanceFromCircle{6, 2}, {4, 6}, {-3, 5}, {1, -3}}) {
    problem.AddResidualBlock(
        new ceres::AutoDiffCostFunction<DistanceFromCircle, 1, 2, 1>(new DistanceFromCircle(point)),
        nullptr, centre.data(), &radius);
  }

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  ceres::Solver::Summary summary;
  occator::Solve(options, &problem, &summary);
  std::cout << summary.BriefReport() << '\n' << summary.message << '\n';

  std::cout << "centre (" << centre[0] << ", " << centre[1] << "), radius " << radius << '\n';
  return summary.IsSolutionUsable() && summary.final_cost < 1e-10 ? 0 : 1;
}
