// Duals and rotations, against Ceres's.

#include "occator/residuals/dual.h"

#include <gtest/gtest.h>

#include <Eigen/Geometry>
#include <array>
#include <cmath>
#include <sstream>
#include <vector>

#include "ceres/jet.h"
#include "ceres/rotation.h"
#include "occator/residuals/eigen.h"
#include "occator/residuals/rotation.h"

namespace occator::test {
namespace {

using Jet1 = ceres::Jet<double, 1>;

template <typename T>
T Moving(double value, double slope) {
  T x(value);
  x.v[0] = slope;
  return x;
}

template <typename T>
void ExpectSameAsJets(const std::vector<T>& actual, const std::vector<Jet1>& expected,
                      double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_NEAR(actual[i].a, expected[i].a, tolerance * (1 + std::abs(expected[i].a))) << i;
    EXPECT_NEAR(actual[i].v[0], expected[i].v[0], tolerance * (1 + std::abs(expected[i].v[0])))
        << i;
  }
}

template <typename T>
std::vector<T> EveryFunction() {
  const T x = Moving<T>(0.3, 0.7), y = Moving<T>(1.9, -1.3), zero = Moving<T>(0, 1);
  T z = x;
  z += y, z *= z, z -= x, z /= y, z += 1.0, z *= 2.0, z -= 0.5, z /= 3.0;
  return {z,
          +x,
          -x,
          x + y,
          x - y,
          x * y,
          x / y,
          x + 2.0,
          2.0 + x,
          x - 2.0,
          2.0 - x,
          x * 3.0,
          3.0 * x,
          x / 3.0,
          3.0 / x,
          abs(-x),
          floor(y),
          ceil(y),
          sqrt(x),
          cbrt(-x),
          exp(x),
          exp2(x),
          expm1(x),
          log(x),
          log2(x),
          log10(x),
          log1p(x),
          sin(x),
          cos(x),
          tan(x),
          asin(x),
          acos(x),
          atan(x),
          sinh(x),
          cosh(x),
          tanh(x),
          erf(x),
          erfc(x),
          atan2(x, -y),
          hypot(x, y),
          hypot(x, y, z),
          hypot(zero, zero, x),
          copysign(x, -y),
          fma(x, y, z),
          fmax(x, y),
          fmin(x, y),
          fmax(x, 1.0),
          fmax(x, T(NAN)),
          fmin(T(NAN), x),
          fdim(y, x),
          fdim(x, y),
          norm(y),
          pow(x, y),
          pow(x, 2.5),
          pow(2.5, x),
          pow(-x, 3),
          pow(-x, T(2)),
          pow(zero, y),
          pow(zero, T(1)),
          pow(0.0, y),
          BesselJ0(y),
          BesselJ1(y),
          BesselJn(3, y),
          T(x < y),
          T(x > 0.0),
          T(0.5 <= x),
          T(x == T(0.3)),
          T(x != y),
          T(isfinite(x)),
          T(isnan(x)),
          T(isnormal(zero)),
          T(fpclassify(zero)),
          T(signbit(-x)),
          T(isless(x, y)),
          T(isunordered(x, T(NAN)))};
}

TEST(DualTest, EveryFunctionAgreesWithJets) {
  ExpectSameAsJets(EveryFunction<Dual<double, 1>>(), EveryFunction<Jet1>(), 1e-14);
  ExpectSameAsJets(EveryFunction<Dual<float, 1>>(), EveryFunction<Jet1>(), 2e-6);
}

TEST(DualTest, FunctionsThatJetsLackAgreeWithTheirDefinitions) {
  const auto x = Moving<Dual<double, 1>>(0.3, 0.7), y = 2 - x;
  const auto p = Moving<Jet1>(0.3, 0.7), q = 2.0 - p;
  ExpectSameAsJets<Dual<double, 1>>(
      {asinh(x), acosh(y), atanh(x), fabs(-x), lerp(x, y, x), midpoint(x, x * y)},
      {log(p + sqrt(p * p + 1.0)), log(q + sqrt(q * q - 1.0)), 0.5 * log((1.0 + p) / (1.0 - p)), p,
       p + p * (q - p), 0.5 * (p + p * q)},
      1e-14);
}

TEST(DualTest, EachVariableHasItsOwnDerivative) {
  const Dual<float, 2> x(3, 0), y(4, 1);
  std::ostringstream text;
  text << sqrt(x * x + y * y);
  EXPECT_EQ(text.str(), "[5 ; 0.6, 0.8]");
}

template <typename T>
std::vector<T> WithEigen() {
  const T x = Moving<T>(0.3, 0.7), y = Moving<T>(1.9, -1.3);
  const Eigen::Matrix<T, 3, 1> point(x, y, x * y);
  const Eigen::Quaternion<T> turn = Eigen::Quaternion<T>(y, x, -x, T(1)).normalized();
  const Eigen::Matrix<T, 3, 1> moved = 2.0 * (turn.conjugate() * point) - Eigen::Vector3d(1, 2, 3);
  return {moved.x(), moved.norm(), moved.cwiseAbs().maxCoeff(), Eigen::AngleAxis<T>(turn).angle()};
}

TEST(DualTest, IsAScalarForEigen) {
  ExpectSameAsJets(WithEigen<Dual<double, 1>>(), WithEigen<Jet1>(), 1e-14);
}

// Every function of a library's rotation.h, at an angle-axis vector that moves.
#define OCCATOR_EVERY_ROTATION(library)                                                  \
  std::vector<T> all(64);                                                                \
  T* r = all.data();                                                                     \
  const T w[3] = {Moving<T>(at[0], 0.3), Moving<T>(at[1], -0.8), Moving<T>(at[2], 0.5)}; \
  const T point[3] = {Moving<T>(1, 0.2), Moving<T>(-2, 0.1), Moving<T>(0.5, -1)};        \
  const T q[4] = {point[1], w[0], point[0], w[2]};                                       \
  const T degrees[3] = {w[0] * 50.0, w[1] * 50.0, w[2] * 50.0};                          \
  library::AngleAxisRotatePoint(w, point, r);                                            \
  library::AngleAxisToQuaternion(w, r + 3);                                              \
  library::QuaternionToAngleAxis(r + 3, r + 7);                                          \
  library::AngleAxisToRotationMatrix(w, r + 10);                                         \
  library::RotationMatrixToQuaternion(r + 10, r + 19);                                   \
  library::RotationMatrixToAngleAxis(r + 10, r + 23);                                    \
  library::QuaternionToRotation(q, r + 26);                                              \
  library::QuaternionToScaledRotation(q, library::ColumnMajorAdapter3x3(r + 35));        \
  library::EulerAnglesToRotationMatrix(degrees, 3, r + 44);                              \
  library::UnitQuaternionRotatePoint(r + 3, point, r + 53);                              \
  library::QuaternionRotatePoint(q, point, r + 56);                                      \
  library::QuaternionProduct(q, r + 3, r + 59);                                          \
  r[63] = library::DotProduct(w, point);                                                 \
  return all

template <typename T>
std::vector<T> OurRotations(const std::array<double, 3>& at) {
  OCCATOR_EVERY_ROTATION(occator);
}
template <typename T>
std::vector<T> CeresRotations(const std::array<double, 3>& at) {
  OCCATOR_EVERY_ROTATION(ceres);
}

TEST(RotationTest, EveryFunctionAgreesWithCeres) {
  for (const std::array<double, 3>& at : std::vector<std::array<double, 3>>{{0, 0, 0},
                                                                            {1e-20, 0, -1e-20},
                                                                            {1e-5, 2e-6, 0},
                                                                            {1e-3, 0, 2e-3},
                                                                            {0.3, -0.5, 0.9},
                                                                            {3, 0.2, -0.1},
                                                                            {0.2, -3, 0.3},
                                                                            {-0.1, 0.4, 3.1},
                                                                            {3.24, 0, 0},
                                                                            {3.25, 0, 0},
                                                                            {2, -3, 4},
                                                                            {-9, 20, 5}}) {
    SCOPED_TRACE(testing::PrintToString(at));
    const std::vector<Jet1> expected = CeresRotations<Jet1>(at);
    // Ceres's derivatives lose digits at small angles.
    const double tolerance = std::abs(at[0]) < 0.01 ? 1e-10 : 1e-13;
    ExpectSameAsJets(OurRotations<Dual<double, 1>>(at), expected, tolerance);
    ExpectSameAsJets(OurRotations<Jet1>(at), expected, tolerance);
    ExpectSameAsJets(OurRotations<Dual<float, 1>>(at), expected, 3e-5);
  }
}

TEST(RotationTest, TheSeriesAreExactToRounding) {
  for (double angle = 0.01; angle < 4; angle += 0.01) {
    const internal::Rodrigues<double> in_double(angle * angle);
    const internal::Rodrigues<float> in_float(static_cast<float>(angle * angle));
    EXPECT_NEAR(in_double.cosine, std::cos(angle), 2e-15);
    EXPECT_NEAR(in_double.a * angle, std::sin(angle), 2e-15);
    EXPECT_NEAR(in_float.cosine, std::cos(angle), 1e-6);
    EXPECT_NEAR(in_float.a * angle, std::sin(angle), 1e-6);
  }
}

TEST(RotationTest, AResultMayOverwriteThePoint) {
  const double quarter_turn[3] = {0, 0, M_PI / 2};
  double q[4], point[3] = {1, 2, 3};
  AngleAxisToQuaternion(quarter_turn, q);
  AngleAxisRotatePoint(quarter_turn, point, point);
  UnitQuaternionRotatePoint(q, point, point);
  EXPECT_NEAR(point[0], -1, 1e-14);
  EXPECT_NEAR(point[1], -2, 1e-14);
  EXPECT_NEAR(point[2], 3, 1e-14);
}

}  // namespace
}  // namespace occator::test
