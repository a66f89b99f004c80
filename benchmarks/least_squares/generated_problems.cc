// Seeded problems with the parameter blocks, manifolds, losses and options of two real systems.

#include <array>
#include <cmath>
#include <deque>

#include "benchmarks/least_squares/benchmarks.h"
#include "benchmarks/least_squares/ceres_problems.h"
#include "benchmarks/least_squares/submap_functors.h"
#include "ceres/autodiff_cost_function.h"
#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "ceres/rotation.h"
#include "examples/reconstruction.h"

namespace occator::benchmark {
namespace {

using example::Noise;

class BundleAdjustment : public ProblemInput {
 public:
  BundleAdjustment(int width, int height, int num_points, bool local)
      : local_(local), reconstruction_(width, height, num_points) {}

  ceres::Problem* problem() override { return reconstruction_.problem(); }
  std::vector<ceres::LinearSolverType> linear_solvers() const override {
    if (local_) return {ceres::DENSE_SCHUR};
    return {ceres::SPARSE_SCHUR, ceres::DENSE_SCHUR, ceres::ITERATIVE_SCHUR};
  }
  void Configure(ceres::Solver::Options* options) override {
    options->function_tolerance = 0;
    options->parameter_tolerance = 0;
    options->gradient_tolerance = local_ ? 10 : 1e-4;
    options->max_num_iterations = local_ ? 10 : 25;
    options->max_linear_solver_iterations = 100;
    options->max_num_consecutive_invalid_steps = 10;
    if (local_) options->num_threads = 1;
  }
  int num_solves() const override { return local_ ? 100 : 1; }

 private:
  bool local_;
  example::Reconstruction reconstruction_;
};

// A robot that crosses its own track again and again, with a submap for every few nodes.
class SubmapGraph : public ProblemInput {
 public:
  SubmapGraph() {
    std::vector<Pose> truth;
    Vector3 drift = {};
    for (int i = 0; i < kNumNodes; ++i) {
      truth.push_back(TruePose(i));
      drift = noise_.Moved(drift, 0.02);
      Pose guess = noise_.Disturbed(truth[i], 0.03, 0.05);
      for (int k = 0; k < 3; ++k) guess.translation[k] += drift[k];
      AddPose(guess, &nodes_);
      if (i % kNodesASubmap == 0) AddPose(i == 0 ? truth[i] : guess, &submaps_);
    }
    problem_.SetParameterBlockConstant(submaps_[0].rotation.data());
    problem_.SetParameterBlockConstant(submaps_[0].translation.data());
    AddScanMatches(truth);
    AddInertialReadings(truth);
  }

  ceres::Problem* problem() override { return &problem_; }
  std::vector<ceres::LinearSolverType> linear_solvers() const override {
    return {ceres::SPARSE_NORMAL_CHOLESKY, ceres::SPARSE_SCHUR};
  }
  void Configure(ceres::Solver::Options* options) override {
    options->use_nonmonotonic_steps = true;
  }

 private:
  static constexpr int kNumNodes = 8000;
  static constexpr int kNodesASubmap = 40;
  static constexpr double kTrueGravity = 9.8;

  static Pose TruePose(int node) {
    const double t = 2e-3 * node;
    const Vector3 angle_axis = {0.2 * std::sin(31 * t), 0.2 * std::sin(23 * t),
                                3 * std::sin(7 * t)};
    Pose pose = {{}, {40 * std::sin(3.1 * t), 40 * std::sin(4.3 * t), 2 * std::sin(t)}};
    ceres::AngleAxisToQuaternion(angle_axis.data(), pose.rotation.data());
    return pose;
  }

  void AddPose(const Pose& pose, std::deque<Pose>* poses) {
    poses->push_back(pose);
    problem_.AddParameterBlock(poses->back().rotation.data(), 4, new ceres::QuaternionManifold);
    problem_.AddParameterBlock(poses->back().translation.data(), 3);
  }

