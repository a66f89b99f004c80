// For each feature and shape of a problem: the first exact step is that of the dense normal
// equations, in double and in mixed precision, and every linear solver ends where the gradient is
// 0.

#include <array>
#include <cmath>
#include <numeric>

#include "tests/least_squares/reference.h"
#include "tests/support/generators.h"

namespace occator::test {
namespace {

class StepTest : public LeastSquaresTest {
 protected:
  // Returns the summary of the step in double.
  SolverSummary ExpectFirstStep(const Model& model, int arrays = kHost, bool wide_indices = false) {
    SolverOptions options = Options();
    options.initial_trust_region_radius = 20;
    const ReferenceStep reference = TakeReferenceStep(model, options.initial_trust_region_radius);
    const double cost = ReferenceCost(model, model.values());
    const double gradient = ReferenceGradientNorm(model, model.values());
    options.callback = [](const IterationSummary& iteration) {
      return iteration.iteration == 1 ? CallbackResult::kStop : CallbackResult::kContinue;
    };
    Posed posed(model, device_id(), arrays, wide_indices);
    SolverSummary summary;
    for (const Precision precision : {Precision::kMixed, Precision::kDouble}) {
      const bool mixed = precision == Precision::kMixed;
      SCOPED_TRACE(mixed ? "mixed" : "double");
      const double tolerance = mixed ? 2e-4 : 1e-7;
      options.precision = precision;
      posed.Upload();
      EXPECT_OK(posed.problem().Solve(options, &summary));
      if (summary.iterations.size() != 2) {
        ADD_FAILURE() << summary.message;
        break;
      }
      const IterationSummary& step = summary.iterations[1];
      EXPECT_TRUE(AreNear(posed.Download(), reference.result, tolerance));
      EXPECT_EQ(step.step_is_mixed_precision, mixed);
      EXPECT_TRUE(step.step_is_exact);
      EXPECT_EQ(summary.num_unknowns, reference.num_unknowns);
      EXPECT_NEAR(summary.initial_cost / cost, 1, 1e-11);
      EXPECT_NEAR(summary.final_cost / ReferenceCost(model, posed.Download()), 1, 1e-11);
      EXPECT_NEAR(summary.iterations[0].gradient_max_norm / gradient, 1, tolerance);
      EXPECT_NEAR(step.cost_change / step.relative_decrease / reference.predicted_decrease, 1,
                  tolerance);
    }
    return summary;
  }

  void ExpectOptimum(const Model& model, int arrays = kHost, bool wide_indices = false) {
    const double first_gradient = ReferenceGradientNorm(model, model.values());
    Posed posed(model, device_id(), arrays, wide_indices);
    for (const LinearSolver solver : kEveryLinearSolver) {
      SCOPED_TRACE(static_cast<int>(solver));
      posed.Upload();
      SolverOptions options = Options(solver);
      options.function_tolerance = 1e-11;
      SolverSummary summary;
      ASSERT_OK(posed.problem().Solve(options, &summary));
      EXPECT_EQ(summary.termination, Termination::kConvergence) << summary.message;
      EXPECT_LT(ReferenceGradientNorm(model, posed.Download()), 1e-5 * first_gradient);
    }
  }

