// A problem that is divided among the devices of a process, and among ranks. Threads stand in for
// the ranks; tests/mpi has real ones.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "internal/base/thread_ranks.h"
#include "internal/least_squares/ranks/problem_ranks.h"
#include "tests/least_squares/reference.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using internal::Communicator;
using internal::ProblemRanks;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Model Divisible(Model model) {
  for (Model::Batch& batch : model.batches) batch.traits.divisible = true;
  return model;
}

// With a loss, weights, manifolds, priors, and blocks that are held or constant.
Model MakeMixedScene() {
  Model model = MakeScene({.num_cameras = 8, .is_sequence = true, .camera_space = Space::kSe3});
  model.AddPriors(0);
  model.arrays[0].constant = {1};
  model.arrays[0].held[6] = {0, 4};
  model.arrays[1].constant = {3, 39};
  model.arrays[1].held[20] = {1};
  model.batches[0].loss = LossKind::kCauchy;
  for (int i = 0; i < model.batches[0].num_entries(); ++i) {
    model.batches[0].weights.push_back(1 + i % 3);
  }
  return Divisible(model);
}

class DividedProblemTest : public LeastSquaresTest {
 protected:
  void SetUp() override {
    LeastSquaresTest::SetUp();
    if (GetParam() == Backend::kHost) GTEST_SKIP() << "a list of devices is of GPUs";
  }

  SolverOptions OnShares(int count, LinearSolver solver = LinearSolver::kCholesky) const {
    SolverOptions options = Options(solver);
    options.devices.assign(count, device_id());
    return options;
  }
};

TEST_P(DividedProblemTest, TheFirstStepIsTheExactOne) {
  for (const Model& model : {MakeMixedScene(), Divisible(MakeGraph(30, 3))}) {
    const ReferenceStep expected = TakeReferenceStep(model, 1e4);
    for (const int count : {2, 3, 8}) {
      Posed posed(model, device_id(), count == 2 ? device_id() : kHost,
                  /*wide_indices=*/count == 3);
      SolverOptions options = OnShares(count);
      options.max_iterations = 1;
      SolverSummary summary;
      ASSERT_OK(posed.problem().Solve(options, &summary));
      EXPECT_TRUE(AreNear(posed.Download(), expected.result, 1e-6));
      EXPECT_NEAR(summary.initial_cost, ReferenceCost(model, model.values()), 1e-10);
      EXPECT_EQ(summary.num_unknowns, expected.num_unknowns);
      EXPECT_EQ(summary.devices, options.devices);
      ASSERT_EQ(summary.shares.size(), count);
      for (const SolverSummary::Share& share : summary.shares) {
        EXPECT_NEAR(share.num_residuals, static_cast<double>(summary.num_residuals) / count, 18);
      }
    }
  }
}

TEST_P(DividedProblemTest, EveryLinearSolverFollowsThePathOfOneDevice) {
  Model bounded = MakeMixedScene();
  bounded.arrays[1].upper.assign(bounded.arrays[1].values.size(), 0.9);
  bounded.arrays[1].upper[70] = 0.1;
  for (const Model& model : {bounded, Divisible(MakeGraph(30, 3))}) {
    for (const LinearSolver solver : kEveryLinearSolver) {
      SCOPED_TRACE(static_cast<int>(solver));
      const auto run = [&](int count) {
        SolverOptions options = OnShares(count, solver);
        options.max_iterations = 3;
        options.reuse_factor = solver == LinearSolver::kCholesky;
        SolverSummary summary;
        EXPECT_OK(Posed(model, device_id()).problem().Solve(options, &summary));
        return summary.iterations;
      };
      const std::vector<IterationSummary> one = run(1);
      const std::vector<IterationSummary> three = run(3);
      ASSERT_EQ(three.size(), one.size());
      for (size_t i = 0; i < one.size(); ++i) {
        EXPECT_NEAR(three[i].cost, one[i].cost, 1e-7 * one[i].cost);
        EXPECT_NEAR(three[i].step_norm, one[i].step_norm, 1e-6);
        EXPECT_NEAR(three[i].gradient_norm, one[i].gradient_norm, 1e-6);
        EXPECT_EQ(three[i].linear_solver_iterations, one[i].linear_solver_iterations);
      }
    }
  }
}