  // Each node lies in two submaps, and closes loops with some others near it.
  void AddScanMatches(const std::vector<Pose>& truth) {
    ceres::LossFunction* huber = new ceres::HuberLoss(3.0);
    for (int i = 0; i < kNumNodes; ++i) {
      for (int first = 0; first < kNumNodes; first += kNodesASubmap) {
        Vector3 offset;
        for (int k = 0; k < 3; ++k)
          offset[k] = truth[i].translation[k] - truth[first].translation[k];
        const bool inside = i >= first && i < first + 2 * kNodesASubmap;
        if (!inside && (std::hypot(offset[0], offset[1]) > 10 || noise_.Uniform(0, 1) > 0.3))
          continue;
        const Quaternion inverse = Inverse(truth[first].rotation.data());
        const Pose relative = {Product(inverse.data(), truth[i].rotation.data()),
                               Rotated(inverse.data(), offset.data())};
        const bool mistaken = !inside && noise_.Uniform(0, 1) < 0.02;
        Pose& submap = submaps_[first / kNodesASubmap];
        problem_.AddResidualBlock(
            new ceres::AutoDiffCostFunction<ScanMatch, 6, 4, 3, 4, 3>(
                new ScanMatch{noise_.Disturbed(relative, 0.01, mistaken ? 2 : 0.05)}),
            inside ? nullptr : huber, submap.rotation.data(), submap.translation.data(),
            nodes_[i].rotation.data(), nodes_[i].translation.data());
      }
    }
  }

  void AddInertialReadings(const std::vector<Pose>& truth) {
    problem_.AddParameterBlock(calibration_.data(), 4, new ceres::QuaternionManifold);
    const Quaternion mounting = noise_.Turned({1, 0, 0, 0}, 0.03);
    const auto sensor = [&](int i) { return Product(truth[i].rotation.data(), mounting.data()); };
    for (int i = 1; i + 1 < kNumNodes; ++i) {
      const Quaternion inverse = Inverse(sensor(i).data());
      problem_.AddResidualBlock(
          new ceres::AutoDiffCostFunction<Gyroscope, 3, 4, 4, 4>(
              new Gyroscope{noise_.Turned(Product(inverse.data(), sensor(i + 1).data()), 0.003)}),
          nullptr, nodes_[i].rotation.data(), nodes_[i + 1].rotation.data(), calibration_.data());

      Vector3 change = {0, 0, kTrueGravity};
      for (int k = 0; k < 3; ++k) {
        change[k] +=
            truth[i - 1].translation[k] - 2 * truth[i].translation[k] + truth[i + 1].translation[k];
      }
      problem_.AddResidualBlock(
          new ceres::AutoDiffCostFunction<Accelerometer, 3, 4, 3, 3, 3, 1, 4>(
              new Accelerometer{noise_.Moved(Rotated(inverse.data(), change.data()), 0.1)}),
          nullptr, nodes_[i].rotation.data(), nodes_[i - 1].translation.data(),
          nodes_[i].translation.data(), nodes_[i + 1].translation.data(), &gravity_,
          calibration_.data());
    }
    problem_.SetParameterLowerBound(&gravity_, 0, 0);
  }

  Noise noise_;
  std::deque<Pose> nodes_;
  std::deque<Pose> submaps_;
  Quaternion calibration_ = {1, 0, 0, 0};
  double gravity_ = 9;
  ceres::Problem problem_;
};

std::function<void(Benchmark&)> BenchmarkOn(std::shared_ptr<ProblemInput> input) {
  return [input = std::move(input)](Benchmark& benchmark) {
    BenchmarkLeastSquares(benchmark, *input);
  };
}

}  // namespace

std::function<void(Benchmark&)> GlobalAdjustmentBenchmark() {
  return BenchmarkOn(std::make_shared<BundleAdjustment>(20, 12, 24000, /*local=*/false));
}

std::function<void(Benchmark&)> LocalAdjustmentBenchmark() {
  return BenchmarkOn(std::make_shared<BundleAdjustment>(3, 2, 300, /*local=*/true));
}

std::function<void(Benchmark&)> SubmapGraphBenchmark() {
  return BenchmarkOn(std::make_shared<SubmapGraph>());
}

}  // namespace occator::benchmark
