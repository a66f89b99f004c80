// How occator::Solve reads a ceres::Problem, and lives beside Ceres in one program.

#include <dlfcn.h>
#include <gmock/gmock.h>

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

TEST(LinkingTest, BindsOpenBlasAheadOfTheBlasThatCeresBrings) {
  for (const char* routine : {"dgemm_", "dpotrf_"}) {
    Dl_info library = {};
    ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, routine), &library), 0);
    EXPECT_THAT(library.dli_fname, ::testing::HasSubstr("openblas"));
  }
}

}  // namespace
}  // namespace occator::test
