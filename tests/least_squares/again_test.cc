// Solving again: the same bits, nothing built twice, and every change of the input seen.

#include <algorithm>

#include "tests/least_squares/reference.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

class AgainTest : public LeastSquaresTest {
 protected:
  // Solves from the model's values, to the bits of a new problem. Returns reused_structure.
  bool SolveLikeANewProblem(Posed& posed, const SolverOptions& options) {
    posed.Upload();
    SolverSummary summary;
    EXPECT_OK(posed.problem().Solve(options, &summary));
    Posed fresh(posed.model(), device_id());
    EXPECT_OK(fresh.problem().Solve(options));
    EXPECT_EQ(posed.Download(), fresh.Download());
    return summary.reused_structure;
  }
  SolverOptions FewSteps(LinearSolver solver = LinearSolver::kAuto) const {
    SolverOptions options = Options(solver);
    options.max_iterations = 3;
    return options;
  }
};

TEST_P(AgainTest, AnyNumberOfThreadsGivesTheSameBits) {
  Model model = MakeScene({.num_cameras = 30, .num_points = 1300, .camera_space = Space::kSe3});
  model.batches[0].loss = LossKind::kCauchy;
  model.batches[model.AddPriors(1)].traits.runs_on_gpu = false;
  Posed posed(model, device_id());
  for (const LinearSolver solver : {LinearSolver::kAuto, LinearSolver::kIterativeSchur}) {
    SolverOptions options = FewSteps(solver);
    std::vector<Values> results;
    for (const int threads : {1, 2, 5}) {
      options.num_threads = threads;
      posed.Upload();
      ASSERT_OK(posed.problem().Solve(options));
      results.push_back(posed.Download());
      EXPECT_TRUE(results.back() == results.front()) << threads << " threads";
    }
  }
}

TEST_P(AgainTest, NewValuesMeasurementsWeightsLossesAndBoundsKeepTheStructure) {
  for (const int arrays : PlacesForArrays()) {
    Model start = MakeScene();
    start.batches[0].weights.assign(start.batches[0].num_entries(), 1);
    start.batches[start.AddPriors(0)].traits.runs_on_gpu = false;
    Posed posed(start, device_id(), arrays);
    Model& model = posed.model();
    EXPECT_FALSE(SolveLikeANewProblem(posed, FewSteps()));
    EXPECT_TRUE(SolveLikeANewProblem(posed, FewSteps()));
    model.arrays[1].values[4] += 0.3;
    model.batches[0].coefficients[17] += 0.5;
    model.batches[1].coefficients[3] += 0.5;
    model.batches[0].weights[9] = 0;
    EXPECT_TRUE(SolveLikeANewProblem(posed, FewSteps()));
    model.batches[0].loss = LossKind::kCauchy;
    posed.problem().SetLoss({0}, MakeModelLoss(LossKind::kCauchy, 1));
    EXPECT_TRUE(SolveLikeANewProblem(posed, FewSteps()));
    model.batches[0].loss = LossKind::kNone;
    posed.problem().RemoveLoss({0});
    posed.problem().SetWeights({0}, {});
    model.batches[0].weights.clear();
    EXPECT_TRUE(SolveLikeANewProblem(posed, FewSteps()));
    for (const double bound : {0.5, 0.25}) {
      model.arrays[1].upper.assign(3, bound);
      posed.problem().SetBounds({1}, {}, model.arrays[1].upper);
      EXPECT_EQ(SolveLikeANewProblem(posed, FewSteps()), bound == 0.25);
    }
  }
}

TEST_P(AgainTest, IndicesThatChangeInPlaceAreSeen) {
  for (const int arrays : PlacesForArrays()) {
    for (const bool wide : {false, true}) {
      Model model = MakeScene();
      model.batches[0].traits.runs_on_gpu = arrays == kHost;
      Posed posed(model, device_id(), arrays, wide);
      ASSERT_OK(posed.problem().Solve(FewSteps()));
      std::vector<int>& points = posed.model().batches[0].indices[1];
      points.back() = points.front();
      EXPECT_FALSE(SolveLikeANewProblem(posed, FewSteps()));

      // Reading the residuals is the first to meet this change.
      points.front() = points[1];
      posed.Upload();
      std::vector<double> residuals(2 * points.size());
      ASSERT_OK(posed.problem().EvaluateResiduals({0}, residuals, FewSteps()));
      EXPECT_FALSE(SolveLikeANewProblem(posed, FewSteps()));
    }
  }
}

