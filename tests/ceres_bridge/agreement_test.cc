// occator::Solve against ceres::Solve, iteration by iteration.

#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "ceres/ordered_groups.h"
#include "internal/ceres_bridge/ceres_version.h"
#include "occator/ceres.h"
#include "tests/ceres_bridge/random_problem.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/fake_memory.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

constexpr std::array kSolvers = {
    ceres::SPARSE_NORMAL_CHOLESKY, ceres::SPARSE_SCHUR,    ceres::DENSE_SCHUR,
    ceres::DENSE_NORMAL_CHOLESKY,  ceres::ITERATIVE_SCHUR, ceres::CGNR};

ceres::Solver::Options BriefOptions(ceres::LinearSolverType solver, int iterations) {
  ceres::Solver::Options options;
  options.linear_solver_type = solver;
  options.max_num_iterations = iterations;
  options.logging_type = ceres::SILENT;
  return options;
}

ceres::Solver::Options RandomOptions(int seed) {
  std::mt19937 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  ceres::Solver::Options options = BriefOptions(kSolvers[seed % kSolvers.size()], 10);
  options.num_threads = 1 + below(2);
  options.initial_trust_region_radius = std::pow(10, below(6) - 1);
  options.max_trust_region_radius = below(4) == 0 ? 1e4 : 1e16;
  options.use_nonmonotonic_steps = below(2) == 0;
  options.max_consecutive_nonmonotonic_steps = 1 + below(3);
  options.jacobi_scaling = below(4) != 0;
  options.min_relative_decrease = below(4) == 0 ? 0.3 : 1e-3;
  if (below(4) == 0) {
    options.min_lm_diagonal = 0.3;
    options.max_lm_diagonal = 0.6;
  }
  options.function_tolerance = below(4) == 0 ? 1e-2 : 1e-6;
  options.parameter_tolerance = below(4) == 0 ? 5e-2 : 1e-8;
  options.gradient_tolerance = below(4) == 0 ? 3 : 1e-10;
  options.line_search_interpolation_type =
      std::array{ceres::CUBIC, ceres::QUADRATIC, ceres::BISECTION}[below(3)];
  options.max_num_line_search_step_size_iterations = std::array{20, 20, 2, 0}[below(4)];
  if (options.linear_solver_type == ceres::ITERATIVE_SCHUR ||
      options.linear_solver_type == ceres::CGNR) {
    options.preconditioner_type =
        std::array{ceres::IDENTITY, ceres::JACOBI,
                   ceres::SCHUR_JACOBI}[below(options.linear_solver_type == ceres::CGNR ? 2 : 3)];
    options.eta = below(2) == 0 ? 0.1 : 0.5;
    options.min_linear_solver_iterations = below(4);
    // Longer runs of conjugate gradients amplify rounding errors too much to be compared.
    options.max_linear_solver_iterations = 3 + below(6);
  } else if (below(2) == 0) {
    options.trust_region_strategy_type = ceres::DOGLEG;
    options.dogleg_type = below(2) == 0 ? ceres::SUBSPACE_DOGLEG : ceres::TRADITIONAL_DOGLEG;
  }
  return options;
}

// A problem solved by one of the two.
struct Solved {
  Solved(int seed, const ProblemShape& shape, ceres::Solver::Options options, bool ordered,
         const LeastSquaresOptions* own_options)
      : problem(seed, shape) {
    if (ordered) options.linear_solver_ordering = problem.NewOrdering();
    if (own_options != nullptr) {
      report = occator::Solve(options, *own_options, problem.problem(), &summary);
    } else {
      ceres::Solve(options, problem.problem(), &summary);
    }
  }

  RandomProblem problem;
  ceres::Solver::Summary summary;
  LeastSquaresReport report;
};

void ExpectAgreement(Solved& ours, const Solved& theirs) {
  ASSERT_OK(ours.report.status);
  EXPECT_TRUE(ours.report.ran_own_loop);
  ASSERT_TRUE(SameRun(ours.summary, theirs.summary));
  EXPECT_TRUE(SameValues(ours.problem.values(), theirs.problem.values()));
  EXPECT_NEAR(ours.summary.final_cost, ours.problem.Cost(), 1e-12 * ours.summary.final_cost);
}

class AgreementTest : public BackendTest {
 protected:
  LeastSquaresOptions OnThisDevice() const {
    LeastSquaresOptions options;
    options.devices = {device_id()};
    return options;
  }
};

