// Finds the rigid motion between two point clouds, with a residual, a loss and a manifold of its
// own. nvcc compiles them for the GPU and the CPU, and a C++ compiler for the CPU.

#include <occator/least_squares.h>
#include <occator/residuals/eigen.h>
#include <occator/residuals/rotation.h>

#include <Eigen/Geometry>
#include <iostream>
#include <vector>

struct Match {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* rotation, const T* shift, T* residuals) const {
    using Vector = Eigen::Matrix<T, 3, 1>;
    const Vector point = from.cast<T>();
    Vector turned;
    occator::UnitQuaternionRotatePoint(rotation, point.data(), turned.data());
    Eigen::Map<Vector>{residuals} = turned + Eigen::Map<const Vector>(shift) - to.cast<T>();
    return true;
  }

  Eigen::Vector3d from;
  Eigen::Vector3d to;
};

struct GemanMcClure {
  OCCATOR_HOST_DEVICE void Evaluate(double s, double* rho) const {
    const double weight = 1 / (1 + s / (scale * scale));
    rho[0] = s * weight;
    rho[1] = weight * weight;
    rho[2] = -2 * weight * weight * weight / (scale * scale);
  }

  double scale;
};

// A quaternion that steps in its own frame.
struct BodyRotation {
  static constexpr int kSize = 4;
  static constexpr int kTangentSize = 3;

  template <typename T>
  OCCATOR_HOST_DEVICE bool Plus(const T* q, const T* delta, T* result) const {
    T turn[4];
    occator::AngleAxisToQuaternion(delta, turn);
    occator::QuaternionProduct(q, turn, result);
    return true;
  }
};

int main() {
  // Every tenth match is wrong.
  const Eigen::AngleAxisd turn(0.3, Eigen::Vector3d::UnitZ());
  std::vector<Match> matches(40000);
  for (size_t i = 0; i < matches.size(); ++i) {
    matches[i].from = Eigen::Vector3d::Random();
    matches[i].to = turn * matches[i].from + Eigen::Vector3d(1, 0, i % 10 == 0 ? 9 : 0);
  }
  std::vector<double> rotation = {1, 0, 0, 0};
  std::vector<double> shift = {0, 0, 0};
  const std::vector<int> first(matches.size(), 0);

  occator::Problem problem;
  const auto rotations = problem.AddParameters(rotation, BodyRotation());
  const auto shifts = problem.AddParameters(shift, 3);
  const auto batch = problem.AddResiduals<3, 4, 3>(matches, {rotations, first}, {shifts, first});
  problem.SetLoss(batch, GemanMcClure{0.5});
  occator::SolverSummary summary;
  const occator::Status status = problem.Solve({}, &summary);
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }

  const double angle = 2 * std::atan2(rotation[3], rotation[0]);
  std::cout << "The angle is " << angle << ", and the residuals ran on the "
            << (summary.batch_devices[batch.index] == occator::kHost ? "CPU" : "GPU") << ".\n";
  return std::abs(angle - 0.3) < 1e-3 && summary.warnings.empty() ? 0 : 1;
}
