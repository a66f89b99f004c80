#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "benchmarks/ceres_files/ceres_file_problem.h"
#include "benchmarks/ceres_files/cost_functions.h"
#include "ceres/sized_cost_function.h"
#include "occator/ceres.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

#if __has_include("ceres/external_sparse_cholesky.h")
constexpr bool kCeresIsPatched = true;
#else
constexpr bool kCeresIsPatched = false;
#endif

// Cameras in a row, each of which shares points with its neighbours.
internal::BalScene Scene() {
  constexpr int kNumCameras = 12;
  constexpr int kTrackLength = 4;
  std::mt19937 random(5);
  std::uniform_real_distribution<double> uniform(-1, 1);
  internal::BalScene scene;
  for (int i = 0; i < kNumCameras; ++i) {
    scene.cameras.push_back({0.1 * uniform(random), 0.1 * uniform(random), 0, -1.0 * i,
                             uniform(random), uniform(random), 500, 0, 0});
  }
  for (int point = 0; point < 300; ++point) {
    const int first = point % (kNumCameras - kTrackLength + 1);
    scene.points.push_back(
        {first + 2 + 2 * uniform(random), 3 * uniform(random), -9 + 2 * uniform(random)});
    for (int camera = first; camera < first + kTrackLength; ++camera) {
      const double* blocks[] = {scene.cameras[camera].data(), scene.points[point].data()};
      double pixel[2];
      internal::NewReprojectionCost({})->Evaluate(blocks, pixel, nullptr);
      scene.AddObservation(camera, point, {pixel[0] + uniform(random), pixel[1] + uniform(random)});
    }
    for (double& entry : scene.points[point]) entry += 0.3 * uniform(random);
  }
  return scene;
}

struct Method {
  ceres::LinearSolverType solver;
  ceres::PreconditionerType preconditioner = ceres::JACOBI;
  int refinement_iterations = 0;
  double radius = 1e4;
};

const std::vector<Method> kMethods = {
    {ceres::SPARSE_NORMAL_CHOLESKY},
    {ceres::SPARSE_NORMAL_CHOLESKY, ceres::JACOBI, 2},
    {ceres::SPARSE_SCHUR},
    {ceres::ITERATIVE_SCHUR, ceres::CLUSTER_JACOBI},

    // With less damping this preconditioner is indefinite, which CHOLMOD's LDLᵀ lets pass.
    {ceres::ITERATIVE_SCHUR, ceres::CLUSTER_TRIDIAGONAL, 0, 3},
    {ceres::CGNR, ceres::SUBSET}};

std::string Name(const Method& method) {
  return std::string(ceres::LinearSolverTypeToString(method.solver)) + " with " +
         ceres::PreconditionerTypeToString(method.preconditioner);
}

ceres::Solver::Summary Minimize(const Method& method) {
  internal::CeresFileProblem scene(Scene());
  ceres::Solver::Options options;
  options.logging_type = ceres::SILENT;
  options.max_num_iterations = 3;
  options.linear_solver_type = method.solver;
  options.linear_solver_ordering = scene.NewOrdering(method.solver);
  options.preconditioner_type = method.preconditioner;
  options.initial_trust_region_radius = options.max_trust_region_radius = method.radius;
  options.max_num_refinement_iterations = method.refinement_iterations;
  std::vector<ceres::ResidualBlockId> blocks;
  scene.problem()->GetResidualBlocks(&blocks);
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i % 7 != 0) options.residual_blocks_for_subset_preconditioner.insert(blocks[i]);
  }
  ceres::Solver::Summary summary;
  ceres::Solve(options, scene.problem(), &summary);
  return summary;
}

class ScopedPlug {
 public:
  explicit ScopedPlug(int device) {
    SparseCholeskyOptions options;
    options.devices = {device};
    EXPECT_OK(PlugIntoCeres(options));
  }
  ~ScopedPlug() { UnplugFromCeres(); }
};

#define SKIP_WITHOUT_THE_PATCH() \
  if (!kCeresIsPatched) GTEST_SKIP() << "needs libceres.a and OCCATOR_CERES_SOURCE_DIR"

class PatchedCeresTest : public BackendTest {};

