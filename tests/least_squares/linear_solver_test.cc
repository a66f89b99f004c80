// The automatic linear solver, and mixed precision.

#include <algorithm>
#include <numeric>
#include <random>

#include "internal/least_squares/problem/problem_builder.h"
#include "internal/least_squares/solve.h"
#include "occator/residuals/pose_graph.h"
#include "tests/least_squares/reference.h"

namespace occator::test {
namespace {

class LinearSolverTest : public LeastSquaresTest {
 protected:
  SolverOptions Defaults(LinearSolver solver = LinearSolver::kAuto) const {
    SolverOptions options = Options(solver);
    options.function_tolerance = SolverOptions().function_tolerance;
    return options;
  }
  SolverSummary Solve(Posed& posed, const SolverOptions& options) {
    posed.Upload();
    SolverSummary summary;
    EXPECT_OK(posed.problem().Solve(options, &summary));
    return summary;
  }
};

// A letter for each step: Cholesky, or iterations.
std::string StepsOf(const SolverSummary& summary) {
  std::string steps;
  for (const IterationSummary& it : summary.iterations) {
    if (it.iteration > 0) steps += it.step_is_exact ? 'C' : 'i';
  }
  return steps;
}

// Like a real sequence, it drifts: residuals see only differences, and the start bends slowly. Its
// cameras are in a random order, so nothing shows that its factor is small.
Model MakeDriftingSequence(int num_cameras) {
  constexpr int kSize = 3;
  Model model = MakeScene({.num_cameras = num_cameras,
                           .num_points = 3 * num_cameras,
                           .track = 2,
                           .is_sequence = true,
                           .camera_size = kSize,
                           .height = kSize});
  Model::Batch& batch = model.batches[0];
  std::vector<int> numbers(num_cameras);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937(1));
  for (int entry = 0; entry < batch.num_entries(); ++entry) {
    const double drift = 0.5 * batch.indices[0][entry] / num_cameras;
    batch.indices[0][entry] = numbers[batch.indices[0][entry]];
    for (int i = 0; i < kSize; ++i) {
      double* row = &batch.coefficients[(int64_t{entry} * kSize + i) * (2 * kSize + 1)];
      const double noise = 1e-3 * row[0];
      std::fill_n(row, batch.width, 0);
      row[i] = 1;
      row[kSize + i] = -1;
      row[batch.width] = noise;
      for (const int k : {0, 1})
        model.arrays[k].values[batch.indices[k][entry] * kSize + i] = drift;
    }
  }
  model.arrays[0].constant = {numbers[0]};
  return model;
}

TEST_P(LinearSolverTest, SmallScenesAndGraphsStartWithCholesky) {
  for (const Model& model : {MakeScene({.num_points = 400}), MakeGraph(200, 3)}) {
    Posed posed(model, device_id());
    const std::string steps = StepsOf(Solve(posed, Defaults()));
    EXPECT_EQ(steps, std::string(std::max<size_t>(steps.size(), 1), 'C'));
  }
}

TEST_P(LinearSolverTest, AWellConnectedSceneIsNeverFactorized) {
  const Model model = MakeScene({.num_cameras = 400, .num_points = 1700, .track = 6});
  Posed posed(model, device_id());
  const SolverSummary summary = Solve(posed, Defaults());
  EXPECT_EQ(summary.termination, Termination::kConvergence);
  EXPECT_EQ(summary.num_factorizations, 0) << StepsOf(summary);
  EXPECT_LT(ReferenceGradientNorm(model, posed.Download()), 1e-2);
}

constexpr int kLongSequence = 1500;

TEST_P(LinearSolverTest, ASequenceChangesToCholeskyForGood) {
  Posed posed(MakeDriftingSequence(kLongSequence), device_id());
  const SolverSummary summary = Solve(posed, Defaults());
  const std::string steps = StepsOf(summary);
  ASSERT_EQ(summary.termination, Termination::kConvergence);
  EXPECT_EQ(steps.front(), 'i');
  EXPECT_EQ(steps.back(), 'C');
  EXPECT_EQ(steps.find("Ci"), std::string::npos) << steps;

  const Values first = posed.Download();
  EXPECT_EQ(StepsOf(Solve(posed, Defaults())), steps);
  EXPECT_EQ(posed.Download(), first);
  EXPECT_NEAR(summary.final_cost / Solve(posed, Defaults(LinearSolver::kCholesky)).final_cost, 1,
              1e-5);
}

TEST_P(LinearSolverTest, ConjugateGradientsGoOnIfTheFactorDoesNotFit) {
  if (device_id() == kHost) GTEST_SKIP() << "The memory limit is for GPUs";
  Posed posed(MakeDriftingSequence(kLongSequence), device_id());
  SolverOptions options = Defaults();
  const std::string unlimited = StepsOf(Solve(posed, options));
  ASSERT_NE(unlimited.find('C'), std::string::npos);
  options.max_iterations = 1;
  options.memory_limit = int64_t{1} << 30;
  options.memory_limit = Solve(posed, options).peak_bytes;
  options.max_iterations = static_cast<int>(unlimited.find('C')) + 1;
  const SolverSummary summary = Solve(posed, options);
  EXPECT_EQ(StepsOf(summary), std::string(options.max_iterations, 'i'));
  EXPECT_EQ(summary.devices, options.devices);
  EXPECT_LE(summary.peak_bytes, options.memory_limit);
  EXPECT_LT(summary.final_cost, summary.initial_cost);
}

TEST_P(LinearSolverTest, ASmallSceneIteratesIfItsFactorDoesNotFit) {
  if (device_id() == kHost) GTEST_SKIP() << "The memory limit is for GPUs";
  const Model model = MakeScene({.num_cameras = 20, .num_points = 100, .track = 12});
  Posed posed(model, device_id());
  SolverOptions options = Defaults(LinearSolver::kIterativeSchur);
  options.memory_limit = int64_t{1} << 30;
  options.memory_limit = Solve(posed, options).peak_bytes * 11 / 10;
  options.linear_solver = LinearSolver::kCholesky;
  EXPECT_TRUE(FailedWith(posed.problem().Solve(options), StatusCode::kOutOfMemory));
  options.linear_solver = LinearSolver::kAuto;
  EXPECT_EQ(Solve(posed, options).num_factorizations, 0);
  EXPECT_LT(ReferenceGradientNorm(model, posed.Download()), 1e-2);
  EXPECT_EQ(StepsOf(Solve(posed, Defaults())).front(), 'C');
}

TEST_P(LinearSolverTest, AStepThatWasCutShortDoesNotConverge) {
  constexpr int kPoints = 200;
  std::vector<int> numbers(kPoints);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<Point2Edge> edges(kPoints - 1, {{1, 0}, {1, 0, 0, 1}});
  for (const bool asks_for_accuracy : {false, true}) {
    std::vector<double> points(size_t{2} * kPoints);
    internal::ProblemDescription problem;
    internal::ProblemBuilder builder(problem, [] {});
    builder.AddParameters(points, 2, nullptr);
    builder.AddBatch(MakeBatch<Point2Edge>(edges),
                     {{{0}, {&numbers[0], kPoints - 1}}, {{0}, {&numbers[1], kPoints - 1}}});
    internal::DriverOptions options;
    options.devices = {device_id()};
    options.model.solver.method = internal::ReducedSolverOptions::kConjugateGradients;
    options.model.solver.max_iterations = 2;
    options.model.solver.tightens_eta = asks_for_accuracy;
    options.minimizer.function_tolerance = 0.1;
    options.minimizer.max_iterations = 6;
    options.minimizer.observe = [](const auto&, const auto&) { return CallbackResult::kContinue; };
    internal::DriverReport report;
    internal::LeastSquaresDriver(problem).Solve(options, report);
    EXPECT_EQ(report.minimizer.termination,
              asks_for_accuracy ? Termination::kNoConvergence : Termination::kConvergence);
  }
}

TEST_P(LinearSolverTest, AReusedFactorSavesFactorizations) {
  const Model model = MakeScene();
  Posed posed(model, device_id());
  SolverOptions options = Options();
  options.reuse_factor = true;
  const SolverSummary summary = Solve(posed, options);
  EXPECT_LT(summary.num_factorizations, summary.iterations.size() - 1);
  EXPECT_LT(ReferenceGradientNorm(model, posed.Download()), 1e-5);
}

TEST_P(LinearSolverTest, MixedPrecisionEndsWhereDoubleDoes) {
  for (const double noise : {0.0, 0.05}) {
    Posed posed(MakeScene({.camera_space = Space::kSe3, .noise = noise}), device_id());
    Solve(posed, Options());
    const Values optimum = posed.Download();
    for (const LinearSolver solver : kEveryLinearSolver) {
      SolverOptions options = Options(solver);
      options.precision = Precision::kMixed;
      const SolverSummary summary = Solve(posed, options);
      EXPECT_EQ(summary.termination, Termination::kConvergence);
      EXPECT_TRUE(summary.iterations.at(1).step_is_mixed_precision);
      EXPECT_TRUE(AreNear(posed.Download(), optimum, 1e-5));
    }
  }
}

TEST_P(LinearSolverTest, MixedPrecisionGivesWayWhereFloatOverflowsOrUnderflows) {
  for (const double weight : {1e-50, 1e-25, 1e25, 1e45}) {
    for (const LinearSolver solver : {LinearSolver::kCholesky, LinearSolver::kIterativeSchur}) {
      SCOPED_TRACE(weight);
      Model model = MakeScene({.noise = 0});
      model.batches[0].weights.assign(model.batches[0].num_entries(), weight);
      Posed posed(model, device_id());
      SolverOptions options = Options(solver);
      options.gradient_tolerance = 1e-10 * weight * weight;
      options.initial_trust_region_radius = std::max(1e4, 1 / (weight * weight));
      options.precision = Precision::kMixed;
      EXPECT_EQ(Solve(posed, options).termination, Termination::kConvergence);
      EXPECT_TRUE(AreNear(posed.Download(), model.truth(), 1e-6));
    }
  }
}

OCCATOR_ON_EVERY_BACKEND(LinearSolverTest);

}  // namespace
}  // namespace occator::test
