// What steers a run, and what it reports.

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <stdexcept>
#include <thread>

#include "tests/least_squares/reference.h"

namespace occator::test {
namespace {

using ::testing::HasSubstr;

class RunTest : public LeastSquaresTest {
 protected:
  const Model scene_ = MakeScene();
  SolverSummary summary_;
};

auto EndAt(int last, CallbackResult result) {
  return [=](const IterationSummary& iteration) {
    return iteration.iteration == last ? result : CallbackResult::kContinue;
  };
}

TEST_P(RunTest, TheCallbackSeesEachIterationOfTheSummaryOnTheCallingThread) {
  Posed posed(scene_, device_id());
  SolverOptions options = Options();
  options.num_threads = 3;
  std::vector<double> costs;
  options.callback = [&, caller = std::this_thread::get_id()](const IterationSummary& iteration) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(iteration.iteration, costs.size());
    costs.push_back(iteration.cost);
    return CallbackResult::kContinue;
  };
  ASSERT_OK(posed.problem().Solve(options, &summary_));
  ASSERT_EQ(summary_.iterations.size(), costs.size());
  EXPECT_GT(costs.size(), 3);
  for (size_t i = 0; i < costs.size(); ++i) EXPECT_EQ(summary_.iterations[i].cost, costs[i]);
  EXPECT_EQ(summary_.initial_cost, costs.front());
  EXPECT_NEAR(summary_.final_cost, ReferenceCost(scene_, posed.Download()), 1e-13);
  EXPECT_GE(summary_.num_factorizations, costs.size() - 1);
  EXPECT_GT(summary_.peak_bytes, 0);
  EXPECT_THAT(summary_.warnings, ::testing::IsEmpty());
}

TEST_P(RunTest, StoppingKeepsTheBestPointAndAbortingKeepsTheStart) {
  for (const int arrays : PlacesForArrays()) {
    Posed posed(scene_, device_id(), arrays);
    SolverOptions options = Options();
    options.callback = EndAt(2, CallbackResult::kAbort);
    EXPECT_TRUE(FailedWith(posed.problem().Solve(options, &summary_), StatusCode::kNotConverged));
    EXPECT_EQ(summary_.termination, Termination::kUserFailure);
    EXPECT_EQ(summary_.final_cost, summary_.initial_cost);
    EXPECT_EQ(posed.Download(), scene_.values());

    options.callback = EndAt(2, CallbackResult::kStop);
    ASSERT_OK(posed.problem().Solve(options, &summary_));
    EXPECT_EQ(summary_.termination, Termination::kUserSuccess);
    ASSERT_EQ(summary_.iterations.size(), 3);
    EXPECT_NEAR(summary_.iterations[2].cost, ReferenceCost(scene_, posed.Download()), 1e-13);
  }
}

TEST_P(RunTest, AnInterruptionEndsARunWithinAStep) {
  Posed posed(scene_, device_id());
  SolverOptions options = Options(LinearSolver::kCgnr);
  int asked = 0;
  options.interrupted = [&] { return ++asked == 2; };
  EXPECT_TRUE(FailedWith(posed.problem().Solve(options, &summary_), StatusCode::kNotConverged,
                         "interrupted"));
  EXPECT_EQ(summary_.termination, Termination::kUserFailure);
  EXPECT_EQ(summary_.iterations.size(), 1);
  EXPECT_EQ(posed.Download(), scene_.values());

  asked = 0;
  options.linear_solver = LinearSolver::kCholesky;
  EXPECT_FALSE(posed.problem().Solve(options, &summary_).ok());
  EXPECT_EQ(summary_.termination, Termination::kUserFailure);
  EXPECT_EQ(posed.Download(), scene_.values());
  EXPECT_OK(posed.problem().Solve(options));
}

TEST_P(RunTest, LimitsAndTolerancesEndARun) {
  Posed posed(scene_, device_id());
  const auto run = [&](const auto& change) {
    SolverOptions options = Options();
    change(options);
    posed.Upload();
    EXPECT_OK(posed.problem().Solve(options, &summary_));
    EXPECT_NEAR(summary_.final_cost, ReferenceCost(scene_, posed.Download()), 1e-12);
    return summary_.termination;
  };
  EXPECT_EQ(run([](SolverOptions& it) { it.max_iterations = 0; }), Termination::kNoConvergence);
  EXPECT_EQ(posed.Download(), scene_.values());
  EXPECT_EQ(run([](SolverOptions& it) { it.max_iterations = 2; }), Termination::kNoConvergence);
  EXPECT_EQ(summary_.iterations.size(), 3);
  EXPECT_EQ(run([](SolverOptions& it) { it.max_seconds = 0; }), Termination::kNoConvergence);
  EXPECT_EQ(summary_.iterations.size(), 1);
  EXPECT_EQ(run([](SolverOptions& it) { it.gradient_tolerance = 1e-3; }),
            Termination::kConvergence);
  EXPECT_THAT(summary_.message, HasSubstr("Gradient"));
  EXPECT_LE(ReferenceGradientNorm(scene_, posed.Download()), 1e-3);
  EXPECT_EQ(run([](SolverOptions& it) { it.parameter_tolerance = 1e-3; }),
            Termination::kConvergence);
  EXPECT_THAT(summary_.message, HasSubstr("Parameter"));
}

TEST_P(RunTest, NothingToVary) {
  Problem empty;
  ASSERT_OK(empty.Solve(Options(), &summary_));
  EXPECT_EQ(summary_.termination, Termination::kConvergence);

  Posed posed(scene_, device_id());
  posed.problem().SetConstant({0});
  posed.problem().HoldCoordinates({1}, {0, 1, 2});
  ASSERT_OK(posed.problem().Solve(Options(), &summary_));
  EXPECT_EQ(summary_.termination, Termination::kConvergence);
  EXPECT_EQ(summary_.num_unknowns, 0);
  EXPECT_NEAR(summary_.final_cost, ReferenceCost(scene_, scene_.values()), 1e-12);
  EXPECT_EQ(posed.Download(), scene_.values());
}

TEST_P(RunTest, BoundsThatBindLeaveNoFeasibleDescent) {
  for (const Space space : {Space::kEuclidean, Space::kSe3}) {
    Model model = MakeScene({.camera_space = space});
    // For every camera alike, and for each number of the points.
    model.arrays[0].lower.assign(model.arrays[0].size, -INFINITY);
    model.arrays[0].lower[1] = -0.2;
    Model::Array& points = model.arrays[1];
    points.lower.assign(points.size, -0.9);
    for (size_t i = 0; i < points.truth.size(); ++i) {
      points.upper.push_back(std::max(-0.8, points.truth[i] + (i % 4 == 0 ? -0.3 : 5)));
    }
    for (const LinearSolver solver : kEveryLinearSolver) {
      for (const Precision precision : {Precision::kDouble, Precision::kMixed}) {
        Posed posed(model, device_id());
        SolverOptions options = Options(solver);
        options.precision = precision;
        options.function_tolerance = 1e-12;
        ASSERT_OK(posed.problem().Solve(options, &summary_));
        EXPECT_EQ(summary_.termination, Termination::kConvergence) << summary_.message;
        const Values x = posed.Download();
        EXPECT_LT(ReferenceGradientNorm(model, x), 1e-4)
            << summary_.iterations.size() << " " << summary_.final_cost;
        int binding = 0;
        for (size_t i = 0; i < x[1].size(); ++i) {
          ASSERT_TRUE(x[1][i] >= -0.9 && x[1][i] <= points.upper[i]);
          binding += x[1][i] == points.upper[i];
        }
        EXPECT_GT(binding, 10);
        for (size_t i = 1; i < x[0].size(); i += model.arrays[0].size) EXPECT_GE(x[0][i], -0.2);
      }
    }
  }
}

TEST_P(RunTest, ResidualsAreReadWithNoWeightOrLoss) {
  Model model = scene_;
  model.batches[0].weights.assign(model.batches[0].num_entries(), 3);
  model.batches[0].loss = LossKind::kHuber;
  model.AddPriors(0);
  model.batches[1].traits.runs_on_gpu = false;
  for (const int arrays : PlacesForArrays()) {
    Posed posed(model, device_id(), arrays);
    for (const int target : {kHost, device_id(), kHost}) {
      for (const int batch : {0, 1}) {
        const std::vector<double> expected = ReferenceResiduals(model, batch, posed.Download());
        std::vector<double> actual(expected.size());
        DeviceBuffer<double> residuals{Context(target)};
        ASSERT_OK(residuals.Assign(actual));
        ASSERT_OK(posed.problem().EvaluateResiduals({batch}, residuals, Options()));
        ASSERT_OK(residuals.CopyTo(actual));
        EXPECT_TRUE(AreNear({actual}, {expected}, 1e-14));
      }
      ASSERT_OK(posed.problem().Solve(Options(), &summary_));
    }
    EXPECT_TRUE(summary_.reused_structure);
  }
}

TEST_P(RunTest, TheUsersExceptionsPassThrough) {
  Model model = scene_;
  model.batches[0].traits.runs_on_gpu = false;
  std::atomic<int> calls_left = 0;
  model.batches[0].observe = [&](const ResidualRange& range) {
    if (range.begin == 0 && --calls_left == 0) throw std::logic_error("mine");
  };
  Posed posed(model, device_id());
  SolverOptions options = Options();
  options.num_threads = 3;
  for (const int calls : {1, 2, 5}) {
    calls_left = calls;
    EXPECT_THROW(static_cast<void>(posed.problem().Solve(options)), std::logic_error);
    EXPECT_EQ(posed.Download(), model.values());
  }
  options.callback = [](const IterationSummary& iteration) {
    return iteration.iteration < 2 ? CallbackResult::kContinue : throw 7;
  };
  EXPECT_THROW(static_cast<void>(posed.problem().Solve(options)), int);
  options.callback = [](const IterationSummary&) -> CallbackResult { throw std::bad_alloc(); };
  EXPECT_TRUE(FailedWith(posed.problem().Solve(options), StatusCode::kOutOfMemory));
  EXPECT_EQ(posed.Download(), model.values());
  EXPECT_OK(posed.problem().Solve(Options()));
}

TEST_P(RunTest, CodeThatIsNotThreadSafeRunsOnTheCallingThread) {
  Model model = MakeScene({.num_points = 1500});
  model.batches[0].traits = {true, /*runs_on_gpu=*/false, /*thread_safe=*/false};
  model.batches[0].observe = [caller = std::this_thread::get_id()](const ResidualRange&) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
  };
  SolverOptions options = Options();
  options.num_threads = 4;
  options.max_iterations = 1;
  EXPECT_OK(Posed(model, device_id()).problem().Solve(options));
}

