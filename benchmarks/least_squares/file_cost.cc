#include "benchmarks/least_squares/file_cost.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "benchmarks/ceres_files/ceres_file_problem.h"
#include "benchmarks/least_squares/outliers.h"
#include "ceres/loss_function.h"
#include "ceres/problem.h"
#include "ceres/rotation.h"
#include "internal/base/parallel.h"

namespace occator::benchmark {
namespace {

double SquaredReprojectionError(const internal::BalScene& scene, int64_t observation) {
  const auto& camera = scene.cameras[scene.camera_indices[observation]];
  const auto& pixel = scene.pixels[observation];
  double local[3];
  ceres::AngleAxisRotatePoint(camera.data(), scene.points[scene.point_indices[observation]].data(),
                              local);
  const double u = -(local[0] + camera[3]) / (local[2] + camera[5]);
  const double v = -(local[1] + camera[4]) / (local[2] + camera[5]);
  const double radius2 = u * u + v * v;
  const double scale = camera[6] * (1 + radius2 * (camera[7] + radius2 * camera[8]));
  return std::pow(scale * u - pixel[0], 2) + std::pow(scale * v - pixel[1], 2);
}

// A ceres::Problem of the largest scene would take half a minute to build.
double SceneCost(const internal::BalScene& scene, bool robust, int num_threads) {
  constexpr int64_t kGrain = 1 << 14;
  const ceres::HuberLoss huber(kOutlierLossScale);
  std::vector<double> sums(scene.num_observations() / kGrain + 1);
  internal::ParallelRanges(num_threads, scene.num_observations(), kGrain,
                           [&](int64_t begin, int64_t end, int /*thread*/) {
                             double sum = 0;
                             for (int64_t i = begin; i < end; ++i) {
                               double loss[3] = {SquaredReprojectionError(scene, i)};
                               if (robust) huber.Evaluate(loss[0], loss);
                               sum += loss[0];
                             }
                             sums[begin / kGrain] = sum;
                           });
  return std::accumulate(sums.begin(), sums.end(), 0.0) / 2;
}

}  // namespace

double FileCost(const internal::ProblemFile& file, bool robust, int num_threads) {
  if (const auto* scene = std::get_if<internal::BalScene>(&file)) {
    return SceneCost(*scene, robust, num_threads);
  }
  internal::CeresFileProblem problem(file, robust ? kOutlierLoss : "none");
  double cost = NAN;
  return problem.problem()->Evaluate({}, &cost, nullptr, nullptr, nullptr) ? cost : NAN;
}

}  // namespace occator::benchmark
