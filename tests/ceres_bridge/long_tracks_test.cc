// The time and memory that long tracks take on the CPU. Each run has a process of its own, and this
// program has no other tests, so that no run finds memory that an earlier one has freed.

#include "tests/ceres_bridge/long_tracks.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <functional>

#include "occator/ceres.h"

namespace occator::test {
namespace {

enum class Minimizer { kOccator, kCeres };

struct Usage {
  // Of the calling thread, which does all the work.
  double cpu_seconds = 0;
  // How far the process grew, the problem included.
  double kibibytes = 0;
  double final_cost = 0;
};

double ThreadSeconds() {
  timespec now = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

double PeakKibibytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss);
}

using Builder = std::function<void(TrackProblem&)>;

// Exits unless the minimizer that was asked for lowers the cost.
Usage MeasureHere(Minimizer minimizer, ceres::LinearSolverType solver, const Builder& build) {
  const double kibibytes = PeakKibibytes();
  TrackProblem problem;
  build(problem);
  ceres::Solver::Options options;
  options.linear_solver_type = solver;
  options.max_num_iterations = 1;
  options.initial_trust_region_radius = 1;
  options.logging_type = ceres::SILENT;
  LeastSquaresOptions own;
  own.devices = {kHost};
  ceres::Solver::Summary summary;
  const double seconds = ThreadSeconds();
  if (minimizer == Minimizer::kCeres) {
    ceres::Solve(options, problem.problem(), &summary);
  } else if (!occator::Solve(options, own, problem.problem(), &summary).ran_own_loop) {
    _exit(1);
  }
  if (!(summary.final_cost < summary.initial_cost)) _exit(1);
  return {ThreadSeconds() - seconds, PeakKibibytes() - kibibytes, summary.final_cost};
}

Usage Measure(Minimizer minimizer, ceres::LinearSolverType solver, const Builder& build) {
  std::array<int, 2> ends = {};
  EXPECT_EQ(pipe(ends.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    const Usage usage = MeasureHere(minimizer, solver, build);
    _exit(write(ends[1], &usage, sizeof(usage)) == sizeof(usage) ? 0 : 1);
  }
  close(ends[1]);
  Usage usage;
  EXPECT_EQ(read(ends[0], &usage, sizeof(usage)), sizeof(usage)) << "the run failed";
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return usage;
}

class LongTracksTest : public ::testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer changes time and memory";
#endif
  }
};

TEST_F(LongTracksTest, ALandmarkThatEveryPoseSeesAddsLittle) {
  constexpr auto kSolver = ceres::SPARSE_NORMAL_CHOLESKY;
  const Builder plain = [](TrackProblem& problem) { problem.AddCorridor(1000, 0); };
  const Builder tracked = [](TrackProblem& problem) { problem.AddCorridor(1000, 1); };
  const Usage without = Measure(Minimizer::kOccator, kSolver, plain);
  Usage with = Measure(Minimizer::kOccator, kSolver, tracked);
  ASSERT_LE(with.kibibytes, 1.5 * without.kibibytes);
  // Other programs can only add to a time, so the least of a few counts.
  for (int repeat = 0; repeat < 4 && with.cpu_seconds > 1.5 * without.cpu_seconds; ++repeat) {
    with.cpu_seconds =
        std::min(with.cpu_seconds, Measure(Minimizer::kOccator, kSolver, tracked).cpu_seconds);
  }
  EXPECT_LE(with.cpu_seconds, 1.5 * without.cpu_seconds);

  const Usage in_ceres = Measure(Minimizer::kCeres, kSolver, tracked);
  EXPECT_NEAR(with.final_cost, in_ceres.final_cost, 1e-8 * in_ceres.final_cost);
  EXPECT_LE(with.kibibytes, 1.5 * in_ceres.kibibytes);
}

TEST_F(LongTracksTest, PairsOfObservationsTakeNoMemory) {
  const Builder build = [](TrackProblem& problem) { problem.AddTurntable(200, 600); };
  for (const auto solver : {ceres::DENSE_SCHUR, ceres::SPARSE_SCHUR}) {
    SCOPED_TRACE(ceres::LinearSolverTypeToString(solver));
    const Usage in_occator = Measure(Minimizer::kOccator, solver, build);
    const Usage in_ceres = Measure(Minimizer::kCeres, solver, build);
    EXPECT_NEAR(in_occator.final_cost, in_ceres.final_cost, 1e-8 * in_ceres.final_cost);
    EXPECT_LE(in_occator.kibibytes, 1.5 * in_ceres.kibibytes);
  }
}

}  // namespace
}  // namespace occator::test
