// How occator::Solve reads a ceres::Problem, and lives beside Ceres in one program.

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <omp.h>

#include <array>
#include <cmath>
#include <vector>

#include "ceres/sized_cost_function.h"
#include "internal/ceres_bridge/ceres_version.h"
#include "occator/ceres.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

#if OCCATOR_CERES_IS_2_1
#include "ceres/local_parameterization.h"
#endif

namespace occator::test {
namespace {

// Pulls b towards a + (1, 1). Counts the Jacobians that it is asked for.
class SpringCost final : public ceres::SizedCostFunction<2, 2, 2> {
 public:
  bool Evaluate(const double* const* x, double* residuals, double** jacobians) const override {
    for (int i = 0; i < 2; ++i) residuals[i] = std::sinh(x[1][i] - x[0][i] - 1);
    for (int block = 0; jacobians != nullptr && block < 2; ++block) {
      if (jacobians[block] == nullptr) continue;
      ++num_jacobians[block];
      for (int k = 0; k < 4; ++k) {
        const double slope = (2 * block - 1) * std::hypot(1, residuals[k / 2]);
        jacobians[block][k] = k % 3 == 0 ? slope : 0;
      }
    }
    return true;
  }

  mutable std::array<int, 2> num_jacobians = {};
};

class ProblemTest : public BackendTest {
 protected:
  using Point = std::array<double, 2>;

  void Minimize(ceres::Problem* problem,
                ceres::LinearSolverType solver = ceres::SPARSE_NORMAL_CHOLESKY) const {
    ceres::Solver::Options options;
    options.linear_solver_type = solver;
    options.logging_type = ceres::SILENT;
    LeastSquaresOptions own;
    own.devices = {device_id()};
    ceres::Solver::Summary summary;
    const LeastSquaresReport report = occator::Solve(options, own, problem, &summary);
    EXPECT_OK(report.status);
    EXPECT_TRUE(report.ran_own_loop);
    EXPECT_LT(summary.final_cost, summary.initial_cost);
  }
};

TEST_P(ProblemTest, AsksForNoJacobianOfAConstantBlock) {
  Point held = {0, 0};
  Point free = {0, 0};
  ceres::Problem problem;
  auto* cost = new SpringCost;
  problem.AddResidualBlock(cost, nullptr, held.data(), free.data());
  problem.SetParameterBlockConstant(held.data());
  Minimize(&problem);
  EXPECT_EQ(cost->num_jacobians[0], 0);
  EXPECT_GT(cost->num_jacobians[1], 0);
}

TEST_P(ProblemTest, SumsManyConstantBlocksAlikeOnAnyThreads) {
  constexpr int kSize = 7000;
  std::vector<Point> points(kSize);
  ceres::Problem problem;
  for (int i = 0; i < kSize; ++i) {
    points[i] = {std::sin(i), std::cos(i)};
    if (i == 0) continue;
    problem.AddResidualBlock(new SpringCost, nullptr, points[i - 1].data(), points[i].data());
    problem.SetParameterBlockConstant(points[i].data());
  }
  ceres::Solver::Options options;
  options.logging_type = ceres::SILENT;
  options.max_num_iterations = 0;
  ceres::Solver::Summary expected, alone, together;
  ceres::Solve(options, &problem, &expected);
  LeastSquaresOptions own;
  own.devices = {device_id()};
  EXPECT_OK(occator::Solve(options, own, &problem, &alone).status);
  options.num_threads = 4;
  EXPECT_OK(occator::Solve(options, own, &problem, &together).status);
  EXPECT_NEAR(alone.fixed_cost / expected.fixed_cost, 1, 1e-12);
  EXPECT_EQ(together.fixed_cost, alone.fixed_cost);

  points[kSize - 2][0] = 1e6;
  const LeastSquaresReport report = occator::Solve(options, own, &problem, &together);
  EXPECT_EQ(report.status.code(), StatusCode::kInvalidInput);
  EXPECT_THAT(together.message, ::testing::HasSubstr("all constant"));
}

TEST_P(ProblemTest, GivesTheSameBitsWhereverTheBlocksAreStored) {
  constexpr int kSize = 23;
  const auto solution = [&](ceres::LinearSolverType solver, int stride) {
    std::vector<Point> storage(kSize);
    const auto block = [&](int i) { return storage[i * stride % kSize].data(); };
    ceres::Problem problem;
    for (int i = 0; i < kSize; ++i) {
      block(i)[0] = std::sin(i);
      for (const int step : {1, 5}) {
        problem.AddResidualBlock(new SpringCost, nullptr, block(i), block(i + step));
      }
    }
    Minimize(&problem, solver);
    std::vector<double> values;
    for (int i = 0; i < kSize; ++i) values.insert(values.end(), block(i), block(i) + 2);
    return values;
  };
  for (const auto solver : {ceres::SPARSE_NORMAL_CHOLESKY, ceres::SPARSE_SCHUR}) {
    EXPECT_EQ(solution(solver, 1), solution(solver, 7));
  }
}

#if OCCATOR_CERES_IS_2_1
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
TEST_P(ProblemTest, ObeysALocalParameterization) {
  Point held = {0, 0};
  Point sliding = {0, 0};
  ceres::Problem problem;
  problem.AddResidualBlock(new SpringCost, nullptr, held.data(), sliding.data());
  problem.SetParameterBlockConstant(held.data());
  problem.SetParameterization(sliding.data(), new ceres::SubsetParameterization(2, {0}));
  Minimize(&problem);
  EXPECT_EQ(sliding[0], 0);
  EXPECT_NEAR(sliding[1], 1, 1e-3);
}
#pragma GCC diagnostic pop
#endif

OCCATOR_ON_EVERY_BACKEND(ProblemTest);

// Two points and a spring between them.
class SpringTest : public ::testing::Test {
 protected:
  SpringTest() {
    ceres::Problem::Options unchecked;
    unchecked.disable_all_safety_checks = true;
    problem_ = ceres::Problem(unchecked);
    problem_.AddResidualBlock(new SpringCost, nullptr, a_.data(), b_.data());
    options_.logging_type = ceres::SILENT;
  }
  LeastSquaresReport Solve() { return occator::Solve(options_, {}, &problem_, &summary_); }