TEST_P(DividedProblemTest, ASecondSolveReusesTheSharesAndGivesTheSameBits) {
  const Model model = Divisible(MakeScene({.noise = 0}));
  Posed posed(model, device_id());
  SolverOptions options = OnShares(3);
  options.precision = Precision::kMixed;
  SolverSummary summary;
  ASSERT_OK(posed.problem().Solve(options, &summary));
  const Values first = posed.Download();
  EXPECT_TRUE(AreNear(first, model.truth(), 1e-6));
  posed.Upload();
  ASSERT_OK(posed.problem().Solve(options, &summary));
  EXPECT_TRUE(summary.reused_structure);
  EXPECT_EQ(posed.Download(), first);

  std::vector<int>& points = posed.model().batches[0].indices[1];
  std::rotate(points.begin(), points.begin() + 1, points.end());
  posed.Upload();
  options.max_iterations = 0;
  ASSERT_OK(posed.problem().Solve(options, &summary));
  EXPECT_FALSE(summary.reused_structure);
  EXPECT_NEAR(summary.initial_cost, ReferenceCost(posed.model(), model.values()), 1e-9);
}

TEST_P(DividedProblemTest, AFailureIsNamedInTheNumbersOfTheWholeProblem) {
  Model model = MakeMixedScene();
  for (const int entry : {100, 117}) model.batches[0].weights[entry] = NAN;
  Posed posed(model, device_id());
  SolverSummary summary;
  EXPECT_TRUE(FailedWith(posed.problem().Solve(OnShares(3), &summary), StatusCode::kInvalidInput,
                         "batch 0, entry 100"));
  EXPECT_EQ(summary.failed_entry, 100);
  EXPECT_EQ(posed.Download(), model.values());
}

TEST_P(DividedProblemTest, ABatchThatIsNotDivisibleStaysOnTheFirstDevice) {
  Model model = MakeMixedScene();
  model.batches[1].traits.divisible = false;
  for (const bool reads_points : {false, true}) {
    if (reads_points) model.AddPriors(1);
    Posed posed(model, device_id());
    SolverSummary summary;
    ASSERT_OK(posed.problem().Solve(OnShares(2), &summary));
    EXPECT_LT(ReferenceGradientNorm(model, posed.Download()), 1e-4);
    EXPECT_EQ(summary.shares.size(), reads_points ? 0 : 2);
    if (!reads_points) continue;
    EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("not divisible")));
  }
}

OCCATOR_ON_EVERY_BACKEND(DividedProblemTest);

TEST(DividedGpusTest, TwoGpusSolveWhatIsTooLargeForOne) {
  FakeGpus gpus({.count = 2});
  const Model model = Divisible(MakeScene({.num_points = 3000, .noise = 0}));
  SolverOptions options;
  options.max_iterations = 1;
  options.devices = {0};
  SolverSummary summary;
  ASSERT_OK(Posed(model, 0).problem().Solve(options, &summary));
  options.memory_limit = summary.peak_bytes * 2 / 3;
  options.linear_solver = LinearSolver::kCholesky;
  EXPECT_EQ(Posed(model, 0).problem().Solve(options).code(), StatusCode::kOutOfMemory);
  options.devices = {1, 0};
  gpus.ResetCounts();
  ASSERT_OK(Posed(model, 0).problem().Solve(options, &summary));
  for (const int64_t bytes : gpus.counts().peak_bytes) EXPECT_LE(bytes, options.memory_limit);
}

TEST(DividedGpusTest, AFailingGpuLeavesTheParametersAlone) {
  const Model model = MakeMixedScene();
  SolverOptions options;
  options.devices = {0, 1};
  options.max_iterations = 1;
  for (int skipped = 0;; skipped += 37) {
    FakeGpus gpus({.count = 2});
    Posed posed(model, 0);
    gpus.FailCall(skipped);
    const Status status = posed.problem().Solve(options);
    if (!gpus.fault_struck()) break;
    if (status.ok()) continue;
    EXPECT_EQ(posed.Download(), model.values()) << skipped;
  }
}