TEST_P(AgreementTest, EveryIterationOfRandomProblemsWithRandomOptions) {
  const LeastSquaresOptions own = OnThisDevice();
  int rejected = 0;
  int uphill = 0;
  int backtracked = 0;
  int converged = 0;
  for (int seed = 0; seed < (GetParam() == Backend::kHost ? 360 : 60); ++seed) {
    SCOPED_TRACE(seed);
    // With fewer cameras, conjugate gradients can be exact at once, and then iterate on rounding.
    const ProblemShape shape = {4 + seed % 7, 6 + seed % 23, true, seed % 5 < 2};
    const bool ordered = seed % 11 < 5;
    Solved ours(seed, shape, RandomOptions(seed), ordered, &own);
    ExpectAgreement(ours, Solved(seed, shape, RandomOptions(seed), ordered, nullptr));
    EXPECT_EQ(ours.report.devices, own.devices);
    rejected += ours.summary.num_unsuccessful_steps;
    backtracked += ours.summary.num_line_search_steps;
    converged += ours.summary.termination_type == ceres::CONVERGENCE ? 1 : 0;
    for (const auto& iteration : ours.summary.iterations)
      uphill += iteration.step_is_nonmonotonic ? 1 : 0;
  }
  EXPECT_GT(rejected, 0);
  EXPECT_GT(uphill, 0);
  EXPECT_GT(backtracked, 0);
  EXPECT_GT(converged, 0);
}

// Large enough for threads, for several chunks of uploads, and for blocks that are summed in
// pieces.
TEST_P(AgreementTest, LargerProblemsWithEverySolver) {
  const LeastSquaresOptions own = OnThisDevice();
  for (const auto solver :
       {ceres::SPARSE_NORMAL_CHOLESKY, ceres::SPARSE_SCHUR, ceres::ITERATIVE_SCHUR, ceres::CGNR}) {
    for (const bool variety : {false, true}) {
      SCOPED_TRACE(::testing::Message() << ceres::LinearSolverTypeToString(solver) << variety);
      ceres::Solver::Options options = BriefOptions(solver, 2);
      options.num_threads = 2;
      options.initial_trust_region_radius = 1;
      if (solver == ceres::ITERATIVE_SCHUR) options.preconditioner_type = ceres::SCHUR_JACOBI;
      const ProblemShape shape = {12, 4000, variety};
      Solved ours(1, shape, options, false, &own);
      ExpectAgreement(ours, Solved(1, shape, options, false, nullptr));
    }
  }
}

// As COLMAP sets them. The last iterations work on rounding errors, so only the end is compared.
TEST_P(AgreementTest, TolerancesOfZeroEndAtTheSameCost) {
  const LeastSquaresOptions own = OnThisDevice();
  for (const auto solver : {ceres::DENSE_SCHUR, ceres::SPARSE_SCHUR, ceres::ITERATIVE_SCHUR}) {
    SCOPED_TRACE(ceres::LinearSolverTypeToString(solver));
    ceres::Solver::Options options = BriefOptions(solver, 1000);
    options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 0;
    options.max_num_consecutive_invalid_steps = 10;
    options.preconditioner_type = ceres::SCHUR_JACOBI;
    options.initial_trust_region_radius = 0.1;
    const Solved ours(3, {4, 8, false}, options, true, &own);
    Solved theirs(3, {4, 8, false}, options, true, nullptr);
    // A step that by chance changes no bit of the cost ends a run early, so the reference goes on.
    ceres::Solve(options, theirs.problem.problem(), &theirs.summary);
    EXPECT_TRUE(ours.report.ran_own_loop);
    EXPECT_EQ(ours.summary.termination_type, ceres::CONVERGENCE);
    EXPECT_NEAR(ours.summary.final_cost, theirs.summary.final_cost,
                1e-12 * theirs.summary.final_cost);
  }
}

TEST_P(AgreementTest, ALimitOfNoLinearIterationsStillTakesOne) {
  const LeastSquaresOptions own = OnThisDevice();
  for (const auto solver : {ceres::ITERATIVE_SCHUR, ceres::CGNR}) {
    ceres::Solver::Options options = BriefOptions(solver, 4);
    options.max_linear_solver_iterations = 0;
    Solved ours(1, {}, options, true, &own);
    if (OCCATOR_CERES_IS_2_1) {
      EXPECT_TRUE(FailedWith(ours.report.status, StatusCode::kInvalidInput, "max_linear_solver"));
    } else {
      ExpectAgreement(ours, Solved(1, {}, options, true, nullptr));
    }
  }
}

TEST_P(AgreementTest, GivesTheSameBitsWithAnyNumberOfThreads) {
  const LeastSquaresOptions own = OnThisDevice();
  ceres::Solver::Options options = BriefOptions(ceres::ITERATIVE_SCHUR, 4);
  options.initial_trust_region_radius = 1;
  const Solved first(2, {8, 1500}, options, false, &own);
  options.num_threads = 2;
  const Solved second(2, {8, 1500}, options, false, &own);
  EXPECT_GT(first.summary.num_successful_steps, 1);
  EXPECT_EQ(first.problem.values(), second.problem.values());
  EXPECT_EQ(first.summary.final_cost, second.summary.final_cost);
}

