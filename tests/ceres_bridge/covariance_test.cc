#include "ceres/covariance.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ceres/cost_function.h"
#include "ceres/evaluation_callback.h"
#include "ceres/manifold.h"
#include "occator/ceres.h"
#include "tests/ceres_bridge/random_problem.h"
#include "tests/ceres_bridge/scalar_cost.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using Addresses = std::vector<const double*>;
using AddressPairs = std::vector<std::pair<const double*, const double*>>;

Addresses BlocksOf(const ceres::Problem& problem) {
  std::vector<double*> blocks;
  problem.GetParameterBlocks(&blocks);
  return {blocks.begin(), blocks.end()};
}

::testing::AssertionResult SameNumbers(const std::vector<double>& actual,
                                       const std::vector<double>& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= 1e-10 * std::max(1.0, std::abs(expected[i]))) continue;
    return ::testing::AssertionFailure()
           << "number " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return ::testing::AssertionSuccess();
}

void ExpectSameMatrices(const Covariance& ours, const ceres::Covariance& theirs,
                        const Addresses& blocks, const ceres::Problem& problem) {
  size_t size = 0;
  for (const double* block : blocks) size += problem.ParameterBlockSize(block);
  std::vector<double> actual(size * size, -1);
  std::vector<double> expected = actual;
  ASSERT_TRUE(ours.GetCovarianceMatrixInTangentSpace(blocks, actual.data()));
  ASSERT_TRUE(theirs.GetCovarianceMatrixInTangentSpace(blocks, expected.data()));
  EXPECT_TRUE(SameNumbers(actual, expected));
  ASSERT_TRUE(ours.GetCovarianceMatrix(blocks, actual.data()));
  ASSERT_TRUE(theirs.GetCovarianceMatrix(blocks, expected.data()));
  EXPECT_TRUE(SameNumbers(actual, expected));
}

// A x, over blocks of one number. A is stored by rows.
class MatrixCost final : public ceres::CostFunction {
 public:
  MatrixCost(std::vector<double> a, int width) : a_(std::move(a)) {
    set_num_residuals(static_cast<int>(a_.size()) / width);
    mutable_parameter_block_sizes()->assign(width, 1);
  }
  bool Evaluate(const double* const* x, double* residuals, double** jacobians) const override {
    const size_t width = parameter_block_sizes().size();
    std::fill_n(residuals, num_residuals(), 0);
    for (size_t k = 0; k < a_.size(); ++k) {
      residuals[k / width] += a_[k] * *x[k % width];
      if (jacobians && jacobians[k % width]) jacobians[k % width][k / width] = a_[k];
    }
    return true;
  }

 private:
  std::vector<double> a_;
};

struct TwoNumbers {
  explicit TwoNumbers(std::vector<double> a) {
    problem.AddResidualBlock(new MatrixCost(std::move(a), 2), nullptr, &x, &y);
  }

  double x = 1;
  double y = 2;
  Addresses blocks = {&x, &y};
  ceres::Problem problem;
};

class CeresCovarianceTest : public BackendTest {
 protected:
  Covariance OnDevice(const ceres::Covariance::Options& options = {}) const {
    LeastSquaresOptions own;
    own.devices = {device_id()};
    return {options, own};
  }
};
OCCATOR_ON_EVERY_BACKEND(CeresCovarianceTest);

TEST_P(CeresCovarianceTest, AllPairsAreThoseOfCeres) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    // Points are eliminated only where they are many.
    RandomProblem random(seed, {7, seed % 3 == 0 ? 10 : 50, seed > 1, /*bounds=*/seed == 5});
    ceres::Covariance::Options options;
    options.apply_loss_function = seed != 4;
    options.num_threads = 1 + seed % 2;
    const Addresses blocks = BlocksOf(*random.problem());
    Covariance ours = OnDevice(options);
    ceres::Covariance theirs(options);
    ASSERT_TRUE(ours.Compute(blocks, random.problem())) << ours.report().status.message();
    ASSERT_TRUE(theirs.Compute(blocks, random.problem()));
    EXPECT_EQ(ours.report().handover_reason, "");
    EXPECT_EQ(ours.report().devices, std::vector{device_id()});
    ExpectSameMatrices(ours, theirs, blocks, *random.problem());
  }
}

TEST_P(CeresCovarianceTest, ListedPairsAreThoseOfCeresInEitherOrder) {
  RandomProblem random(11, {30, 250});
  const Addresses blocks = BlocksOf(*random.problem());
  AddressPairs pairs;
  for (size_t i = 0; i + 7 < blocks.size(); ++i) {
    pairs.emplace_back(blocks[i], blocks[i % 3 == 0 ? i : i + 7]);
    if (i % 2 == 0) std::swap(pairs.back().first, pairs.back().second);
  }
  Covariance ours = OnDevice();
  ceres::Covariance theirs({});
  ASSERT_TRUE(ours.Compute(pairs, random.problem()));
  ASSERT_TRUE(theirs.Compute(pairs, random.problem()));
  EXPECT_EQ(ours.report().handover_reason, "");
  for (const auto& [first, second] : pairs) {
    std::vector<double> actual(300, -1);
    std::vector<double> expected = actual;
    ASSERT_TRUE(ours.GetCovarianceBlockInTangentSpace(first, second, actual.data()));
    ASSERT_TRUE(theirs.GetCovarianceBlockInTangentSpace(first, second, expected.data()));
    ASSERT_TRUE(SameNumbers(actual, expected));
    ASSERT_TRUE(ours.GetCovarianceBlock(second, first, actual.data()));
    ASSERT_TRUE(theirs.GetCovarianceBlock(second, first, expected.data()));
    ASSERT_TRUE(SameNumbers(actual, expected));
  }
}