// The points from `begin` up to `end`, with their observations. Other batches go with the first.
Model ShareOf(Model model, int begin, int end) {
  Model::Array& points = model.arrays[1];
  const int64_t size = points.size;
  points.values = {points.values.begin() + begin * size, points.values.begin() + end * size};
  const Model::Batch all = model.batches[0];
  const int64_t length = int64_t{all.height} * (all.width + 1);
  if (begin > 0 || end == 0) model.batches.resize(1);
  Model::Batch& own = model.batches[0];
  own.indices.assign(2, {});
  own.coefficients.clear();
  for (int i = 0; i < all.num_entries(); ++i) {
    if (all.indices[1][i] < begin || all.indices[1][i] >= end) continue;
    own.indices[0].push_back(all.indices[0][i]);
    own.indices[1].push_back(all.indices[1][i] - begin);
    const auto first = all.coefficients.begin() + i * length;
    own.coefficients.insert(own.coefficients.end(), first, first + length);
  }
  return model;
}

struct RankRun {
  std::vector<Status> statuses;
  std::vector<SolverSummary> summaries;
  // The cameras of the last rank, and the points of all.
  Values values;
};

using Tweak = std::function<void(int rank, Model& share, SolverOptions& options)>;

RankRun SolveOnRanks(const Model& model, const std::vector<int>& cuts, const SolverOptions& options,
                     const Tweak& tweak = nullptr) {
  const int count = static_cast<int>(cuts.size()) - 1;
  RankRun run = {std::vector<Status>(count), std::vector<SolverSummary>(count), Values(2)};
  std::vector<Values> values(count);
  internal::ThreadRanks(count).Run([&](Communicator& ranks) {
    const int rank = ranks.rank();
    Model share = ShareOf(model, cuts[rank], cuts[rank + 1]);
    SolverOptions own = options;
    if (tweak) tweak(rank, share, own);
    Posed posed(share, own.devices[0], rank == 1 ? own.devices[0] : kHost);
    ProblemRanks::Join(posed.problem(), ranks);
    ProblemRanks::SetLocal(posed.problem(), {1});
    run.statuses[rank] = internal::CatchAsStatus(
        [&] { internal::ThrowIfFailed(posed.problem().Solve(own, &run.summaries[rank])); });
    values[rank] = posed.Download();
    if (run.statuses[rank].ok()) return;
    EXPECT_EQ(values[rank], share.values());
  });
  for (int rank = 0; rank < count; ++rank) {
    EXPECT_EQ(run.statuses[rank].code(), run.statuses[0].code());
    EXPECT_EQ(run.statuses[rank].message(), run.statuses[0].message());
    EXPECT_EQ(run.summaries[rank].final_cost, run.summaries[0].final_cost);
    run.values[0] = values[rank][0];
    run.values[1].insert(run.values[1].end(), values[rank][1].begin(), values[rank][1].end());
  }
  return run;
}

class RankProblemTest : public LeastSquaresTest {};

TEST_P(RankProblemTest, RanksFindTheMinimumThoughOneHasNoData) {
  const Model model = MakeScene({.num_cameras = 8, .track = 4, .is_sequence = true, .noise = 0});
  for (const LinearSolver solver : kEveryLinearSolver) {
    SolverOptions options = Options(solver);
    options.gradient_tolerance = 1e-8;
    const RankRun run = SolveOnRanks(model, {0, 0, 15, 40}, options);
    ASSERT_OK(run.statuses[0]);
    EXPECT_TRUE(AreNear(run.values, model.truth(), 1e-5)) << static_cast<int>(solver);
    EXPECT_EQ(run.summaries[2].num_unknowns, 8 * 6 + 40 * 3);
    EXPECT_EQ(run.summaries[0].num_residuals, 40 * 4 * 2);
  }
}

TEST_P(RankProblemTest, TheFirstStepIsTheExactOne) {
  Model fixed_cameras = MakeScene();
  fixed_cameras.arrays[0].constant = {0, 1, 2, 3, 4};
  // The tracks are so long that the points are kept.
  const Model long_tracks =
      MakeScene({.num_cameras = 130, .num_points = 6, .track = 130, .camera_size = 2, .height = 1});
  for (const Model& model : {MakeScene(), fixed_cameras, long_tracks}) {
    SolverOptions options = Options();
    options.max_iterations = 1;
    const RankRun run = SolveOnRanks(model, {0, 2, 5, model.arrays[1].num_blocks()}, options,
                                     [](int rank, Model&, SolverOptions& own) {
                                       if (rank == 2) own.devices = {kHost};
                                     });
    ASSERT_OK(run.statuses[0]);
    const ReferenceStep expected = TakeReferenceStep(model, 1e4);
    EXPECT_TRUE(AreNear(run.values, expected.result, 1e-6));
    EXPECT_EQ(run.summaries[1].num_unknowns, expected.num_unknowns);
  }
}

