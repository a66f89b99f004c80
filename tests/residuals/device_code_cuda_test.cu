// The headers for functors give the same numbers in a kernel as on the host.

// Eigen marks defaulted functions for the device, which nvcc finds needless.
#pragma nv_diag_suppress 20012

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <Eigen/Geometry>
#include <cmath>

#include "occator/residuals/bal.h"
#include "occator/residuals/eigen.h"
#include "occator/residuals/pose_graph.h"
#include "occator/residuals/rotation.h"

namespace occator::test {
namespace {

constexpr int kNumResults = 6;

template <typename S>
OCCATOR_HOST_DEVICE void UseEveryHeader(S seed, Dual<S, 1>* results) {
  using T = Dual<S, 1>;
  const T x(seed, 0);
  const T y = 0.5 * x + 1;
  results[0] = abs(x) + floor(y) + sqrt(x) + cbrt(x) + exp(x) + exp2(x) + expm1(x) + log(x) +
               log2(x) + log10(x) + log1p(x) + tan(x) + asin(x) + acos(x) + atan(x) + sinh(x) +
               tanh(x) + asinh(x) + acosh(y) + atanh(x) + erf(x) + erfc(y) + BesselJ0(x);
  results[1] = pow(x, y) + pow(x, 2) + hypot(x, y) + hypot(x, y, x) + fma(x, y, x) + fmax(x, 0.1) +
               fdim(y, x) + copysign(x, -y) + T(fpclassify(x) == FP_NORMAL) +
               std::numeric_limits<T>::epsilon();

  const T camera[9] = {x, -y, x, y, x, 9 * y, y, x, x};
  T matrix[9], q[4], w[3], point[3], residuals[6];
  EulerAnglesToRotationMatrix(camera, 3, matrix);
  RotationMatrixToAngleAxis(matrix, w);
  AngleAxisToQuaternion(w, q);
  QuaternionRotatePoint(q, camera + 1, point);
  BalObservation{1, 2}(camera, point, residuals);
  results[2] = residuals[0];

  const Eigen::Quaternion<T> turn(y, x, x, -x);
  const Eigen::Map<const Eigen::Matrix<T, 3, 1>> mapped(point);
  results[3] = (turn.normalized() * mapped + Eigen::Vector3d(1, 2, 3).cast<T>()).norm();

  const T pose[7] = {x, y, x, q[1], q[2], q[3], q[0]};
  Se3Prior{{1, 2, 3, 0, 1, 0, 1}, {1, 2, 3, 4, 5, 6}}(pose, residuals);
  results[4] = residuals[0];

  S values[9], analytic[2], by_camera[18], by_point[6];
  for (int i = 0; i < 9; ++i) values[i] = camera[i].a;
  const S* parameters[] = {values, values + 1};
  S* jacobians[] = {by_camera, by_point};
  BalObservation{1, 2}.Evaluate(parameters, analytic, jacobians);
  Se2BearingEdge{{1}, {2}}(pose, point, residuals);
  results[5] = residuals[0] + by_camera[1] + by_point[4];
}

template <typename S>
__global__ void UseEveryHeaderKernel(S seed, Dual<S, 1>* results) {
  UseEveryHeader(seed, results);
}

template <typename S>
void ExpectSameAsHost(double tolerance) {
  Dual<S, 1> expected[kNumResults];
  UseEveryHeader(S(0.3), expected);
  Dual<S, 1>* results = nullptr;
  ASSERT_EQ(cudaMallocManaged(&results, sizeof(expected)), cudaSuccess);
  UseEveryHeaderKernel<<<1, 1>>>(S(0.3), results);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (int i = 0; i < kNumResults; ++i) {
    EXPECT_NEAR(results[i].a, expected[i].a, tolerance * (1 + std::abs(expected[i].a))) << i;
    EXPECT_NEAR(results[i].v[0], expected[i].v[0], tolerance * (1 + std::abs(expected[i].v[0])))
        << i;
  }
  cudaFree(results);
}

TEST(DeviceCodeCudaTest, AKernelGivesTheValuesAndDerivativesOfTheHost) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) GTEST_SKIP() << "no GPU";
  ExpectSameAsHost<double>(1e-12);
  ExpectSameAsHost<float>(1e-4);
}

}  // namespace
}  // namespace occator::test