TEST_P(PatchedCeresTest, TakesTheStepsOfStockCeres) {
  SKIP_WITHOUT_THE_PATCH();
  for (const Method& method : kMethods) {
    SCOPED_TRACE(Name(method));
    const ceres::Solver::Summary stock = Minimize(method);
    const ScopedPlug plug(device_id());
    const ceres::Solver::Summary plugged = Minimize(method);
    ASSERT_LT(stock.final_cost, 0.1 * stock.initial_cost);
    ASSERT_EQ(plugged.iterations.size(), stock.iterations.size());
    for (size_t i = 0; i < stock.iterations.size(); ++i) {
      EXPECT_NEAR(plugged.iterations[i].cost / stock.iterations[i].cost, 1, 1e-6);
      EXPECT_EQ(plugged.iterations[i].linear_solver_iterations,
                stock.iterations[i].linear_solver_iterations);
    }
  }
}

TEST_P(PatchedCeresTest, LetsCeresMendAnIndefinitePreconditioner) {
  SKIP_WITHOUT_THE_PATCH();
  const double exact = Minimize({ceres::SPARSE_SCHUR}).final_cost;
  const ScopedPlug plug(device_id());
  EXPECT_NEAR(Minimize({ceres::ITERATIVE_SCHUR, ceres::CLUSTER_TRIDIAGONAL}).final_cost / exact, 1,
              0.01);
}

// The residual x + y - 2, for which JᵀJ is singular, exactly.
class Sum : public ceres::SizedCostFunction<1, 2> {
 public:
  bool Evaluate(const double* const* blocks, double* residuals, double** jacobians) const override {
    residuals[0] = blocks[0][0] + blocks[0][1] - 2;
    if (jacobians != nullptr) jacobians[0][0] = jacobians[0][1] = 1;
    return true;
  }
};

TEST_P(PatchedCeresTest, RetriesWithMoreDampingWhenNotPositiveDefinite) {
  SKIP_WITHOUT_THE_PATCH();
  double x[2] = {5, 7};
  ceres::Problem problem;
  problem.AddResidualBlock(new Sum, nullptr, x);
  ceres::Solver::Options options;
  options.logging_type = ceres::SILENT;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  options.jacobi_scaling = false;
  // At first, the damping is lost in rounding.
  options.initial_trust_region_radius = options.max_trust_region_radius = 1e18;
  options.max_num_consecutive_invalid_steps = 20;
  const ScopedPlug plug(device_id());
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  ASSERT_GT(summary.iterations.size(), 2);
  EXPECT_FALSE(summary.iterations[1].step_is_valid);
  EXPECT_EQ(summary.termination_type, ceres::CONVERGENCE);
  EXPECT_NEAR(x[0] + x[1], 2, 1e-6);
}

OCCATOR_ON_EVERY_BACKEND(PatchedCeresTest);

TEST(PlugIntoCeresTest, ServesEveryMethodUntilUnplugged) {
  SKIP_WITHOUT_THE_PATCH();
  FakeGpus machine;
  for (const Method& method : kMethods) {
    SCOPED_TRACE(Name(method));
    {
      const ScopedPlug plug(0);
      EXPECT_TRUE(Minimize(method).IsSolutionUsable());
    }
    EXPECT_GT(machine.counts().kernels, 0);
    machine.ResetCounts();
    EXPECT_TRUE(Minimize(method).IsSolutionUsable());
    EXPECT_EQ(machine.counts().calls, 0);
  }
}

TEST(PlugIntoCeresTest, EndsTheRunAtOnceWhenTheDeviceIsMissing) {
  SKIP_WITHOUT_THE_PATCH();
  const FakeGpus machine;
  const ScopedPlug plug(3);
  const ceres::Solver::Summary summary = Minimize({ceres::SPARSE_SCHUR});
  EXPECT_EQ(summary.termination_type, ceres::FAILURE);
  EXPECT_EQ(summary.iterations.size(), 1);
}

TEST(PlugIntoCeresTest, SaysWhetherCeresHasThePatch) {
  const Status status = PlugIntoCeres();
  UnplugFromCeres();
  EXPECT_TRUE(kCeresIsPatched ? Succeeded(status)
                              : FailedWith(status, StatusCode::kInvalidInput, ".patch"));
}

}  // namespace
}  // namespace occator::test
