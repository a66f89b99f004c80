// A global bundle adjustment with the options that COLMAP sets. reconstruction.cc builds the
// problem.

#include <occator/ceres.h>

#include <iostream>
#include <thread>

#include "reconstruction.h"

int main() {
  example::Reconstruction reconstruction(/*width=*/10, /*height=*/6, /*num_points=*/6000);

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_SCHUR;
  options.function_tolerance = 0;
  options.parameter_tolerance = 0;
  options.gradient_tolerance = 1e-4;
  options.max_num_iterations = 15;
  options.max_num_consecutive_invalid_steps = 10;
  options.num_threads = static_cast<int>(std::thread::hardware_concurrency());
  options.minimizer_progress_to_stdout = true;

  ceres::Solver::Summary summary;
  occator::LeastSquaresOptions occator_options;
  occator_options.memory_limit = int64_t{1} << 30;
  const occator::LeastSquaresReport report =
      occator::Solve(options, occator_options, reconstruction.problem(), &summary);
  if (!report.status.ok()) std::cerr << report.status.message() << '\n';
  for (const std::string& warning : report.warnings) std::cerr << warning << '\n';

  const double error = reconstruction.FocalLengthError();
  std::cout << summary.FullReport() << "The focal length is off by " << error << " pixels.\n";
  return report.ran_own_loop && summary.IsSolutionUsable() && error < 2 ? 0 : 1;
}
