// occator::Solve on problems that look like neither a scene nor a pose graph.

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <random>
#include <vector>

#include "ceres/cost_function.h"
#include "occator/ceres.h"
#include "tests/ceres_bridge/random_problem.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

// A x - b, for a random A and b.
class AffineCost final : public ceres::CostFunction {
 public:
  AffineCost(int height, int width, std::mt19937& random)
      : a_(int64_t{height} * width), b_(height) {
    set_num_residuals(height);
    *mutable_parameter_block_sizes() = {width};
    const auto draw = [&] { return std::uniform_real_distribution(-1.0, 1.0)(random); };
    std::generate(a_.begin(), a_.end(), draw);
    std::generate(b_.begin(), b_.end(), draw);
  }
  bool Evaluate(const double* const* x, double* residuals, double** jacobians) const override {
    const double* a = a_.data();
    for (int i = 0; i < num_residuals(); ++i) {
      residuals[i] = -b_[i];
      for (int j = 0; j < parameter_block_sizes()[0]; ++j) residuals[i] += *a++ * x[0][j];
    }
    if (jacobians != nullptr) std::copy(a_.begin(), a_.end(), jacobians[0]);
    return true;
  }

 private:
  std::vector<double> a_;
  std::vector<double> b_;
};

class ShapesTest : public ::testing::Test {
 protected:
  ShapesTest() {
    options_.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
    options_.max_num_iterations = 1;
    options_.logging_type = ceres::SILENT;
  }

  // A parameter block with `count` residual blocks of its own.
  void AddFit(int count, int height, int width) {
    double* x = blocks_.emplace_back(width).data();
    for (int i = 0; i < count; ++i) {
      problem_.AddResidualBlock(new AffineCost(height, width, random_), nullptr, x);
    }
  }

  LeastSquaresReport Solve(const LeastSquaresOptions& own = {}) {
    for (std::vector<double>& block : blocks_) std::fill(block.begin(), block.end(), 0);
    LeastSquaresReport report = occator::Solve(options_, own, &problem_, &summary_);
    EXPECT_OK(report.status);
    EXPECT_LT(summary_.final_cost, summary_.initial_cost);
    return report;
  }

  void ExpectCeresAgrees() {
    for (std::vector<double>& block : blocks_) std::fill(block.begin(), block.end(), 0);
    ceres::Solver::Summary expected;
    ceres::Solve(options_, &problem_, &expected);
    EXPECT_TRUE(SameRun(summary_, expected));
  }

  std::mt19937 random_;
  std::deque<std::vector<double>> blocks_;
  ceres::Problem problem_;
  ceres::Solver::Options options_;
  ceres::Solver::Summary summary_;
};

TEST_F(ShapesTest, AResidualBlockMayBeEmpty) {
  AddFit(3, 2, 2);
  AddFit(1, 0, 3);
  EXPECT_TRUE(Solve().ran_own_loop);
  ExpectCeresAgrees();
}

// Like points that one camera sees, once the damping is lost in rounding.
TEST_F(ShapesTest, EliminatesBlocksWithFewerResidualsThanUnknowns) {
  for (int i = 0; i < 50; ++i) AddFit(1, 2, 3);
  options_.linear_solver_type = ceres::SPARSE_SCHUR;
  options_.initial_trust_region_radius = options_.max_trust_region_radius;
  Solve();
  EXPECT_LT(summary_.final_cost, 1e-12 * summary_.initial_cost);
}

TEST_F(ShapesTest, AWideBlockTakesAFewTimesItsJacobian) {
  constexpr int kRows = 2000;
  constexpr int kWidth = 400;
  AddFit(kRows, 1, kWidth);
  const FakeGpus machine;
  EXPECT_EQ(Solve().devices, std::vector{kHost});
  LeastSquaresOptions own;
  own.devices = {0};
  Solve(own);
  EXPECT_LT(machine.counts().peak_bytes[0], 6 * sizeof(double) * kRows * kWidth);
  ExpectCeresAgrees();
}

TEST_F(ShapesTest, OneTallResidualBlockStaysOnTheCpu) {
  AddFit(1, 100'000, 6);
  const FakeGpus machine;
  EXPECT_EQ(Solve().devices, std::vector{kHost});
  ExpectCeresAgrees();
}

TEST_F(ShapesTest, HandsADenseSolverWithAWideDenseJacobianToCeres) {
  options_.linear_solver_type = ceres::DENSE_NORMAL_CHOLESKY;
  AddFit(30, 1, 13);
  const LeastSquaresReport report = Solve();
  EXPECT_FALSE(report.ran_own_loop);
  EXPECT_NE(report.handover_reason, "");
  AddFit(30, 1, 13);
  EXPECT_TRUE(Solve().ran_own_loop);
}

TEST_F(ShapesTest, KeepsADenseJacobianOfFewUnknowns) {
  options_.linear_solver_type = ceres::DENSE_NORMAL_CHOLESKY;
  AddFit(30, 1, 12);
  EXPECT_TRUE(Solve().ran_own_loop);
  ExpectCeresAgrees();
}

TEST_F(ShapesTest, TakesItsThreadsFromTheOptionsAndNotFromOpenMp) {
  AddFit(3, 2, 2);
  options_.num_threads = 2;
  const int programs_threads = omp_get_max_threads();
  omp_set_num_threads(1);
  Solve();
  omp_set_num_threads(programs_threads);
  EXPECT_EQ(summary_.num_threads_used, std::min(2, omp_get_num_procs()));
}

}  // namespace
}  // namespace occator::test
