#include <algorithm>
#include <cmath>
#include <numeric>

#include "occator/residuals/bal.h"
#include "occator/residuals/pose_graph.h"
#include "tests/least_squares/reference.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/generators.h"

namespace occator::test {
namespace {

// Entry (i, j) of each block may be off by `tolerance` times σᵢσⱼ.
::testing::AssertionResult SameCovariances(const std::vector<double>& actual,
                                           const std::vector<double>& expected, size_t side,
                                           double tolerance) {
  for (size_t k = 0; k < expected.size(); ++k) {
    const double* block = &expected[k - k % (side * side)];
    const size_t i = k / side % side;
    const size_t j = k % side;
    const double scale = std::sqrt(block[i * side + i] * block[j * side + j]);
    if (std::abs(actual.at(k) - expected[k]) <= tolerance * scale) continue;
    return ::testing::AssertionFailure()
           << "entry (" << i << ", " << j << ") of block " << k / (side * side) << " is "
           << actual[k] << ", which is " << actual[k] - expected[k] << " too large";
  }
  return ::testing::AssertionSuccess();
}

Status ComputeAllCovariances(Posed& posed, const CovarianceOptions& options, Values& result,
                             CovarianceSummary* summary = nullptr) {
  std::vector<CovarianceOutput> outputs;
  result.assign(posed.model().arrays.size(), {});
  for (int a = 0; a < static_cast<int>(result.size()); ++a) {
    const Model::Array& array = posed.model().arrays[a];
    const int64_t side = options.ambient_space ? array.size : array.tangent_size;
    result[a].assign(array.num_blocks() * side * side, -1);
    outputs.push_back({{a}, result[a]});
  }
  return posed.problem().ComputeCovariances(outputs, options, summary);
}

void ExpectDenseInverse(const Model& model, const Values& actual) {
  const Values expected = ReferenceCovariances(model);
  for (size_t a = 0; a < expected.size(); ++a) {
    EXPECT_TRUE(SameCovariances(actual[a], expected[a], model.arrays[a].tangent_size, 1e-6))
        << "array " << a;
  }
}

// Cameras on a line, which all see all of the points. Their lenses are known.
struct Survey {
  explicit Survey(double shift = 0) : points(RandomVector(3 * kPoints, 3)) {
    for (int p = 0; p < kPoints; ++p) {
      points[3 * p] += shift;
      points[3 * p + 2] -= 5;
    }
    for (int c = 0; c < kCameras; ++c) {
      cameras.insert(cameras.end(), {0, 0, 0, -c - shift, 0.25 * c * c, 0, 500, 0, 0});
      for (int p = 0; p < kPoints; ++p) See(c, p);
    }
  }
  void See(int camera, int point) {
    camera_index.push_back(camera);
    point_index.push_back(point);
    pixels.push_back({0, 0});
  }
  void AddPoint(double x, double y, double z, const std::vector<int>& seen_by) {
    for (const int camera : seen_by) See(camera, static_cast<int>(points.size() / 3));
    points.insert(points.end(), {x, y, z});
  }
  void Pose() {
    problem.HoldCoordinates(problem.AddParameters(cameras, 9), {6, 7, 8});
    problem.AddResiduals(pixels, {{0}, camera_index},
                         {problem.AddParameters(points, 3), point_index});
  }
  void PoseWithGauge() {
    Pose();
    problem.SetConstant({0}, {0});
    problem.HoldCoordinates({1}, {2}, {0});
  }
  Status Compute(const CovarianceOptions& options) {
    of_points.assign(3 * points.size(), -1);
    return problem.ComputeCovariances({{{1}, of_points}}, options, &summary);
  }

