#include "reconstruction.h"

#include <ceres/autodiff_cost_function.h>
#include <ceres/loss_function.h>
#include <ceres/manifold.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "reprojection.h"

namespace example {
namespace {

constexpr std::array<double, 4> kTrueIntrinsics = {800, 640, 480, 0.02};

}  // namespace

Reconstruction::Reconstruction(int width, int height, int num_points) {
  std::vector<Pose> truth;
  for (int i = 0; i < width * height; ++i) {
    const std::div_t cell = std::div(i, width);
    const Quaternion rotation = noise_.Turned({1, 0, 0, 0}, 0.15);
    const Vector3 centre = noise_.Moved({-1.0 * cell.rem, -1.0 * cell.quot, 0}, 0.2);
    truth.push_back({rotation, Rotated(rotation.data(), centre.data())});
    images_.push_back(i < 2 ? truth.back() : noise_.Disturbed(truth.back(), 0.003, 0.02));
    problem_.AddParameterBlock(images_[i].rotation.data(), 4, new ceres::QuaternionManifold);
  }
  ceres::LossFunction* loss = new ceres::SoftLOneLoss(1.0);
  for (int i = 0; i < num_points; ++i) AddPoint(truth, width, height, loss);

  problem_.SetManifold(intrinsics_.data(), new ceres::SubsetManifold(4, {1, 2}));
  problem_.SetParameterBlockConstant(images_[0].rotation.data());
  problem_.SetParameterBlockConstant(images_[0].translation.data());
  // One coordinate of a second image fixes the scale.
  problem_.SetManifold(images_[1].translation.data(), new ceres::SubsetManifold(3, {0}));
}

double Reconstruction::FocalLengthError() const {
  return std::abs(intrinsics_[0] - kTrueIntrinsics[0]);
}

void Reconstruction::AddPoint(const std::vector<Pose>& truth, int width, int height,
                              ceres::LossFunction* loss) {
  constexpr double kReach = 3.5;
  constexpr size_t kLongestTrack = 8;
  const Vector3 point = {noise_.Uniform(0, width - 1), noise_.Uniform(0, height - 1),
                         noise_.Uniform(7, 12)};
  std::vector<std::pair<double, int>> near;
  for (int i = 0; i < width * height; ++i) {
    const std::div_t cell = std::div(i, width);
    if (std::hypot(cell.rem - point[0], cell.quot - point[1]) < kReach) {
      near.emplace_back(noise_.Uniform(0, 1), i);
    }
  }
  std::sort(near.begin(), near.end());
  near.resize(std::min(near.size(), static_cast<size_t>(noise_.Uniform(3, kLongestTrack + 1))));

  points_.push_back(noise_.Moved(point, 0.05));
  for (const auto& [key, i] : near) {
    std::array<double, 2> pixel;
    Reprojection{}(truth[i].rotation.data(), truth[i].translation.data(), point.data(),
                   kTrueIntrinsics.data(), pixel.data());
    const double deviation = noise_.Uniform(0, 1) < 0.02 ? 10 : 0.5;
    for (double& entry : pixel) entry += noise_.Normal(deviation);
    problem_.AddResidualBlock(
        new ceres::AutoDiffCostFunction<Reprojection, 2, 4, 3, 3, 4>(new Reprojection{pixel}), loss,
        images_[i].rotation.data(), images_[i].translation.data(), points_.back().data(),
        intrinsics_.data());
  }
}

}  // namespace example