TEST_P(RunTest, ACallbackCannotUseTheProblem) {
  Posed posed(scene_, device_id());
  Problem& problem = posed.problem();
  ASSERT_OK(problem.Solve(Options()));
  const Values alone = posed.Download();
  posed.Upload();
  SolverOptions options = Options();
  std::vector<double> residuals = ReferenceResiduals(scene_, 0, alone);
  options.callback = [&](const IterationSummary&) {
    EXPECT_TRUE(
        FailedWith(problem.EvaluateResiduals({0}, residuals), StatusCode::kInvalidInput, "in use"));
    EXPECT_TRUE(FailedWith(problem.Solve(), StatusCode::kInvalidInput, "in use"));
    return CallbackResult::kContinue;
  };
  ASSERT_OK(problem.Solve(options));
  EXPECT_EQ(posed.Download(), alone);

  posed.Upload();
  options.callback = [&](const IterationSummary&) {
    problem.SetConstant({0});
    return CallbackResult::kContinue;
  };
  EXPECT_TRUE(FailedWith(problem.Solve(options), StatusCode::kInvalidInput, "in use"));
  EXPECT_EQ(posed.Download(), scene_.values());
}

OCCATOR_ON_EVERY_BACKEND(RunTest);

}  // namespace
}  // namespace occator::test
