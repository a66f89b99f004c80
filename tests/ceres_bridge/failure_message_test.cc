// Where Ceres fails to evaluate a problem, Occator does too, and its message names the cause.

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "internal/base/error.h"
#include "occator/ceres.h"
#include "tests/ceres_bridge/scalar_cost.h"
#include "tests/support/backend.h"

namespace occator::test {
namespace {

using ::testing::HasSubstr;

bool Identity(double x, double& residual, double* slope) {
  residual = x;
  if (slope != nullptr) *slope = 1;
  return true;
}

class FailureMessageTest : public BackendTest {
 protected:
  FailureMessageTest() { options_.logging_type = ceres::SILENT; }

  // Two sound residual blocks, and then this one of the block `suspect_`.
  void Build(const ScalarCost::Function& function, ceres::LossFunction* loss = nullptr) {
    problem_ = ceres::Problem();
    for (double& x : sound_) problem_.AddResidualBlock(new ScalarCost(Identity), nullptr, &x);
    problem_.AddResidualBlock(new ScalarCost(function, 2), loss, suspect_.data());
  }

  std::string MessageOfFailure() {
    LeastSquaresOptions own;
    own.devices = {device_id()};
    ceres::Solver::Summary summary;
    occator::Solve(options_, own, &problem_, &summary);
    EXPECT_EQ(summary.termination_type, ceres::FAILURE);
    EXPECT_THAT(suspect_, ::testing::ElementsAre(2.5, -7));
    return summary.message;
  }

  std::string MessageOfFailureAsInCeres() {
    ceres::Solver::Summary expected;
    ceres::Solve(options_, &problem_, &expected);
    EXPECT_EQ(expected.termination_type, ceres::FAILURE);
    return MessageOfFailure();
  }

  std::array<double, 2> sound_ = {1, 2};
  std::array<double, 2> suspect_ = {2.5, -7};
  ceres::Problem problem_;
  ceres::Solver::Options options_;
};

TEST_P(FailureMessageTest, NamesTheResidualBlockAndItsValues) {
  const std::vector<std::pair<std::string, ScalarCost::Function>> faults = {
      {"returned false", [](double, double&, double*) { return false; }},
      {"residual 0 is unset", [](double, double&, double*) { return true; }},
      {"residuals are [inf]",
       [](double, double& r, double* slope) { return Identity(HUGE_VAL, r, slope); }},
      {"by element 0 of its parameter block 0",
       [](double x, double& r, double*) { return Identity(x, r, nullptr); }}};
  // Ceres runs DENSE_QR.
  for (const auto solver : {ceres::SPARSE_NORMAL_CHOLESKY, ceres::DENSE_SCHUR, ceres::DENSE_QR}) {
    options_.linear_solver_type = solver;
    for (const auto& [cause, function] : faults) {
      Build(function);
      const std::string message = MessageOfFailureAsInCeres();
      EXPECT_THAT(message, HasSubstr("residual block 2 "));
      EXPECT_THAT(message, HasSubstr(internal::Concat("[2.5, -7] at ", suspect_.data())));
      EXPECT_THAT(message, HasSubstr(cause));
    }
  }
}

TEST_P(FailureMessageTest, NamesAResidualBlockOfConstants) {
  Build([](double, double& r, double* slope) { return Identity(NAN, r, slope); });
  problem_.SetParameterBlockConstant(suspect_.data());
  const std::string message = MessageOfFailureAsInCeres();
  EXPECT_THAT(message, HasSubstr("residual block 2 "));
  EXPECT_THAT(message, HasSubstr("[2.5, -7]"));
}

TEST_P(FailureMessageTest, GivesTheLaterPointAtWhichAJacobianFails) {
  Build([](double x, double& r, double* slope) { return Identity(x, r, x > 1 ? slope : nullptr); });
  const std::string message = MessageOfFailureAsInCeres();
  EXPECT_THAT(message, HasSubstr("residual block 2 "));
  EXPECT_THAT(message, HasSubstr("blocks are [0.000"));
}

TEST_P(FailureMessageTest, NamesALossOrAnOverflow) {
  Build(Identity, new ceres::CauchyLoss(0));
  EXPECT_THAT(MessageOfFailure(), HasSubstr("its loss function"));
  Build([](double, double& r, double* slope) { return Identity(1e200, r, slope); });
  EXPECT_THAT(MessageOfFailure(), HasSubstr("overflows"));
}

TEST_P(FailureMessageTest, IsLoggedUnlessTheOptionsAskForSilence) {
  Build([](double, double&, double*) { return false; });
  for (const auto logging : {ceres::SILENT, ceres::PER_MINIMIZER_ITERATION}) {
    options_.logging_type = logging;
    ::testing::internal::CaptureStderr();
    const std::string message = MessageOfFailure();
    const std::string log = ::testing::internal::GetCapturedStderr();
    EXPECT_EQ(log.find(message) == std::string::npos, logging == ceres::SILENT) << log;
  }
}

// The plane, without a Jacobian left of x = 1.
class HalfPlaneManifold final : public ceres::Manifold {
 public:
  int AmbientSize() const override { return 2; }
  int TangentSize() const override { return 2; }
  bool Plus(const double* x, const double* delta, double* result) const override {
    return plane_.Plus(x, delta, result);
  }
  bool PlusJacobian(const double* x, double* jacobian) const override {
    return x[0] > 1 && plane_.PlusJacobian(x, jacobian);
  }
  bool Minus(const double* y, const double* x, double* result) const override {
    return plane_.Minus(y, x, result);
  }
  bool MinusJacobian(const double* x, double* jacobian) const override {
    return plane_.MinusJacobian(x, jacobian);
  }

 private:
  ceres::EuclideanManifold<2> plane_;
};

TEST_P(FailureMessageTest, NamesTheBlockOfAManifold) {
  Build(Identity);
  problem_.SetManifold(suspect_.data(), new HalfPlaneManifold);
  // The start is projected to where the manifold fails.
  problem_.SetParameterUpperBound(suspect_.data(), 0, 0.5);
  EXPECT_THAT(MessageOfFailureAsInCeres(), HasSubstr("manifold of the parameter block [0.5, -7]"));
}

OCCATOR_ON_EVERY_BACKEND(FailureMessageTest);

}  // namespace
}  // namespace occator::test