TEST_P(AgainTest, WhatIsConstantAndTheOptionsMayChange) {
  Posed posed(MakeScene(), device_id());
  Model::Array& cameras = posed.model().arrays[0];
  ASSERT_OK(posed.problem().Solve(FewSteps()));
  cameras.constant = {1, 2};
  cameras.held[4] = {0, 3};
  posed.problem().SetConstant({0}, {1, 2});
  posed.problem().HoldCoordinates({0}, {0}, {4});
  posed.problem().HoldCoordinates({0}, {3}, {4});
  EXPECT_FALSE(SolveLikeANewProblem(posed, FewSteps()));
  posed.problem().SetConstant({0}, {2});
  EXPECT_TRUE(SolveLikeANewProblem(posed, FewSteps()));
  cameras.constant = {2};
  posed.problem().SetVariable({0}, {1});
  EXPECT_FALSE(SolveLikeANewProblem(posed, FewSteps()));
  cameras.constant.clear();
  cameras.held.clear();
  posed.problem().SetVariable({0});
  for (const LinearSolver solver : kEveryLinearSolver) {
    SolverOptions options = FewSteps(solver);
    EXPECT_FALSE(SolveLikeANewProblem(posed, options));
    options.precision = Precision::kMixed;
    EXPECT_TRUE(SolveLikeANewProblem(posed, options));
  }
}

OCCATOR_ON_EVERY_BACKEND(AgainTest);

SolverOptions OnFakeGpu(LinearSolver solver) {
  SolverOptions options;
  options.devices = {0};
  options.num_threads = 1;
  options.linear_solver = solver;
  return options;
}

TEST(FakeAgainTest, ASecondSolveAllocatesNothing) {
  FakeGpus gpus;
  for (const int arrays : {kHost, 0}) {
    for (const LinearSolver solver : kEveryLinearSolver) {
      Model model = MakeScene({.camera_space = Space::kSe3});
      model.batches[model.AddPriors(1)].traits.runs_on_gpu = solver != LinearSolver::kCholesky;
      Posed posed(model, 0, arrays);
      SolverOptions options = OnFakeGpu(solver);
      options.precision = arrays == kHost ? Precision::kDouble : Precision::kMixed;
      ASSERT_OK(posed.problem().Solve(options));
      posed.model().arrays[1].values[0] += 0.5;
      posed.Upload();
      gpus.ResetCounts();
      ASSERT_OK(posed.problem().Solve(options));
      EXPECT_EQ(gpus.counts().allocations, 0) << arrays << ", " << static_cast<int>(solver);
    }
  }
}

TEST(FakeAgainTest, OnlyScalarsCrossInAnIteration) {
  FakeGpus gpus;
  Model model = MakeScene({.num_cameras = 100, .num_points = 600, .camera_space = Space::kSe3});
  model.batches[0].loss = LossKind::kHuber;
  model.arrays[1].lower.assign(3, -1);
  for (const LinearSolver solver : kEveryLinearSolver) {
    SolverOptions options = OnFakeGpu(solver);
    options.max_iterations = 3;
    options.callback = [&](const IterationSummary& iteration) {
      const FakeCounts counts = gpus.counts();
      const int64_t bytes = counts.BytesCopied(0, kHost) + counts.BytesCopied(kHost, 0);
      // A vector of the reduced system has 4,800 bytes.
      EXPECT_LT(iteration.iteration > 1 ? bytes : 0, 4000) << static_cast<int>(solver);
      gpus.ResetCounts();
      return CallbackResult::kContinue;
    };
    ASSERT_OK(Posed(model, 0).problem().Solve(options));
  }
}

}  // namespace
}  // namespace occator::test
