// A Ceres program whose residuals move to the GPU if nvcc compiles this file: it finds a camera's
// pose from its view of known points.

#include <ceres/loss_function.h>
#include <occator/autodiff_cost_function.h>
#include <occator/ceres.h>
#include <occator/residuals/rotation.h>

#include <cmath>
#include <iostream>

struct Reprojection {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* pose, T* residuals) const {
    T p[3] = {T(point[0]), T(point[1]), T(point[2])};
    occator::AngleAxisRotatePoint(pose, p, p);
    residuals[0] = (p[0] + pose[3]) / (p[2] + pose[5]) - pixel[0];
    residuals[1] = (p[1] + pose[4]) / (p[2] + pose[5]) - pixel[1];
    return true;
  }

  double point[3];
  double pixel[2];
};

int main() {
  const double truth[6] = {0.1, -0.2, 0.05, 0.3, 0, 5};
  double pose[6] = {0, 0, 0, 0, 0, 4};
  ceres::Problem problem;
  ceres::LossFunction* loss = new ceres::HuberLoss(0.01);
  for (int i = 0; i < 50000; ++i) {
    Reprojection seen = {{std::sin(i), std::sin(2.3 * i), std::sin(3.7 * i)}, {0, 0}};
    seen(truth, seen.pixel);
    problem.AddResidualBlock(
        new occator::AutoDiffCostFunction<Reprojection, 2, 6>(new Reprojection(seen)), loss, pose);
  }

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  ceres::Solver::Summary summary;
  const occator::LeastSquaresReport report = occator::Solve(options, {}, &problem, &summary);
  std::cout << report.num_residual_blocks_on_gpu << " residual blocks ran on the GPU, and "
            << report.num_residual_blocks_on_cpu << " on the CPU.\n";

  std::cout << summary.BriefReport() << '\n' << summary.message << '\n';
  return std::abs(pose[5] - truth[5]) < 1e-6 && report.warnings.empty() ? 0 : 1;
}
