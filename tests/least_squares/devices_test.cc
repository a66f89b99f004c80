// Where a problem is solved, and what becomes of it when a GPU is too small or fails.

#include <gmock/gmock.h>

#include "tests/least_squares/reference.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

SolverOptions OnDevices(std::vector<int> devices) {
  SolverOptions options;
  options.devices = std::move(devices);
  options.num_threads = 1;
  return options;
}

TEST(ProblemDevicesTest, TheAutomaticChoiceFollowsTheArraysAndThenTheSize) {
  const FakeGpus gpus({.count = 3, .current = 1});
  const auto choice = [](const Model& model, int arrays) {
    SolverOptions options = OnDevices({});
    options.max_iterations = 0;
    SolverSummary summary;
    EXPECT_OK(Posed(model, kHost, arrays).problem().Solve(options, &summary));
    return summary.devices;
  };
  EXPECT_THAT(choice(MakeScene(), kHost), ElementsAre(kHost));
  EXPECT_THAT(choice(MakeScene(), 2), ElementsAre(2));
  EXPECT_THAT(choice(MakeScene({.num_points = 400, .height = 50}), kHost), ElementsAre(1));
  Model only_on_gpus = MakeScene();
  only_on_gpus.batches[0].traits.runs_on_host = false;
  EXPECT_THAT(choice(only_on_gpus, kHost), ElementsAre(1));
  EXPECT_TRUE(FailedWith(Posed(only_on_gpus, kHost).problem().Solve(OnDevices({kHost})),
                         StatusCode::kInvalidInput, "residual batch 0"));
}

TEST(ProblemDevicesTest, ArraysOnAnotherGpuAreRefused) {
  const FakeGpus gpus({.count = 3});
  const Model model = MakeScene();
  Posed posed(model, 1, /*device_of_arrays=*/1);
  Problem& problem = posed.problem();
  EXPECT_TRUE(FailedWith(problem.Solve(OnDevices({2})), StatusCode::kInvalidInput,
                         "parameter array 0 are on GPU 1"));
  DeviceBuffer<double> elsewhere{Context(2)};
  ASSERT_OK(elsewhere.Assign(ReferenceResiduals(model, 0, model.values())));
  EXPECT_TRUE(
      FailedWith(problem.EvaluateResiduals({0}, elsewhere), StatusCode::kInvalidInput, "GPU 2"));
  problem.SetWeights({0}, elsewhere);
  EXPECT_TRUE(FailedWith(problem.Solve(OnDevices({})), StatusCode::kInvalidInput,
                         "weights of residual batch 0 are on GPU 2"));
  EXPECT_EQ(posed.Download(), model.values());
}

TEST(ProblemDevicesTest, SeveralGpusShareTheFactor) {
  const FakeGpus gpus({.count = 3});
  const Model model = MakeGraph(60, 3);
  Posed posed(model, 2, /*device_of_arrays=*/2);
  SolverSummary summary;
  ASSERT_OK(posed.problem().Solve(OnDevices({2, 0}), &summary));
  EXPECT_THAT(summary.devices, ElementsAre(2, 0));
  EXPECT_EQ(gpus.counts().calls_on[1], 0);
  EXPECT_LT(ReferenceGradientNorm(model, posed.Download()), 1e-3);
}

TEST(ProblemDevicesTest, TheMemoryLimitHolds) {
  for (const Precision precision : {Precision::kDouble, Precision::kMixed}) {
    int on_gpu = 0;
    int on_cpu = 0;
    for (int64_t limit = 1'000; limit < 4'000'000; limit = limit * 3 / 2) {
      SCOPED_TRACE(limit);
      FakeGpus gpus;
      const Model model = MakeScene({.num_cameras = 12, .num_points = 80, .noise = 0});
      Posed posed(model, 0, /*device_of_arrays=*/0);
      const int64_t own_bytes = gpus.live_bytes(0);
      SolverOptions options = OnDevices({0});
      options.memory_limit = limit;
      options.precision = precision;
      SolverSummary summary;
      if (const Status status = posed.problem().Solve(options, &summary); status.ok()) {
        ++on_gpu;
        EXPECT_LE(summary.peak_bytes, limit);
      } else {
        EXPECT_TRUE(FailedWith(status, StatusCode::kOutOfMemory, "GPU 0"));
        EXPECT_EQ(posed.Download(), model.values());
        options.devices = {};
        ASSERT_OK(posed.problem().Solve(options, &summary));
        EXPECT_THAT(summary.devices, ElementsAre(kHost));
        EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("went on on the CPU")));
        ++on_cpu;
      }
      EXPECT_LE(gpus.counts().peak_bytes[0] - own_bytes, limit);
      EXPECT_TRUE(AreNear(posed.Download(), model.truth(), 1e-6));
      if (on_gpu == 2) break;
    }
    EXPECT_GT(on_gpu, 0);
    EXPECT_GT(on_cpu, 0);
  }
}

TEST(ProblemDevicesTest, ARunGoesOnOnTheCpuWheneverItsGpuFails) {
  constexpr int kStrikes = 12;
  Model model = MakeScene({.camera_space = Space::kSe3});
  model.arrays[1].upper.assign(3, 0.9);
  int64_t num_calls = 0;
  Values optimum;
  for (int strike = -1; strike <= kStrikes; ++strike) {
    FakeGpus gpus;
    Posed posed(model, 0, /*device_of_arrays=*/0);
    SolverOptions options = OnDevices({});
    options.function_tolerance = 1e-13;
    gpus.ResetCounts();
    // From the first call after the wait for the caller's own work, to the copy of the result.
    if (strike >= 0) gpus.FailCall(1 + (num_calls - 2) * strike / kStrikes);
    SolverSummary summary;
    ASSERT_OK(posed.problem().Solve(options, &summary)) << strike;
    if (strike < 0) {
      num_calls = gpus.counts().calls;
      optimum = posed.Download();
      continue;
    }
    SCOPED_TRACE(strike);
    EXPECT_THAT(summary.devices, ElementsAre(kHost));
    EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("GPU 0")));
    EXPECT_EQ(summary.termination, Termination::kConvergence);
    EXPECT_TRUE(AreNear(posed.Download(), optimum, 1e-5));
    EXPECT_NEAR(summary.final_cost, ReferenceCost(model, optimum), 1e-10);
    for (size_t i = 0; i < summary.iterations.size(); ++i) {
      EXPECT_EQ(summary.iterations[i].iteration, i);
    }
  }
}

}  // namespace
}  // namespace occator::test