TEST_P(CeresCovarianceTest, HandsOverDenseSvdAndIllConditionedJacobians) {
  ceres::Covariance::Options svd;
  svd.algorithm_type = ceres::DENSE_SVD;
  svd.null_space_rank = 1;
  for (const double gap : {0.0, 1e-7}) {
    TwoNumbers two({1, 1, 1, 1 + gap});
    const ceres::Covariance::Options options = gap == 0 ? svd : ceres::Covariance::Options();
    Covariance ours = OnDevice(options);
    ceres::Covariance theirs(options);
    ASSERT_TRUE(ours.Compute(two.blocks, &two.problem)) << ours.report().status.message();
    ASSERT_TRUE(theirs.Compute(two.blocks, &two.problem));
    EXPECT_NE(ours.report().handover_reason, "");
    ExpectSameMatrices(ours, theirs, two.blocks, two.problem);
  }
}

TEST_P(CeresCovarianceTest, FailsWhereCeresFindsALackOfRankAndSaysWhatToHold) {
  // A free gauge, a column of zeros, and one that is below Ceres's threshold.
  for (const std::vector<double>& a :
       {std::vector<double>{0.3, -0.3, 0.7, -0.7}, {1, 0, 2, 0}, {1, 0, 0, 1e-15}}) {
    TwoNumbers two(a);
    Covariance ours = OnDevice();
    ASSERT_FALSE(ceres::Covariance({}).Compute(two.blocks, &two.problem));
    ASSERT_FALSE(ours.Compute(two.blocks, &two.problem));
    EXPECT_TRUE(FailedWith(ours.report().status, StatusCode::kNotPositiveDefinite, "Hold it"));
    double variance = 0;
    EXPECT_FALSE(ours.GetCovarianceBlock(&two.x, &two.x, &variance));
    two.problem.SetParameterBlockConstant(ours.report().undetermined.at(0));
    EXPECT_TRUE(ours.Compute(two.blocks, &two.problem));
  }
}

TEST_P(CeresCovarianceTest, ReturnsFalseWhereCeresWouldAbort) {
  TwoNumbers two({2, 0, 0, 4});
  const double stranger = 0;
  double value = -1;
  Covariance ours = OnDevice();
  EXPECT_FALSE(ours.GetCovarianceBlock(&two.x, &two.x, &value));
  EXPECT_FALSE(ours.Compute(Addresses{&stranger}, &two.problem));
  EXPECT_TRUE(FailedWith(ours.report().status, StatusCode::kInvalidInput, "no parameter block"));
  EXPECT_FALSE(ours.Compute(two.blocks, nullptr));
  ASSERT_TRUE(ours.Compute(AddressPairs{{&two.x, &two.x}, {&two.x, &two.x}}, &two.problem));
  EXPECT_FALSE(ours.GetCovarianceBlock(&two.x, &two.y, &value));
  EXPECT_FALSE(ours.GetCovarianceBlock(&two.x, &stranger, &value));
  ASSERT_TRUE(ours.GetCovarianceBlock(&two.x, &two.x, &value));
  EXPECT_NEAR(value, 0.25, 1e-15);

  two.problem.AddResidualBlock(new ScalarCost([](double, double&, double*) { return false; }),
                               nullptr, &two.y);
  EXPECT_FALSE(ours.Compute(two.blocks, &two.problem));
  EXPECT_TRUE(FailedWith(ours.report().status, StatusCode::kInvalidInput, "residual block 1"));
}

TEST_P(CeresCovarianceTest, CallsTheEvaluationCallbackAndIgnoresBounds) {
  struct Slope final : ceres::EvaluationCallback {
    void PrepareForEvaluation(bool jacobians, bool /*new_point*/) override {
      value = jacobians ? 4 : 1;
    }
    double value = 1;
  } slope;
  ceres::Problem::Options options;
  options.evaluation_callback = &slope;
  ceres::Problem problem(options);
  double x = 0;
  problem.AddResidualBlock(new ScalarCost([&](double, double& residual, double* derivative) {
                             residual = 0;
                             if (derivative != nullptr) *derivative = slope.value;
                             return true;
                           }),
                           nullptr, &x);
  problem.SetParameterLowerBound(&x, 0, 1);
  problem.SetParameterUpperBound(&x, 0, 1);
  Covariance ours = OnDevice();
  double variance = 0;
  ASSERT_TRUE(ours.Compute(Addresses{&x}, &problem));
  ASSERT_TRUE(ours.GetCovarianceBlock(&x, &x, &variance));
  EXPECT_NEAR(variance, 1.0 / 16, 1e-15);
}

}  // namespace
}  // namespace occator::test