  static constexpr int kCameras = 4;
  static constexpr int64_t kPoints = 30;
  std::vector<double> cameras;
  std::vector<double> points;
  std::vector<int> camera_index;
  std::vector<int> point_index;
  std::vector<BalObservation> pixels;
  Problem problem;
  std::vector<double> of_points;
  CovarianceSummary summary;
};

class CovarianceTest : public LeastSquaresTest {
 protected:
  CovarianceOptions OnDevice() const {
    CovarianceOptions options;
    options.devices = {device_id()};
    options.num_threads = 2;
    return options;
  }
  void ExpectAgreement(const Model& model) {
    Posed posed(model, device_id());
    Values actual;
    CovarianceSummary summary;
    ASSERT_OK(ComputeAllCovariances(posed, OnDevice(), actual, &summary));
    EXPECT_EQ(summary.devices, std::vector{device_id()});
    EXPECT_LT(summary.relative_error, 1e-9);
    ExpectDenseInverse(model, actual);
  }
};
OCCATOR_ON_EVERY_BACKEND(CovarianceTest);

TEST_P(CovarianceTest, ScenesMatchTheDenseInverse) {
  for (const auto& [camera_size, point_size] : {std::pair(9, 3), {6, 3}, {2, 1}, {4, 2}, {11, 5}}) {
    SCOPED_TRACE(camera_size);
    SceneShape shape;
    shape.num_cameras = 6;
    shape.num_points = 48;
    shape.is_sequence = camera_size == 6;
    shape.camera_size = camera_size;
    shape.point_size = point_size;
    shape.height = 3;
    ExpectAgreement(MakeScene(shape));
  }
}

TEST_P(CovarianceTest, GraphsMatchTheDenseInverse) {
  ExpectAgreement(MakeGraph(30, 3, Space::kSe2));
  ExpectAgreement(MakeGraph(20, 7, Space::kSe3));
  ExpectAgreement(MakeGraph(9, 2, Space::kParabola));
}

TEST_P(CovarianceTest, IndependentBlocksNeedNoFactor) {
  Model model;
  model.AddArray(7, 4);
  model.AddPriors(0);
  model.AddPriors(0);
  ExpectAgreement(model);
}

TEST_P(CovarianceTest, HeedsWhatIsHeldSharedWeightedAndRobust) {
  SceneShape shape;
  shape.camera_space = Space::kSe3;
  Model model = MakeScene(shape);
  const std::vector<std::vector<int>> seen = model.batches[0].indices;
  const int lens = model.AddArray(1, 4);
  model.AddBatch(2, {1, lens, 0}, {seen[1], std::vector<int>(seen[1].size()), seen[0]});
  model.arrays[0].constant = {1};
  model.arrays[0].held = {{2, {0, 4}}};
  model.arrays[1].constant = {5};
  model.arrays[1].held = {{7, {1}}};
  model.batches[0].loss = LossKind::kCauchy;
  model.batches[1].loss = LossKind::kConvex;
  model.batches[1].weights = RandomVector(model.batches[1].num_entries(), 5);
  ExpectAgreement(model);

  Posed posed(model, device_id());
  CovarianceOptions options = OnDevice();
  options.apply_loss = false;
  Values actual;
  ASSERT_OK(ComputeAllCovariances(posed, options, actual));
  Model plain = model;
  plain.batches[0].loss = plain.batches[1].loss = LossKind::kNone;
  ExpectDenseInverse(plain, actual);
  ASSERT_OK(ComputeAllCovariances(posed, OnDevice(), actual));
  ExpectDenseInverse(model, actual);
}

TEST_P(CovarianceTest, AmbientSpaceFollowsTheManifold) {
  const Model model = MakeGraph(9, 2, Space::kParabola);
  Posed posed(model, device_id());
  CovarianceOptions options = OnDevice();
  options.ambient_space = true;
  Values actual;
  ASSERT_OK(ComputeAllCovariances(posed, options, actual));
  const Values tangent = ReferenceCovariances(model);
  std::vector<double> expected;
  for (size_t i = 0; i < tangent[0].size(); ++i) {
    const double slope = 2 * model.arrays[0].values[2 * i];
    for (const double factor : {1.0, slope, slope, slope * slope}) {
      expected.push_back(factor * tangent[0][i]);
    }
  }
  EXPECT_TRUE(SameCovariances(actual[0], expected, 2, 1e-6));
}

TEST_P(CovarianceTest, IsThatOfTheSolutionWithArraysOnTheDevice) {
  Posed posed(MakeScene(), device_id(), device_id());
  ASSERT_OK(posed.problem().Solve(Options()));
  Model solved = posed.model();
  for (int a = 0; a < 2; ++a) solved.arrays[a].values = posed.Download()[a];
  std::vector<double> points(3 * solved.arrays[1].values.size());
  DeviceBuffer<double> on_device{Context(device_id())};
  ASSERT_OK(on_device.Assign(points));
  ASSERT_OK(posed.problem().ComputeCovariances({{{1}, on_device}}, OnDevice()));
  ASSERT_OK(on_device.CopyTo(points));
  EXPECT_TRUE(SameCovariances(points, ReferenceCovariances(solved)[1], 3, 1e-6));
  SolverSummary summary;
  ASSERT_OK(posed.problem().Solve(Options(), &summary));
  EXPECT_TRUE(summary.reused_structure);
}

TEST_P(CovarianceTest, AFreeGaugeFailsUntilAllThatItNamesIsHeld) {
  Survey survey;
  survey.Pose();
  for (int freedom = 7; freedom > 0; --freedom) {
    ASSERT_TRUE(FailedWith(survey.Compute(OnDevice()), StatusCode::kNotPositiveDefinite, "gauge"))
        << freedom;
    EXPECT_EQ(survey.of_points, std::vector<double>(survey.of_points.size(), -1));
    ASSERT_TRUE(survey.summary.undetermined_jointly);
    const auto [array, block, coordinate] = survey.summary.undetermined.at(0);
    survey.problem.HoldCoordinates({array}, {coordinate}, {block});
  }
  EXPECT_OK(survey.Compute(OnDevice()));
}

TEST_P(CovarianceTest, NamesEachPointThatHasNoDepth) {
  Survey survey;
  survey.AddPoint(0.3, 0.1, -4, {1});
  survey.AddPoint(0.2, 0.4, -6, {2, 2});
  survey.AddPoint(1e12, 2e12, -5e12, {0, 1, 2, 3});
  survey.PoseWithGauge();
  ASSERT_TRUE(FailedWith(survey.Compute(OnDevice()), StatusCode::kNotPositiveDefinite,
                         "coordinate 2 of parameter array 1, block 30, nor 2 more"));
  EXPECT_FALSE(survey.summary.undetermined_jointly);
  for (const auto& [array, block, coordinate] : survey.summary.undetermined) {
    survey.problem.HoldCoordinates({array}, {coordinate}, {block});
  }
  EXPECT_OK(survey.Compute(OnDevice()));
}

TEST_P(CovarianceTest, ADistantPointHasTheVarianceOfStereoVision) {
  constexpr double kDepth = 1e7;
  Survey survey;
  // Its ray is far from every axis, so that its 3 by 3 normal equations have no digit left.
  survey.AddPoint(0.5 * kDepth, 0.5 * kDepth, -kDepth, {0, 1});
  survey.Pose();
  survey.problem.SetConstant({0});
  ASSERT_OK(survey.Compute(OnDevice()));
  const double disparity_per_depth = 500 * std::hypot(1, 0.25) / (kDepth * kDepth);
  EXPECT_NEAR(survey.of_points.back() * std::pow(disparity_per_depth, 2), 2, 1e-6);
}

TEST_P(CovarianceTest, ASceneInMapCoordinatesHasTheSameCovariances) {
  Survey near;
  Survey far(4e6);
  near.PoseWithGauge();
  far.PoseWithGauge();
  ASSERT_OK(near.Compute(OnDevice()));
  ASSERT_OK(far.Compute(OnDevice()));
  EXPECT_TRUE(SameCovariances(far.of_points, near.of_points, 3, 1e-6));
}

TEST_P(CovarianceTest, ABlockThatNothingReadsHasNoBoundAndOneWithNoWeightFails) {
  Model model;
  model.AddArray(3, 2);
  model.AddBatch(2, {0}, {{0, 2}});
  Posed posed(model, device_id());
  Values actual;
  ASSERT_OK(ComputeAllCovariances(posed, OnDevice(), actual));
  EXPECT_EQ(std::vector(&actual[0][4], &actual[0][8]),
            (std::vector<double>{INFINITY, 0, 0, INFINITY}));
  model.batches[0].weights = {1, 0};
  Posed weighted(model, device_id());
  EXPECT_TRUE(FailedWith(ComputeAllCovariances(weighted, OnDevice(), actual),
                         StatusCode::kNotPositiveDefinite, "array 0, block 2, nor 1 more"));
}

// Odometry along x. The k-th pose has the variance k in x and in its angle, and the sum of the
// squares below k in y, besides. The condition number grows as the fourth power of the length.
TEST_P(CovarianceTest, ItsErrorIsWithinItsEstimateOrItFails) {
  for (const int64_t length : {50, 500, 12000}) {
    std::vector<double> poses;
    std::vector<double> expected;
    for (int64_t i = 0; i <= length; ++i) {
      const auto k = static_cast<double>(i);
      const double turned = k * (k - 1) / 2;
      poses.insert(poses.end(), {k, 0, 0});
      expected.insert(expected.end(),
                      {k, 0, 0, 0, k + turned * (2 * k - 1) / 3, turned, 0, turned, k});
    }
    std::vector<int> index(length + 1);
    std::iota(index.begin(), index.end(), 0);
    const std::vector<Se2Edge> edges(length, {{1, 0, 0}, {1, 0, 0, 0, 1, 0, 0, 0, 1}});
    Problem problem;
    const ParameterArrayId array = problem.AddParameters(poses, 3);
    problem.AddResiduals(edges, {array, {&index[0], length}}, {array, {&index[1], length}});
    problem.SetConstant(array, {0});
    std::vector<double> actual(expected.size());
    CovarianceSummary summary;
    const Status status = problem.ComputeCovariances({{array, actual}}, OnDevice(), &summary);
    if (length > 500) {
      EXPECT_TRUE(FailedWith(status, StatusCode::kNotPositiveDefinite, "double precision"));
    } else {
      ASSERT_OK(status);
      EXPECT_TRUE(SameCovariances(actual, expected, 3, summary.relative_error))
          << summary.relative_error;
    }
  }
}

TEST_P(CovarianceTest, RefusesBadInput) {
  Survey survey;
  survey.PoseWithGauge();
  std::vector<double> room(5);
  EXPECT_TRUE(FailedWith(survey.problem.ComputeCovariances({{{1}, room}}, OnDevice()),
                         StatusCode::kInvalidInput, "30 covariances of 3 by 3"));
  EXPECT_TRUE(FailedWith(survey.problem.ComputeCovariances({{{2}, room}}, OnDevice()),
                         StatusCode::kInvalidInput, "no parameter array 2"));
  survey.pixels[9].x = NAN;
  EXPECT_TRUE(FailedWith(survey.Compute(OnDevice()), StatusCode::kInvalidInput, "entry 9"));
  EXPECT_EQ(survey.summary.failed_entry, 9);
}

TEST(CovarianceDevicesTest, SeveralGpusShareTheFactor) {
  FakeGpus machine({/*count=*/3});
  const Model model = MakeGraph(120, 3);
  Posed posed(model, 1);
  CovarianceOptions options;
  options.devices = {1, 2, 0};
  Values actual;
  CovarianceSummary summary;
  ASSERT_OK(ComputeAllCovariances(posed, options, actual, &summary));
  EXPECT_EQ(summary.devices, options.devices);
  EXPECT_GT(machine.counts().peak_bytes[2], 0);
  ExpectDenseInverse(model, actual);
}

TEST(CovarianceDevicesTest, ObeysTheMemoryLimitAndLeavesAFullGpuOfItsOwnChoice) {
  FakeGpus machine;
  const Model model = MakeScene();
  Posed posed(model, 0, 0);
  CovarianceOptions options;
  options.memory_limit = 20'000;
  Values actual;
  CovarianceSummary summary;
  ASSERT_OK(ComputeAllCovariances(posed, options, actual, &summary));
  EXPECT_EQ(summary.devices, std::vector{kHost});
  EXPECT_EQ(summary.warnings.size(), 1);
  ExpectDenseInverse(model, actual);
  options.devices = {0};
  EXPECT_TRUE(FailedWith(ComputeAllCovariances(posed, options, actual), StatusCode::kOutOfMemory));
}

}  // namespace
}  // namespace occator::test