  SolverSummary Check(const Model& model, int arrays = kHost, bool wide_indices = false) {
    ExpectOptimum(model, arrays, wide_indices);
    return ExpectFirstStep(model, arrays, wide_indices);
  }
};

TEST_P(StepTest, ArraysAnywhereWithIndicesOfEitherWidth) {
  Model model = MakeScene();
  model.batches[0].weights.assign(model.batches[0].num_entries(), 2);
  for (const int arrays : PlacesForArrays()) {
    for (const bool wide : {false, true}) {
      const SolverSummary summary = Check(model, arrays, wide);
      EXPECT_EQ(summary.num_reduced_unknowns, 5 * 6);
      EXPECT_EQ(summary.num_residuals, 40 * 3 * 2);
      EXPECT_EQ(summary.devices, std::vector<int>{device_id()});
      EXPECT_EQ(summary.batch_devices, std::vector<int>{device_id()});
    }
  }
}

TEST_P(StepTest, ArraysOnTheGpuSolvedOnTheCpu) {
  const Model model = MakeScene({.noise = 0});
  Posed posed(model, device_id(), device_id(), /*wide_indices=*/true);
  SolverOptions options = Options();
  options.devices = {kHost};
  ASSERT_OK(posed.problem().Solve(options));
  EXPECT_TRUE(AreNear(posed.Download(), model.truth(), 1e-8));
}

TEST_P(StepTest, BlocksOfManyWidths) {
  const std::vector<std::array<int, 3>> sizes = {{9, 3, 2}, {1, 1, 1},  {3, 2, 2}, {7, 4, 3},
                                                 {4, 1, 2}, {11, 5, 7}, {17, 3, 2}};
  for (const auto& [camera, point, height] : sizes) {
    SCOPED_TRACE(::testing::Message() << camera << ", " << point << ", " << height);
    const SolverSummary summary = Check(MakeScene(
        {.num_points = 60, .camera_size = camera, .point_size = point, .height = height}));
    EXPECT_EQ(summary.num_reduced_unknowns, 5 * camera);
  }
}

TEST_P(StepTest, BlocksWiderThanAMaskOfCoordinates) {
  Model model = MakeGraph(4, 70);
  model.arrays[0].held[2] = {0, 31, 62};
  ExpectFirstStep(model);
}

TEST_P(StepTest, Graphs) {
  for (const int size : {1, 3, 6}) {
    const SolverSummary summary = Check(MakeGraph(20, size));
    EXPECT_EQ(summary.num_reduced_unknowns, summary.num_unknowns);
  }
}

TEST_P(StepTest, EveryBlockIsEliminated) {
  Model model = MakeScene();
  model.arrays[0].constant = {0, 1, 2, 3, 4};
  EXPECT_EQ(Check(model).num_reduced_unknowns, 0);
}

TEST_P(StepTest, OneBlockWithManyRows) {
  Model model;
  model.AddBatch(1, {model.AddArray(1, 4)}, {std::vector<int>(700, 0)});
  Check(model);
}

TEST_P(StepTest, Manifolds) {
  for (const Space space :
       {Space::kQuaternion, Space::kEigenQuaternion, Space::kSe2, Space::kSe3, Space::kParabola}) {
    SCOPED_TRACE(static_cast<int>(space));
    Model scene = MakeScene({.camera_space = space});
    Check(scene, device_id());
    Model graph = MakeGraph(8, 0, space);
    graph.arrays[0].manifold_runs_on_gpu = false;
    graph.arrays[0].constant = {3};
    Check(graph);
  }
}

TEST_P(StepTest, HeldCoordinates) {
  for (const Space space : {Space::kEuclidean, Space::kSe3}) {
    Model model = MakeScene({.camera_space = space});
    model.arrays[0].held = {{0, {0, 1, 2, 3, 4, 5}}, {1, {0, 4}}, {3, {5}}};
    model.arrays[1].held = {{2, {1}}, {7, {0, 2}}, {39, {0, 1, 2}}};
    Check(model);
  }
}

TEST_P(StepTest, ConstantBlocksRowsOfThemAloneAndBlocksThatNothingReads) {
  Model model = MakeScene();
  model.arrays[0].constant = {0, 3};
  model.arrays[1].constant = {0, 1, 2, 3, 4, 5, 39};
  model.AddPriors(0);
  model.AddArray(3, 2);
  const int partly_read = model.AddArray(4, 0, Space::kQuaternion);
  model.AddBatch(4, {partly_read, 0}, {{2, 2, 0}, {0, 1, 3}});
  model.AddBatch(2, {0, 1}, {{}, {}});
  model.AddArray(0, 5);
  Check(model);
}

TEST_P(StepTest, WeightsOfEntriesAndOfResiduals) {
  for (const int per_entry : {1, 2}) {
    Model model = MakeScene({.track = 4, .camera_space = Space::kSe3});
    Model::Batch& batch = model.batches[0];
    batch.weights = RandomVector(int64_t{batch.num_entries()} * per_entry, 5);
    for (double& weight : batch.weights) weight += 1.5;
    batch.loss = LossKind::kSoftLOne;
    // Entry 6 is left out, and cannot be evaluated.
    std::fill_n(batch.weights.begin() + int64_t{6} * per_entry, per_entry, 0);
    batch.coefficients[int64_t{6} * batch.height * (batch.width + 1)] = NAN;
    batch.weights.back() = 0;
    for (const bool on_gpu : {true, false}) {
      batch.traits.runs_on_gpu = on_gpu;
      Check(model, device_id());
    }
  }
}

TEST_P(StepTest, ABlockWhoseRowsAllHaveWeightZeroStays) {
  Model model = MakeScene();
  Model::Batch& batch = model.batches[0];
  for (const int point : batch.indices[1]) batch.weights.push_back(point == 9 ? 0 : 1);
  Check(model);
}

TEST_P(StepTest, Losses) {
  for (const LossKind loss : {LossKind::kHuber, LossKind::kSoftLOne, LossKind::kCauchy,
                              LossKind::kArctan, LossKind::kTukey, LossKind::kConvex}) {
    SCOPED_TRACE(static_cast<int>(loss));
    Model model = MakeScene({.num_points = 30, .track = 5});
    Model::Batch& batch = model.batches[0];
    batch.loss = loss;
    batch.loss_scale = 0.7;
    for (int64_t entry = 0; entry < batch.num_entries(); entry += 29) {
      batch.coefficients[(entry * batch.height + 1) * (batch.width + 1) - 1] += 1.5;
    }
    Check(model);
  }
}

// Each observation also reads one of two blocks of intrinsics, so a point meets a block repeatedly.
Model SceneWithIntrinsics() {
  Model model = MakeScene({.num_cameras = 6, .num_points = 50, .track = 4});
  std::vector<std::vector<int>> indices = model.batches[0].indices;
  std::vector<int>& lenses = indices.emplace_back();
  for (const int camera : indices[0]) lenses.push_back(camera % 2);
  model.batches.clear();
  model.AddBatch(2, {0, 1, model.AddArray(2, 4)}, indices);
  return model;
}

TEST_P(StepTest, SharedIntrinsics) {
  EXPECT_EQ(Check(SceneWithIntrinsics()).num_reduced_unknowns, 6 * 6 + 2 * 4);
}

TEST_P(StepTest, BatchesOfDifferentShapesOnTheGpuAndOnTheCpu) {
  Model model = SceneWithIntrinsics();
  const int lines = model.AddArray(7, 5);
  const int seen = model.AddBatch(3, {lines, 0},
                                  {{0, 0, 1, 1, 2, 2, 3, 3, 6, 6}, {0, 1, 1, 2, 5, 3, 4, 4, 0, 5}});
  model.AddBatch(6, {0, 0}, {{0, 1, 5, 3}, {1, 2, 2, 4}});
  model.AddBatch(1, {0, 2, 0, 1, 0}, {{0, 4}, {1, 0}, {3, 2}, {7, 7}, {5, 1}});
  const int priors = model.AddPriors(1);
  model.batches[seen].traits.runs_on_gpu = false;
  model.batches[seen].loss = LossKind::kHuber;
  model.batches[priors].traits = {true, /*runs_on_gpu=*/false, /*thread_safe=*/false};
  for (const int arrays : PlacesForArrays()) {
    const int id = device_id();
    EXPECT_EQ(Check(model, arrays, /*wide_indices=*/true).batch_devices,
              (std::vector<int>{id, kHost, id, id, kHost}));
  }
}

TEST_P(StepTest, ALongTrackIsKept) {
  constexpr int kCameras = 64;
  Model model = MakeScene({.num_cameras = kCameras,
                           .num_points = 250,
                           .is_sequence = true,
                           .camera_size = 3,
                           .point_size = 2});
  // Cameras have more rows than this beacon, which would otherwise be kept in their place.
  std::vector<int> cameras(kCameras);
  std::iota(cameras.begin(), cameras.end(), 0);
  model.AddBatch(1, {0, model.AddArray(1, 1)}, {cameras, std::vector<int>(kCameras, 0)});
  EXPECT_EQ(Check(model).num_reduced_unknowns, kCameras * 3 + 1);
}

TEST_P(StepTest, SoManyPairsThatTheyAreListedAnewInSlabs) {
  // A GPU's slabs are far longer, and too slow to fake.
  const int cameras = GetParam() == Backend::kCuda ? 165 : 60;
  const SolverSummary summary = ExpectFirstStep(MakeScene({.num_cameras = cameras,
                                                           .num_points = 2 * cameras + 1,
                                                           .track = cameras,
                                                           .camera_size = 1,
                                                           .point_size = 1,
                                                           .height = 1}));
  EXPECT_EQ(summary.num_reduced_unknowns, cameras);
}

TEST_P(StepTest, BatchesOfSeveralChunks) {
  const std::vector<std::pair<bool, int>> batches = {{false, 900}, {true, 11'000}};
  for (const auto& [resident, count] : batches) {
    if (resident && device_id() == kHost) continue;
    Model model;
    std::vector<std::vector<int>> indices(2);
    for (int entry = 0; entry < count; ++entry) {
      indices[0].push_back(entry % 7);
      indices[1].push_back(entry % 50);
    }
    model.AddBatch(100, {model.AddArray(7, 2), model.AddArray(50, 1)}, indices);
    Model::Batch& batch = model.batches[0];
    // Ranges that are shared among threads would pass for chunks. But a GPU gives far longer
    // ones to a batch of its own that is not thread-safe.
    batch.traits = {true, /*runs_on_gpu=*/resident, /*thread_safe=*/resident};
    batch.weights = RandomVector(count, 3);
    batch.loss = LossKind::kCauchy;
    bool was_cut = false;
    batch.observe = [&](const ResidualRange& range) { was_cut = was_cut || range.begin > 0; };
    ExpectFirstStep(model);
    EXPECT_TRUE(was_cut || device_id() == kHost);
  }
}

OCCATOR_ON_EVERY_BACKEND(StepTest);

}  // namespace
}  // namespace occator::test
