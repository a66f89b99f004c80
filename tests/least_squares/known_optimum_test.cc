// Whole problems, posed with functors as users pose them, whose optima are known.

#include <array>
#include <cmath>

#include "occator/residuals/bal.h"
#include "occator/residuals/pose_graph.h"
#include "tests/least_squares/model.h"
#include "tests/support/generators.h"

namespace occator::test {
namespace {

class KnownOptimumTest : public LeastSquaresTest {};

// A line y = a x + b.
struct LinePoint {
  static constexpr int kNumResiduals = 1;
  static constexpr int kParameterSizes[] = {2};
  template <typename T>
  bool operator()(const T* line, T* residual) const {
    residual[0] = line[0] * x + line[1] - y;
    return true;
  }
  double x;
  double y;
};

// Far from the origin, turning the line about its points takes a long step in a and b, which the
// first dampings all but forbid.
TEST_P(KnownOptimumTest, ALineFarFromTheOrigin) {
  for (const double origin : {0.0, 5e5, 5e6}) {
    std::vector<LinePoint> points;
    // The errors are orthogonal to every line, so the least cost is half their squares.
    for (const auto& [x, error] : {std::pair(-150, 1), {-50, -1}, {50, -1}, {150, 1}}) {
      points.push_back({origin + x, 0.001 * x + error});
    }
    std::vector<double> line = {0, 0};
    const std::vector<int> indices(points.size(), 0);
    Problem problem;
    problem.AddResiduals(points, {problem.AddParameters(line, 2), indices});
    SolverOptions options = Options(LinearSolver::kAuto);
    options.function_tolerance = SolverOptions().function_tolerance;
    SolverSummary summary;
    ASSERT_OK(problem.Solve(options, &summary));
    EXPECT_EQ(summary.termination, Termination::kConvergence) << origin;
    EXPECT_NEAR(summary.final_cost, 2, 1e-4) << origin;
  }
}

TEST_P(KnownOptimumTest, ABundleWithOutliers) {
  constexpr int kCameras = 6;
  constexpr int kPoints = 50;
  constexpr int kOutlierEvery = 23;
  const std::vector<double> true_points = RandomVector(int64_t{3} * kPoints, 1);
  std::vector<double> true_cameras;
  for (int camera = 0; camera < kCameras; ++camera) {
    const std::vector<double> r = RandomVector(5, 2 + camera);
    true_cameras.insert(true_cameras.end(), {r[0], r[1], r[2], r[3], r[4], -6, 500, 0, 0});
  }
  std::vector<BalObservation> observations;
  std::vector<int> camera_index;
  std::vector<int64_t> point_index;
  for (int i = 0; i < kCameras * kPoints; ++i) {
    const int64_t camera = camera_index.emplace_back(i % kCameras);
    const int64_t point = point_index.emplace_back(i / kCameras);
    std::array<double, 2> pixel = {};
    BalObservation{0, 0}(&true_cameras[9 * camera], &true_points[3 * point], pixel.data());
    observations.push_back({pixel[0] + (i % kOutlierEvery == 0 ? 60 : 0), pixel[1]});
  }
  for (const Precision precision : {Precision::kDouble, Precision::kMixed}) {
    std::vector<double> cameras = true_cameras;
    std::vector<double> points = true_points;
    for (size_t i = 0; i < points.size(); ++i) points[i] += 0.02 * std::sin(i);
    for (size_t i = 18; i < cameras.size(); ++i) cameras[i] += i % 9 < 6 ? 0.01 * std::sin(i) : 0;
    Problem problem;
    const ParameterArrayId camera_array = problem.AddParameters(cameras, 9);
    const BatchId batch = problem.AddResiduals(observations, {camera_array, camera_index},
                                               {problem.AddParameters(points, 3), point_index});
    problem.SetConstant(camera_array, {0, 1});
    problem.HoldCoordinates(camera_array, {7, 8});
    problem.SetLoss(batch, CauchyLoss(2));
    SolverOptions options = Options(LinearSolver::kAuto);
    options.precision = precision;
    options.function_tolerance = 1e-8;
    SolverSummary summary;
    ASSERT_OK(problem.Solve(options, &summary));
    EXPECT_EQ(summary.batch_devices.at(0), internal::kBuiltWithCuda ? device_id() : kHost);

    std::vector<double> residuals(2 * observations.size());
    ASSERT_OK(problem.EvaluateResiduals(batch, residuals, options));
    std::vector<double> weights;
    for (size_t i = 0; i < observations.size(); ++i) {
      weights.push_back(std::hypot(residuals[2 * i], residuals[2 * i + 1]) < 10 ? 1 : 0);
      EXPECT_EQ(weights.back() == 0, i % kOutlierEvery == 0) << i;
    }
    problem.SetWeights(batch, weights);
    ASSERT_OK(problem.Solve(options, &summary));
    EXPECT_TRUE(summary.reused_structure);
    EXPECT_EQ(summary.termination, Termination::kConvergence);
    EXPECT_TRUE(AreNear({cameras, points}, {true_cameras, true_points}, 1e-6));
  }
}

TEST_P(KnownOptimumTest, ALoopOfPosesWhoseAnglesWrap) {
  constexpr int kPoses = 12;
  constexpr double kTurn = 2 * M_PI / kPoses;
  std::vector<int> from;
  std::vector<int> to;
  std::vector<double> truth;
  std::vector<double> poses;
  for (int i = 0; i < kPoses; ++i) {
    from.push_back(i);
    to.push_back((i + 1) % kPoses);
    const double angle = std::remainder(i * kTurn + 0.01, 2 * M_PI);
    truth.insert(truth.end(), {std::cos(angle), std::sin(angle), angle});
    poses.insert(poses.end(), {std::cos(angle), std::sin(angle) + 0.02 * i,
                               std::remainder(angle - 0.03 * i, 2 * M_PI)});
  }
  const std::vector<Se2Edge> edges(
      kPoses, {{std::cos(kTurn) - 1, std::sin(kTurn), kTurn}, {1, 0, 0, 0, 1, 0, 0, 0, 1}});
  Problem problem;
  const ParameterArrayId array = problem.AddParameters(poses, Se2Manifold());
  problem.AddResiduals(edges, {array, from}, {array, to});
  problem.SetConstant(array, {0});
  ASSERT_OK(problem.Solve(Options(LinearSolver::kAuto)));
  EXPECT_TRUE(AreNear({poses}, {truth}, 1e-8));
}

// Rosenbrock's valley, which cannot be evaluated below y = -1.5, where its first step lands.
struct Valley {
  static constexpr int kNumResiduals = 2;
  static constexpr int kParameterSizes[] = {1, 1};  // NOLINT(modernize-avoid-c-arrays)

