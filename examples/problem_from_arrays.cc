// Adjusts a small scene that is held in plain arrays, with no Ceres.

#include <occator/least_squares.h>
#include <occator/residuals/bal.h>

#include <cmath>
#include <iostream>
#include <vector>

int main() {
  // Five cameras in a row: a rotation, a translation, the focal length and two terms of distortion.
  constexpr int kNumCameras = 5;
  std::vector<double> cameras;
  for (int i = 0; i < kNumCameras; ++i) {
    cameras.insert(cameras.end(), {0, 0, 0, 2.0 - i, 0, 0, 500, 0, 0});
  }

  // Every camera sees every point. Observation k is of point_index[k] in camera_index[k].
  std::vector<double> points;
  std::vector<occator::BalObservation> observations;
  std::vector<int> camera_index;
  std::vector<int> point_index;
  for (int j = 0; j < 100; ++j) {
    const double x = 3 * std::sin(j), y = 3 * std::cos(2 * j), depth = 10 + 2 * std::sin(5 * j);
    for (int i = 0; i < kNumCameras; ++i) {
      observations.push_back({500 * (x + 2 - i) / depth, 500 * y / depth});
      camera_index.push_back(i);
      point_index.push_back(j);
    }
    // A rough guess to start from.
    points.insert(points.end(), {x, y, -10});
  }

  occator::Problem problem;
  const auto camera_array = problem.AddParameters(cameras, 9);
  const auto point_array = problem.AddParameters(points, 3);
  problem.AddResiduals(observations, {camera_array, camera_index}, {point_array, point_index});
  // Holding two cameras fixes where the scene lies, and its scale.
  problem.SetConstant(camera_array, {0, kNumCameras - 1});

  occator::SolverSummary summary;
  if (const occator::Status status = problem.Solve({}, &summary); !status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << "the cost fell from " << summary.initial_cost << " to " << summary.final_cost << '\n'
            << "point 1 lies at a depth of " << -points[5] << '\n';
  return std::abs(points[5] + 10 + 2 * std::sin(5)) < 1e-6 ? 0 : 1;
}