TEST_P(RankProblemTest, ALargeFactorIsDividedToo) {
  const Model model =
      MakeScene({.num_cameras = 180, .num_points = 900, .track = 4, .is_sequence = true});
  for (const Precision precision : {Precision::kDouble, Precision::kMixed}) {
    SolverOptions options = Options();
    options.max_iterations = 2;
    options.precision = precision;
    options.initial_trust_region_radius = 100;
    Posed one(model, device_id());
    ASSERT_OK(one.problem().Solve(options));
    const RankRun run = SolveOnRanks(model, {0, 500, 500, 900}, options);
    ASSERT_OK(run.statuses[0]);
    EXPECT_TRUE(AreNear(run.values, one.Download(), precision == Precision::kDouble ? 1e-9 : 1e-3));
  }
}

OCCATOR_ON_EVERY_BACKEND(RankProblemTest);

SolverOptions OnTheHost(LinearSolver solver) {
  SolverOptions options;
  options.devices = {kHost};
  options.num_threads = 1;
  options.linear_solver = solver;
  return options;
}

TEST(RankFailureTest, WhatOneRankDoesWrongIsTheStatusOfAll) {
  const auto expect = [](StatusCode code, const char* message,
                         const std::function<void(Model&, SolverOptions&)>& spoil) {
    const RankRun run =
        SolveOnRanks(MakeScene(), {0, 10, 20, 40}, OnTheHost(LinearSolver::kIterativeSchur),
                     [&](int rank, Model& share, SolverOptions& options) {
                       if (rank == 1) spoil(share, options);
                     });
    EXPECT_TRUE(FailedWith(run.statuses[2], code, message));
  };
  constexpr StatusCode kInvalid = StatusCode::kInvalidInput;
  expect(kInvalid, "rank 1: residual batch 0, entry 4",
         [](Model& share, auto&) { share.batches[0].indices[0][4] = 5; });
  expect(kInvalid, "rank 1: residual batch 0, entry 0",
         [](Model& share, auto&) { share.batches[0].coefficients[0] = NAN; });
  expect(kInvalid, "no block 10", [](Model& share, auto&) { share.arrays[1].constant = {10}; });
  expect(kInvalid, "SetLocal", [](Model& share, auto&) { share.arrays[0].values[3] += 1e-9; });
  expect(kInvalid, "constant", [](Model& share, auto&) { share.arrays[0].constant = {0}; });
  expect(kInvalid, "max_iterations", [](Model&, auto& options) { options.max_iterations = 3; });
  expect(StatusCode::kNotConverged, "interrupted", [](Model&, auto& options) {
    options.interrupted = [calls = 0]() mutable { return ++calls > 2; };
  });
  expect(StatusCode::kNotConverged, "abort", [](Model&, auto& options) {
    options.callback = [](const IterationSummary& it) {
      return it.iteration == 2 ? CallbackResult::kAbort : CallbackResult::kContinue;
    };
  });
  expect(StatusCode::kOutOfMemory, "out of memory", [](Model& share, auto&) {
    share.batches[0].observe = [calls = 0](const ResidualRange&) mutable {
      if (++calls > 3) throw std::bad_alloc();
    };
  });
}

TEST(RankTrafficTest, TheBytesOfAnIterationDoNotGrowWithTheObservations) {
  const auto bytes = [](int num_points) {
    SolverOptions options = OnTheHost(LinearSolver::kCholesky);
    options.max_iterations = 1;
    const RankRun run = SolveOnRanks(MakeScene({.num_points = num_points}),
                                     {0, num_points / 2, num_points}, options);
    return run.summaries[0].shares.at(1).bytes_sent;
  };
  EXPECT_EQ(bytes(100), bytes(1000));
}

}  // namespace
}  // namespace occator::test