  std::array<double, 2> a_ = {};
  std::array<double, 2> b_ = {};
  ceres::Problem problem_;
  ceres::Solver::Options options_;
  ceres::Solver::Summary summary_;
};

class ManyArgumentsCost final : public ceres::CostFunction {
 public:
  explicit ManyArgumentsCost(int count) {
    set_num_residuals(1);
    mutable_parameter_block_sizes()->assign(count, 1);
  }
  bool Evaluate(const double* const* x, double* residuals, double** /*jacobians*/) const override {
    residuals[0] = x[0][0];
    return true;
  }
};

TEST_F(SpringTest, RefusesAResidualBlockThatListsAVariableTwice) {
  for (const int count : {2, 100}) {
    std::vector<double> values(count - 1);
    std::vector<double*> blocks(count);
    for (int i = 0; i < count; ++i) blocks[i] = &values[i % (count - 1)];
    problem_.AddResidualBlock(new ManyArgumentsCost(count), nullptr, blocks);
    EXPECT_TRUE(FailedWith(Solve().status, StatusCode::kInvalidInput, "residual block 1 lists"));
    for (double& value : values) problem_.SetParameterBlockConstant(&value);
    EXPECT_OK(Solve().status);
    for (double& value : values) problem_.RemoveParameterBlock(&value);
  }
}

TEST_F(SpringTest, WhatCeresRefusesAfterAHandoverIsInvalidInput) {
  options_.linear_solver_type = ceres::DENSE_QR;
  a_[0] = 1e3;
  EXPECT_OK(Solve().status);
  EXPECT_EQ(summary_.termination_type, ceres::FAILURE);
  a_[0] = NAN;
  EXPECT_TRUE(FailedWith(Solve().status, StatusCode::kInvalidInput, "invalid value"));
  options_.eta = -1;
  EXPECT_TRUE(FailedWith(Solve().status, StatusCode::kInvalidInput, "eta"));
  EXPECT_THAT(summary_.message, ::testing::HasSubstr("handed the problem"));
}

TEST_F(SpringTest, AHandoverReplacesALibraryThatCeresLacksAndSaysSo) {
  options_.linear_solver_type = ceres::DENSE_QR;
  options_.sparse_linear_algebra_library_type = ceres::ACCELERATE_SPARSE;
  const LeastSquaresReport report = Solve();
  EXPECT_EQ(summary_.termination_type, ceres::CONVERGENCE);
  ASSERT_EQ(report.warnings.size(), 1);
  EXPECT_THAT(summary_.message, ::testing::HasSubstr(report.warnings[0]));
}

TEST_F(SpringTest, ReportsOneThreadInsideAParallelRegion) {
  options_.num_threads = 2;
  const int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(1);
#pragma omp parallel num_threads(2)
#pragma omp master
  Solve();
  omp_set_max_active_levels(levels);
  EXPECT_EQ(summary_.termination_type, ceres::CONVERGENCE);
  EXPECT_EQ(summary_.num_threads_used, 1);
}

TEST(LinkingTest, BindsOpenBlasAheadOfTheBlasThatCeresBrings) {
  for (const char* routine : {"dgemm_", "dpotrf_"}) {
    Dl_info library = {};
    ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, routine), &library), 0);
    EXPECT_THAT(library.dli_fname, ::testing::HasSubstr("openblas"));
  }
}

}  // namespace
}  // namespace occator::test