TEST_P(AgreementTest, ReusingTheFactorReachesTheSameCostWithFewerFactorizations) {
  LeastSquaresOptions own = OnThisDevice();
  own.reuse_factor = true;
  for (const auto solver : {ceres::SPARSE_NORMAL_CHOLESKY, ceres::SPARSE_SCHUR}) {
    ceres::Solver::Options options = BriefOptions(solver, 100);
    options.initial_trust_region_radius = 0.1;
    const Solved ours(3, {6, 12}, options, false, &own);
    const Solved theirs(3, {6, 12}, options, false, nullptr);
    ASSERT_OK(ours.report.status);
    EXPECT_NEAR(ours.summary.final_cost, theirs.summary.final_cost,
                1e-3 * theirs.summary.final_cost);
    EXPECT_GE(ours.report.num_factorizations, 1);
    EXPECT_LT(ours.report.num_factorizations, ours.summary.num_linear_solves / 2);
  }
}

TEST_P(AgreementTest, EitherFactorizerGivesTheSameIterations) {
  const ceres::Solver::Options options = BriefOptions(ceres::SPARSE_SCHUR, 5);
  const Solved theirs(4, {}, options, true, nullptr);
  for (const Factorizer factorizer : {Factorizer::kCholmod, Factorizer::kMultifrontal}) {
    LeastSquaresOptions own = OnThisDevice();
    own.factorizer = factorizer;
    Solved ours(4, {}, options, true, &own);
    ExpectAgreement(ours, theirs);
    EXPECT_EQ(ours.report.num_factorizations, ours.summary.num_linear_solves);
  }
}

OCCATOR_ON_EVERY_BACKEND(AgreementTest);

// Its Jacobian is just large enough for the automatic choice to take a GPU.
constexpr ProblemShape kWorthAGpu = {6, 6400, false, true};

ceres::Solver::Options ShortRun() {
  ceres::Solver::Options options = BriefOptions(ceres::SPARSE_SCHUR, 2);
  options.initial_trust_region_radius = 1;
  return options;
}

// Later calls only release the GPU's memory, and their failure does no harm.
int64_t CallsUntilTheLastIteration(FakeGpus& machine, const ProblemShape& shape,
                                   const LeastSquaresOptions& own) {
  int64_t calls = 0;
  Callback count([&](const ceres::IterationSummary&) {
    calls = machine.counts().calls;
    return ceres::SOLVER_CONTINUE;
  });
  ceres::Solver::Options options = ShortRun();
  options.callbacks = {&count};
  machine.ResetCounts();
  EXPECT_OK(Solved(1, shape, options, true, &own).report.status);
  return calls;
}

TEST(LeastSquaresDevicesTest, AWindowOfTenFramesTouchesNoGpu) {
  const FakeGpus machine;
  const LeastSquaresOptions automatic;
  const Solved ours(1, {10, 2000, false}, ShortRun(), true, &automatic);
  EXPECT_EQ(ours.report.devices, std::vector{kHost});
  EXPECT_EQ(machine.counts().calls, 0);
}

TEST(LeastSquaresDevicesTest, GoesOnOnTheCpuWhereverTheAutomaticGpuFails) {
  FakeGpus machine({.count = 2, .current = 1});
  const LeastSquaresOptions automatic;
  const Solved theirs(1, kWorthAGpu, ShortRun(), true, nullptr);
  Solved undisturbed(1, kWorthAGpu, ShortRun(), true, &automatic);
  ExpectAgreement(undisturbed, theirs);
  EXPECT_EQ(undisturbed.report.devices, std::vector{1});
  EXPECT_EQ(machine.counts().calls_on[0], 0);

  constexpr int kFailures = 12;
  const int64_t calls = CallsUntilTheLastIteration(machine, kWorthAGpu, automatic);
  for (int failure = 0; failure < kFailures; ++failure) {
    SCOPED_TRACE(failure);
    machine.FailCall(calls - 1 - failure * calls / kFailures);
    Solved ours(1, kWorthAGpu, ShortRun(), true, &automatic);
    ASSERT_TRUE(machine.fault_struck());
    ExpectAgreement(ours, theirs);
    EXPECT_EQ(ours.report.devices, std::vector{kHost});
    EXPECT_EQ(ours.report.warnings.size(), 1);
    EXPECT_NE(ours.summary.message.find("failure on GPU 1"), std::string::npos);
  }
}

