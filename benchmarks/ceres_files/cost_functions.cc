#include "benchmarks/ceres_files/cost_functions.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <array>

#include "benchmarks/ceres_files/jet_poses.h"
#include "ceres/autodiff_cost_function.h"
#include "ceres/rotation.h"
#include "internal/base/error.h"

namespace occator::internal {
namespace {

template <int... kSizes, typename Functor>
std::unique_ptr<ceres::CostFunction> Differentiate(const Functor& functor) {
  return std::make_unique<ceres::AutoDiffCostFunction<Functor, kSizes...>>(new Functor(functor));
}

struct ReprojectionError {
  // Left alone, GCC calls out of line for the arithmetic of Jets, which takes twice as long.
  template <typename T>
  [[gnu::flatten]] bool operator()(const T* camera, const T* point, T* residual) const {
    std::array<T, 3> local;
    ceres::AngleAxisRotatePoint(camera, point, local.data());
    for (int i = 0; i < 3; ++i) local[i] += camera[3 + i];
    // The camera looks down its negative z axis.
    const T u = -local[0] / local[2];
    const T v = -local[1] / local[2];
    const T radius_squared = u * u + v * v;
    const T scale = camera[6] * (1.0 + radius_squared * (camera[7] + camera[8] * radius_squared));
    residual[0] = scale * u - x;
    residual[1] = scale * v - y;
    return true;
  }

  double x;
  double y;
};

// By rows, a matrix W whose WᵀW is the information matrix, with negative eigenvalues set to 0.
using EdgeWeight = std::array<double, 36>;

EdgeWeight WeightOf(const G2oGraph::Edge& edge) {
  const int size = FormatOf(edge.type).num_errors;
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(size, size);
  for (int column = 0, entry = 0; column < size; ++column) {
    for (int row = column; row < size; ++row) lower(row, column) = edge.information[entry++];
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(lower);
  const auto& ascending = eigen.eigenvalues();
  EdgeWeight weight = {};
  for (int row = 0; row < size; ++row) {
    const double scale = std::sqrt(std::max(ascending[row], 0.0));
    for (int i = 0; i < size; ++i) weight[row * size + i] = scale * eigen.eigenvectors()(i, row);
  }
  return weight;
}

template <int kSize>
class Weighting {
 public:
  explicit Weighting(const EdgeWeight& weight) {
    std::copy_n(weight.begin(), matrix_.size(), matrix_.begin());
  }

  template <typename T>
  void Apply(const T* error, T* residual) const {
    for (int row = 0; row < kSize; ++row) {
      T sum = matrix_[row * kSize] * error[0];
      for (int i = 1; i < kSize; ++i) sum += matrix_[row * kSize + i] * error[i];
      residual[row] = sum;
    }
  }

 private:
  std::array<double, size_t{kSize} * kSize> matrix_;
};

template <typename Group, int kDegreesOfFreedom>
struct RelativePoseError {
  template <typename T>
  bool operator()(const T* from, const T* to, T* residual) const {
    auto error = Group::Compose(inverse_measurement.data(), Group::Between(from, to).data());
    if constexpr (Group::kPoseSize == JetSe3::kPoseSize) {
      // q and -q are one rotation, and g2o takes the one with qw >= 0.
      if (error[6] < T(0)) {
        for (int i = 3; i < 6; ++i) error[i] = -error[i];
      }
    }
    weighting.Apply(error.data(), residual);
    return true;
  }

  std::array<double, Group::kPoseSize> inverse_measurement;
  Weighting<kDegreesOfFreedom> weighting;
};

template <typename Group>
struct LandmarkError {
  template <typename T>
  bool operator()(const T* pose, const T* point, T* residual) const {
    auto error = Group::Apply(robot_to_sensor.data(), Group::ApplyInverse(pose, point).data());
    for (int i = 0; i < Group::kPointSize; ++i) error[i] -= measurement[i];
    weighting.Apply(error.data(), residual);
    return true;
  }

  std::array<double, Group::kPoseSize> robot_to_sensor;
  G2oGraph::Values measurement;
  Weighting<Group::kPointSize> weighting;
};

}  // namespace

std::unique_ptr<ceres::CostFunction> NewReprojectionCost(const BalScene::Pixel& pixel) {
  return Differentiate<2, 9, 3>(ReprojectionError{pixel[0], pixel[1]});
}

std::optional<BalScene::Pixel> PixelOf(const ceres::CostFunction& cost) {
  const auto* known =
      dynamic_cast<const ceres::AutoDiffCostFunction<ReprojectionError, 2, 9, 3>*>(&cost);
  if (known == nullptr) return std::nullopt;
  return BalScene::Pixel{known->functor().x, known->functor().y};
}

std::unique_ptr<ceres::CostFunction> NewEdgeCost(const G2oGraph& graph,
                                                 const G2oGraph::Edge& edge) {
  const EdgeWeight weight = WeightOf(edge);
  if (edge.type == G2oEdgeType::kSe2) {
    return Differentiate<3, 3, 3>(RelativePoseError<JetSe2, 3>{
        JetSe2::Inverse(edge.measurement.data()), Weighting<3>(weight)});
  }
  if (edge.type == G2oEdgeType::kSe2Point) {
    return Differentiate<2, 3, 2>(
        LandmarkError<JetSe2>{{}, edge.measurement, Weighting<2>(weight)});
  }
  if (edge.type == G2oEdgeType::kSe3) {
    return Differentiate<6, 7, 7>(RelativePoseError<JetSe3, 6>{
        JetSe3::Inverse(JetSe3::Normalized(edge.measurement).data()), Weighting<6>(weight)});
  }
  Require(edge.type == G2oEdgeType::kSe3Point, "there is no Ceres cost function for ",
          FormatOf(edge.type).tag);
  const G2oGraph::Values sensor = JetSe3::Normalized(graph.offsets[edge.offsets[0]].pose);
  return Differentiate<3, 7, 3>(LandmarkError<JetSe3>{JetSe3::Inverse(sensor.data()),
                                                      edge.measurement, Weighting<3>(weight)});
}

}  // namespace occator::internal
