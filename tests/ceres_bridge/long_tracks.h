// Problems in which a parameter block is seen from very many others.

#ifndef OCCATOR_TESTS_CERES_BRIDGE_LONG_TRACKS_H_
#define OCCATOR_TESTS_CERES_BRIDGE_LONG_TRACKS_H_

#include <array>
#include <cmath>
#include <cstdint>
#include <deque>
#include <random>

#include "ceres/problem.h"
#include "ceres/sized_cost_function.h"

namespace occator::test {

// sinh(A a + B b − z), for small random A, B and z. They are drawn again at each call, so that a
// residual block takes as little memory as a real observation.
template <int kHeight, int kFirst, int kSecond>
class SeededCost final : public ceres::SizedCostFunction<kHeight, kFirst, kSecond> {
 public:
  explicit SeededCost(uint64_t seed) : seed_(seed) {}

  bool Evaluate(const double* const* x, double* residuals, double** jacobians) const override {
    constexpr std::array<int, 2> kWidths = {kFirst, kSecond};
    std::linear_congruential_engine<uint64_t, 6364136223846793005, 1, 0> random(seed_);
    const auto draw = [&] { return static_cast<double>(random() >> 40) / (1 << 24) - 0.5; };
    for (int row = 0; row < kHeight; ++row) {
      std::array<std::array<double, kFirst + kSecond>, 2> weights = {};
      double sum = draw();
      for (int block = 0; block < 2; ++block) {
        for (int i = 0; i < kWidths[block]; ++i) sum += (weights[block][i] = draw()) * x[block][i];
      }
      residuals[row] = std::sinh(sum);
      const double slope = std::sqrt(1 + residuals[row] * residuals[row]);
      for (int block = 0; jacobians != nullptr && block < 2; ++block) {
        for (int i = 0; jacobians[block] != nullptr && i < kWidths[block]; ++i) {
          jacobians[block][row * kWidths[block] + i] = slope * weights[block][i];
        }
      }
    }
    return true;
  }

 private:
  uint64_t seed_;
};

class TrackProblem {
 public:
  ceres::Problem* problem() { return &problem_; }

  // Poses in a row, with 30 landmarks between each two, and `num_beacons` that every pose sees.
  void AddCorridor(int num_poses, int num_beacons) {
    std::deque<double*> beacons;
    for (int i = 0; i < num_beacons; ++i) beacons.push_back(NewPoint());
    double* previous = nullptr;
    for (int pose = 0; pose < num_poses; ++pose) {
      double* current = NewCamera();
      for (int i = 0; previous != nullptr && i < 30; ++i) {
        double* landmark = NewPoint();
        Observe<3, 6>(previous, landmark);
        Observe<3, 6>(current, landmark);
      }
      for (double* beacon : beacons) Observe<3, 6>(current, beacon);
      previous = current;
    }
  }

  // Cameras and points of BAL's sizes. Each point is seen by a random half of the cameras.
  void AddTurntable(int num_cameras, int num_points) {
    std::deque<double*> cameras;
    for (int i = 0; i < num_cameras; ++i) cameras.push_back(NewCamera());
    for (int i = 0; i < num_points; ++i) {
      double* point = NewPoint();
      for (double* camera : cameras) {
        if (random_() % 2 == 0) Observe<2, 9>(camera, point);
      }
    }
  }

 private:
  double* NewCamera() { return cameras_.emplace_back().data(); }
  double* NewPoint() { return points_.emplace_back().data(); }
  template <int kHeight, int kCameraSize>
  void Observe(double* camera, double* point) {
    problem_.AddResidualBlock(new SeededCost<kHeight, kCameraSize, 3>(random_()), nullptr, camera,
                              point);
  }

  std::mt19937_64 random_;
  std::deque<std::array<double, 9>> cameras_;
  std::deque<std::array<double, 3>> points_;
  ceres::Problem problem_;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CERES_BRIDGE_LONG_TRACKS_H_