TEST(LeastSquaresDevicesTest, GoesOnOnTheCpuIfTheAutomaticGpuIsTooSmall) {
  const FakeGpus machine({.bytes_each = 1 << 20});
  const LeastSquaresOptions automatic;
  const Solved ours(1, kWorthAGpu, ShortRun(), true, &automatic);
  ASSERT_OK(ours.report.status);
  EXPECT_LT(ours.summary.final_cost, ours.summary.initial_cost);
  EXPECT_EQ(ours.report.devices, std::vector{kHost});
  EXPECT_EQ(ours.report.warnings.size(), 1);
}

TEST(LeastSquaresDevicesTest, AnyFailureOfAChosenGpuEndsTheRunAndRestoresTheParameters) {
  const UnguardedMemory unguarded;
  FakeGpus machine;
  LeastSquaresOptions own;
  own.devices = {0};
  const std::vector<double> initial = RandomProblem(1).values();
  const int64_t calls = CallsUntilTheLastIteration(machine, {}, own);
  for (int skipped = 0; skipped < calls; ++skipped) {
    machine.FailCall(skipped);
    const Solved ours(1, {}, ShortRun(), true, &own);
    ASSERT_FALSE(ours.report.status.ok()) << skipped;
    EXPECT_FALSE(ours.summary.IsSolutionUsable());
    EXPECT_EQ(ours.problem.values(), initial);
  }
}

TEST(LeastSquaresDevicesTest, StaysWithinTheMemoryLimitOrSaysSo) {
  FakeGpus machine;
  LeastSquaresOptions own;
  own.devices = {0};
  own.memory_limit = 1 << 16;
  const ProblemShape shape = {40, 500, false};
  EXPECT_TRUE(FailedWith(Solved(1, shape, ShortRun(), true, &own).report.status,
                         StatusCode::kOutOfMemory, "memory limit"));
  for (bool solved = false; !solved; own.memory_limit += own.memory_limit / 4) {
    machine.ResetCounts();
    const Status status = Solved(1, shape, ShortRun(), true, &own).report.status;
    solved = status.ok();
    ASSERT_TRUE(solved || status.code() == StatusCode::kOutOfMemory) << status.message();
    EXPECT_LE(machine.counts().peak_bytes[0], own.memory_limit);
  }
}

TEST(LeastSquaresDevicesTest, RefusesAGpuThatIsNotThere) {
  const FakeGpus machine;
  LeastSquaresOptions own;
  own.devices = {3};
  const Solved ours(1, {}, ShortRun(), false, &own);
  EXPECT_TRUE(FailedWith(ours.report.status, StatusCode::kDeviceUnavailable));
  EXPECT_EQ(ours.summary.termination_type, ceres::FAILURE);
}

TEST(LeastSquaresDevicesTest, SharesTheFactorAmongSeveralGpus) {
  const Solved theirs(1, {60, 80, false}, ShortRun(), true, nullptr);
  for (const std::vector<int>& devices : {std::vector{2, 1}, {1, 2, 3}, {8, 7, 6, 5, 4, 3, 2, 1}}) {
    const bool odd = devices.size() % 2 == 1;
    const FakeGpus machine(
        {.count = 9, .peer_copies = odd ? PeerCopies::kAreCorrupted : PeerCopies::kWork});
    LeastSquaresOptions own;
    own.devices = devices;
    own.factorizer = devices.size() == 2 ? Factorizer::kCholmod : Factorizer::kAuto;
    Solved ours(1, {60, 80, false}, ShortRun(), true, &own);
    ExpectAgreement(ours, theirs);
    EXPECT_EQ(ours.report.devices, devices);
    EXPECT_GT(machine.counts().peak_bytes[devices.back()], 0);
    EXPECT_EQ(machine.counts().calls_on[0], 0);
  }
}

TEST(LeastSquaresDevicesTest, AddsGpusByItselfWhenTheFactorDoesNotFit) {
  const ProblemShape shape = {900, 450, false};
  const ceres::Solver::Options options = BriefOptions(ceres::SPARSE_SCHUR, 1);
  LeastSquaresOptions automatic;
  automatic.factorizer = Factorizer::kCholmod;
  const FakeGpus machine({.count = 3, .current = 1});
  ASSERT_EQ(Solved(1, shape, options, true, &automatic).report.devices, std::vector{1});
  automatic.memory_limit = machine.counts().peak_bytes[1] * 19 / 20;
  Solved ours(1, shape, options, true, &automatic);
  ExpectAgreement(ours, Solved(1, shape, options, true, nullptr));
  EXPECT_EQ(ours.report.devices, (std::vector{1, 0}));
  EXPECT_EQ(machine.counts().calls_on[2], 0);
}

}  // namespace
}  // namespace occator::test
