// The built-in models: their values against Eigen's geometry, and their Jacobians against finite
// differences and Ceres's Jets.

#include <gtest/gtest.h>

#include <Eigen/Geometry>
#include <array>
#include <cmath>
#include <iterator>
#include <random>
#include <type_traits>
#include <vector>

#include "ceres/jet.h"
#include "ceres/rotation.h"
#include "occator/residuals/bal.h"
#include "occator/residuals/information.h"
#include "occator/residuals/pose_graph.h"

namespace occator::test {
namespace {

using Numbers = std::vector<double>;

class ModelsTest : public testing::Test {
 protected:
  // Seven values are an SE(3) pose.
  void Fill(double* values, size_t count) {
    for (size_t i = 0; i < count; ++i)
      values[i] = std::uniform_real_distribution(-3.0, 3.0)(random_);
    if (count == 7) Eigen::Map<Eigen::Vector4d>(values + 3).normalize();
  }

  // `error` takes the model and its two blocks, and gives g2o's error.
  template <typename Model, typename Error>
  void Check(const Error& error);

  std::mt19937 random_{7};
};

template <typename Model, typename T>
std::vector<T> Residuals(const Model& model, const std::vector<T>& x) {
  std::vector<T> residuals(Model::kNumResiduals);
  if constexpr (std::size(Model::kParameterSizes) == 1) {
    model(x.data(), residuals.data());
  } else {
    model(x.data(), x.data() + Model::kParameterSizes[0], residuals.data());
  }
  return residuals;
}

// One column of the Jacobian.
template <typename T, typename Model>
Numbers Derivatives(const Model& model, const Numbers& x, size_t column) {
  std::vector<T> moving(x.begin(), x.end());
  moving[column].v[0] = 1;
  Numbers result;
  for (const T& residual : Residuals(model, moving)) result.push_back(residual.v[0]);
  return result;
}

void ExpectClose(const Numbers& actual, const Numbers& expected, double tolerance) {
  double scale = 1;
  for (const double value : expected) scale = std::max(scale, std::abs(value));
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_NEAR(actual.at(i), expected[i], tolerance * scale) << i;
}

template <typename Model>
void ExpectRightJacobian(const Model& model, const Numbers& x) {
  static_assert(std::is_trivially_copyable_v<Model>);
  const std::vector<float> in_float = Residuals(model, std::vector<float>(x.begin(), x.end()));
  ExpectClose(Numbers(in_float.begin(), in_float.end()), Residuals(model, x), 1e-4);
  for (size_t column = 0; column < x.size(); ++column) {
    SCOPED_TRACE(column);
    const Numbers derivatives = Derivatives<Dual<double, 1>>(model, x, column);
    ExpectClose(derivatives, Derivatives<ceres::Jet<double, 1>>(model, x, column), 1e-12);
    ExpectClose(Derivatives<Dual<float, 1>>(model, x, column), derivatives, 1e-4);
    Numbers ahead = x, behind = x;
    ahead[column] += 1e-6;
    behind[column] -= 1e-6;
    Numbers difference = Residuals(model, ahead);
    behind = Residuals(model, behind);
    for (size_t i = 0; i < difference.size(); ++i)
      difference[i] = (difference[i] - behind[i]) / 2e-6;
    ExpectClose(derivatives, difference, 1e-6);
  }
}

template <typename S, typename Model, typename Reference>
void ExpectRightAnalyticJacobian(const Model& model, const Reference& reference, const Numbers& x,
                                 double tolerance) {
  constexpr int kFirst = Model::kParameterSizes[0], kSecond = Model::kParameterSizes[1];
  const std::vector<S> values(x.begin(), x.end());
  S residuals[Model::kNumResiduals], by_first[Model::kNumResiduals][kFirst],
      by_second[Model::kNumResiduals][kSecond];
  const S* parameters[] = {values.data(), values.data() + kFirst};
  S* jacobians[] = {reinterpret_cast<S*>(by_first), reinterpret_cast<S*>(by_second)};
  ASSERT_TRUE(model.Evaluate(parameters, residuals, jacobians));
  ExpectClose(Numbers(std::begin(residuals), std::end(residuals)), Residuals(reference, x),
              tolerance);
  for (int i = 0; i < kFirst + kSecond; ++i) {
    Numbers column;
    for (int row = 0; row < Model::kNumResiduals; ++row)
      column.push_back(i < kFirst ? by_first[row][i] : by_second[row][i - kFirst]);
    ExpectClose(column, Derivatives<ceres::Jet<double, 1>>(reference, x, i), tolerance);
  }
}

template <typename Model, typename = void>
constexpr bool kHasOffsets = false;
template <typename Model>
constexpr bool kHasOffsets<Model, std::void_t<decltype(Model::to_offset)>> = true;

template <typename Model, typename Error>
void ModelsTest::Check(const Error& error) {
  constexpr int kSize = Model::kNumResiduals;
  for (int trial = 0; trial < 10; ++trial) {
    Model model;
    Fill(model.measurement, std::size(model.measurement));
    Fill(model.sqrt_information, kSize * kSize);
    if constexpr (std::is_same_v<Model, Se3Prior>) Fill(model.offset, 7);
    if constexpr (kHasOffsets<Model>) {
      Fill(model.from_offset, std::size(model.from_offset));
      Fill(model.to_offset, std::size(model.to_offset));
    }
    Numbers x;
    for (const int size : Model::kParameterSizes) {
      x.resize(x.size() + size);
      Fill(&x[x.size() - size], size);
    }
    const Numbers errors = error(model, x.data(), x.data() + Model::kParameterSizes[0]);
    Numbers expected(kSize);
    for (int i = 0; i < kSize * kSize; ++i)
      expected[i / kSize] += model.sqrt_information[i] * errors.at(i % kSize);
    ExpectClose(Residuals(model, x), expected, 1e-12);
    ExpectRightJacobian(model, x);
    if constexpr (std::is_same_v<Model, Se3Edge>) {
      ExpectRightAnalyticJacobian<double>(model, model, x, 1e-12);
      ExpectRightAnalyticJacobian<float>(model, model, x, 1e-4);
    }
  }
}

using Motion = Eigen::Isometry3d;

Motion Planar(const double* p) {
  return Eigen::Translation3d(p[0], p[1], 0) * Eigen::AngleAxisd(p[2], Eigen::Vector3d::UnitZ());
}
Motion Spatial(const double* p) {
  return Eigen::Translation3d(p[0], p[1], p[2]) * Eigen::Quaterniond(p + 3);
}
Motion Between(const Motion& a, const Motion& b) { return a.inverse() * b; }
Numbers PlanarError(const Motion& m) { return {m(0, 3), m(1, 3), std::atan2(m(1, 0), m(0, 0))}; }
Numbers SpatialError(const Motion& m) {
  const Eigen::Quaterniond q(m.linear());
  const double sign = q.w() < 0 ? -1 : 1;
  return {m(0, 3), m(1, 3), m(2, 3), sign * q.x(), sign * q.y(), sign * q.z()};
}

TEST_F(ModelsTest, EdgesAndPriorsOfPlanarPosesHaveTheErrorsOfG2o) {
  Check<Se2Edge>([](const auto& m, const double* a, const double* b) {
    return PlanarError(Between(Planar(m.measurement), Between(Planar(a), Planar(b))));
  });
  Check<Se2OffsetEdge>([](const auto& m, const double* a, const double* b) {
    return PlanarError(Between(Planar(m.measurement), Between(Planar(a) * Planar(m.from_offset),
                                                              Planar(b) * Planar(m.to_offset))));
  });
  Check<Se2Prior>([](const auto& m, const double* a, const double*) {
    return PlanarError(Between(Planar(m.measurement), Planar(a)));
  });
  Check<Se2PointEdge>([](const auto& m, const double* a, const double* b) {
    const Eigen::Vector3d local = Planar(a).inverse() * Eigen::Vector3d(b[0], b[1], 0);
    return Numbers{local[0] - m.measurement[0], local[1] - m.measurement[1]};
  });
  Check<Se2BearingEdge>([](const auto& m, const double* a, const double* b) {
    const Eigen::Vector3d local = Planar(a).inverse() * Eigen::Vector3d(b[0], b[1], 0);
    return Numbers{std::remainder(m.measurement[0] - std::atan2(local[1], local[0]), 2 * M_PI)};
  });
}

TEST_F(ModelsTest, EdgesAndPriorsOfSpatialPosesHaveTheErrorsOfG2o) {
  Check<Se3Edge>([](const auto& m, const double* a, const double* b) {
    return SpatialError(Between(Spatial(m.measurement), Between(Spatial(a), Spatial(b))));
  });
  Check<Se3OffsetEdge>([](const auto& m, const double* a, const double* b) {
    return SpatialError(
        Between(Spatial(m.measurement),
                Between(Spatial(a) * Spatial(m.from_offset), Spatial(b) * Spatial(m.to_offset))));
  });
  Check<Se3Prior>([](const auto& m, const double* a, const double*) {
    return SpatialError(Between(Spatial(m.measurement), Spatial(a) * Spatial(m.offset)));
  });
  Check<Se3PointEdge>([](const auto& m, const double* a, const double* b) {
    const Eigen::Vector3d error =
        Spatial(a).inverse() * Eigen::Vector3d(b) - Eigen::Vector3d(m.measurement);
    return Numbers(error.data(), error.data() + 3);
  });
}

TEST_F(ModelsTest, EdgesAndPriorsOfPositionsHaveTheErrorsOfG2o) {
  const auto prior = [](const auto& m, const double* a, const double*) {
    Numbers error;
    for (const double measured : m.measurement) error.push_back(*a++ - measured);
    return error;
  };
  Check<Se2PositionPrior>(prior);
  Check<Se3PositionPrior>(prior);
  Check<Point2Prior>(prior);
  Check<Point3Prior>(prior);
  const auto edge = [](const auto& m, const double* a, const double* b) {
    Numbers error;
    for (const double measured : m.measurement) error.push_back(*b++ - *a++ - measured);
    return error;
  };
  Check<Point2Edge>(edge);
  Check<Point3Edge>(edge);
}

// BAL's camera from its definition, with Ceres's rotation.
struct ReferenceCamera : BalObservation {
  template <typename T>
  void operator()(const T* camera, const T* point, T* residuals) const {
    T p[3];
    ceres::AngleAxisRotatePoint(camera, point, p);
    const T u = -(p[0] + camera[3]) / (p[2] + camera[5]),
            v = -(p[1] + camera[4]) / (p[2] + camera[5]);
    const T scale =
        camera[6] * (1.0 + camera[7] * (u * u + v * v) + camera[8] * pow(u * u + v * v, 2));
    residuals[0] = scale * u - x;
    residuals[1] = scale * v - y;
  }
};

TEST_F(ModelsTest, TheBalCameraAgreesWithCeresAtEveryAngle) {
  for (const double turn : {0.0, 1e-20, 1e-3, 0.1, 0.5, 0.7, 1.0, 1.5, 5.0}) {
    SCOPED_TRACE(turn);
    Numbers x(12);
    Fill(x.data(), 12);
    for (int i = 0; i < 3; ++i) x[i] *= turn;
    x[5] -= 12;
    const BalObservation model{0.4, -0.7};
    ExpectClose(Residuals(model, x), Residuals(ReferenceCamera{model}, x), 1e-13);
    ExpectRightJacobian(model, x);
    ExpectRightAnalyticJacobian<double>(model, ReferenceCamera{model}, x, 1e-12);
    ExpectRightAnalyticJacobian<float>(model, ReferenceCamera{model}, x, 1e-5);
  }
}

TEST_F(ModelsTest, TheRootOfAnInformationMatrixDropsOnlyNegativeEigenvalues) {
  using Matrix = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;
  for (const double lowest : {2.0, 1e-9, 0.0, -0.5, -40.0}) {
    double pose[7];
    Fill(pose, 7);
    const Matrix basis = Spatial(pose).linear();
    const auto with = [&](double value) -> Matrix {
      return basis * Eigen::Vector3d(30, value, 5).asDiagonal() * basis.transpose();
    };
    Matrix root;
    EXPECT_EQ(SqrtInformation<3>(with(lowest).data(), root.data()), lowest >= 0) << lowest;
    EXPECT_LT((root.transpose() * root - with(std::max(lowest, 0.0))).norm(), 1e-13) << lowest;
  }
}

}  // namespace
}  // namespace occator::test