  template <typename T>
  bool operator()(const T* x, const T* y, T* residuals) const {
    residuals[0] = 10.0 * (y[0] - x[0] * x[0]);
    residuals[1] = 1.0 - x[0];
    return y[0] > -1.5;
  }
};

TEST_P(KnownOptimumTest, AFunctorThatFailsAtSomeTrialPoints) {
  const std::vector<Valley> valley(1);
  const std::vector<int> first = {0};
  const std::vector<int> second = {1};
  std::vector<double> x = {-1.2, 1};
  Problem problem;
  const ParameterArrayId array = problem.AddParameters(x, 1);
  const BatchId batch = problem.AddResiduals(valley, {array, first}, {array, second});
  SolverSummary summary;
  ASSERT_OK(problem.Solve(Options(), &summary));
  EXPECT_FALSE(summary.iterations.at(1).step_is_successful);
  EXPECT_TRUE(AreNear({x}, {{1, 1}}, 1e-8));

  // With the default options, a bound that binds is met where the cost is lowest along it.
  problem.SetBounds(array, {}, {0.5, INFINITY});
  x = {-1.2, 1};
  SolverOptions defaults;
  defaults.devices = {device_id()};
  ASSERT_OK(problem.Solve(defaults, &summary));
  EXPECT_EQ(summary.termination, Termination::kConvergence);
  EXPECT_TRUE(AreNear({x}, {{0.5, 0.25}}, 1e-4));

  x = {0, -2};
  std::vector<double> residuals(2);
  ASSERT_OK(problem.EvaluateResiduals(batch, residuals, Options()));
  EXPECT_TRUE(std::isnan(residuals[0]) && std::isnan(residuals[1]));
  EXPECT_TRUE(FailedWith(problem.Solve(Options()), StatusCode::kInvalidInput, "batch 0, entry 0"));
}

OCCATOR_ON_EVERY_BACKEND(KnownOptimumTest);

}  // namespace
}  // namespace occator::test
