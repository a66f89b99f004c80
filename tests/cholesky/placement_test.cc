// Which devices get a factor, and how much of their memory it takes.

#include <gmock/gmock.h>

#include <algorithm>

#include "internal/base/error.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Share = SparseCholeskySummary::Share;

constexpr int64_t kPlenty = int64_t{1} << 30;

SparseCholeskyOptions Limited(const std::vector<int>& devices, int64_t memory_limit) {
  SparseCholeskyOptions options = On(devices);
  options.memory_limit = memory_limit;
  return options;
}

Share OnOneGpu(const Triplets& a) {
  const FakeGpus gpus;
  SparseCholesky<double> solver(On({0}));
  EXPECT_OK(solver.Analyze(a.view().pattern));
  return solver.summary().shares.at(0);
}

// With b and x on the host, so that all memory on the GPUs is the solver's.
void ExpectSolved(SparseCholesky<double>& solver, const Triplets& a, int num_columns = 1) {
  ASSERT_OK(solver.Factorize(a.view()));
  const std::vector<double> b = Multiply(a, RandomVector(int64_t{a.size} * num_columns, 1));
  std::vector<double> x = b;
  const auto view = DenseView<double>::ColumnMajor(x.data(), a.size, num_columns);
  ASSERT_OK(solver.Solve(view, view));
  EXPECT_LT(BackwardError(a, b, x), kTolerance<double>);
}

std::vector<int> DevicesOf(const SparseCholesky<double>& solver) {
  std::vector<int> devices;
  for (const Share& share : solver.summary().shares) devices.push_back(share.device);
  return devices;
}

TEST(PlacementTest, GivesNoDeviceTheWholeFactorEvenWhileLoading) {
  const Triplets a = Grid(20, 20, 20);
  const Share whole = OnOneGpu(a);
  for (const Factorizer factorizer : {Factorizer::kCholmod, Factorizer::kMultifrontal}) {
    const FakeGpus gpus({.count = 4});
    SparseCholesky<double> solver(On({0, 1, 2, 3}, factorizer));
    ExpectSolved(solver, a);
    const SparseCholeskySummary summary = solver.summary();
    Share sum;
    for (const Share& share : summary.shares) {
      const int64_t peak = gpus.counts().peak_bytes[share.device];
      EXPECT_LE(share.factor_bytes, whole.factor_bytes * 1.25 / 4);
      EXPECT_LT(peak, whole.factor_bytes);
      EXPECT_LE(peak, share.peak_bytes);
      EXPECT_GT(peak, 0.9 * share.peak_bytes);
      sum.solve_flops += share.solve_flops;
      sum.factorization_flops += share.factorization_flops;
    }
    EXPECT_DOUBLE_EQ(sum.solve_flops, whole.solve_flops);
    EXPECT_DOUBLE_EQ(sum.factorization_flops, whole.factorization_flops);
    EXPECT_LT(summary.exchanged_bytes, whole.factor_bytes / 50);
  }
}

TEST(PlacementTest, TakesTheNextGpuOrTheCpuIfTheFirstIsBusy) {
  const Triplets a = Grid(190, 190);
  for (const std::vector<int>& busy : {std::vector{0}, {0, 1}}) {
    const FakeGpus gpus({.count = 2, .busy = busy});
    SparseCholesky<double> solver;
    ExpectSolved(solver, a);
    EXPECT_THAT(DevicesOf(solver), ElementsAre(busy.size() == 1 ? 1 : kHost));
    EXPECT_THAT(solver.summary().warnings, Contains("GPU 0 cannot be used: it is busy"));
    EXPECT_TRUE(FailedWith(SparseCholesky<double>(On({0})).Factorize(a.view()),
                           StatusCode::kDeviceUnavailable));
  }
}

TEST(PlacementTest, MakesSharesFollowTheSizesOfTheDevices) {
  const Triplets a = Grid(120, 120);
  const double whole = static_cast<double>(OnOneGpu(a).factor_bytes);
  const FakeGpus gpus({.count = 3, .bytes = {kPlenty, 5 * kPlenty, 2 * kPlenty}});
  SparseCholesky<double> solver(On({0, 1, 2}));
  ExpectSolved(solver, a);
  const std::vector<Share> shares = solver.summary().shares;
  EXPECT_LT(shares[0].factor_bytes, 1.25 * whole / 8);
  EXPECT_LT(shares[1].factor_bytes, 1.25 * whole * 5 / 8);
  EXPECT_LT(shares[2].factor_bytes, 1.25 * whole * 2 / 8);
}

TEST(PlacementTest, RefusesAListBeforeAnyWorkWithTheBytesNeededAndFree) {
  const Triplets a = Grid(16, 16, 16);
  const int64_t whole = OnOneGpu(a).factor_bytes;
  const int64_t room = whole / 4;
  for (const bool by_limit : {false, true}) {
    for (const std::vector<int>& devices : {std::vector{1}, {1, 2}}) {
      const FakeGpus gpus({.count = 8, .bytes_each = by_limit ? kPlenty : room});
      SparseCholesky<double> solver(Limited(devices, by_limit ? room : 0));
      const Status status = solver.Factorize(a.view());
      EXPECT_TRUE(
          FailedWith(status, StatusCode::kOutOfMemory, internal::FormatBytes(room) + " free"));
      EXPECT_THAT(status.message(),
                  HasSubstr(devices.size() == 1 ? internal::FormatBytes(whole) : "in all"));
      EXPECT_EQ(gpus.counts().allocations, 0);
      EXPECT_EQ(gpus.counts().kernels, 0);
    }
  }
}

// As the limit falls, right-hand sides take more passes, and then refinement and the factorization
// move to the CPU.
TEST(PlacementTest, StaysWithinEveryMemoryLimitThatItAccepts) {
  const Triplets a = BlockDiagonal({Grid(12, 12, 12), GaussianKernel(200, 0.02, 1e-12)});
  const Share whole = OnOneGpu(a);
  for (const std::vector<int>& devices : {std::vector{1}, {1, 0, 2, 3}}) {
    std::vector<std::string> warnings;
    int64_t limit = 2 * whole.peak_bytes;
    for (;; limit = limit * 3 / 4) {
      const FakeGpus gpus({.count = 4});
      SparseCholesky<double> solver(Limited(devices, limit));
      const Status status = solver.Analyze(a.view().pattern);
      if (status.code() == StatusCode::kOutOfMemory) break;
      ExpectSolved(solver, a, 9);
      const int64_t vector_bytes = a.size * int64_t{sizeof(double)};
      const internal::Queue queue(internal::GetDevice(devices.back()), nullptr, 1);
      const std::vector<double> b = Multiply(a, RandomVector(a.size, 1));
      EXPECT_LT(BackwardError(a, b, SolveOn(queue, solver, b)), kTolerance<double>);
      const SparseCholeskySummary summary = solver.summary();
      for (const Share& share : summary.shares) {
        EXPECT_LE(share.peak_bytes, limit);
        EXPECT_LE(gpus.counts().peak_bytes[share.device],
                  share.peak_bytes + (share.device == devices.back() ? 2 * vector_bytes : 0));
      }
      warnings.insert(warnings.end(), summary.warnings.begin(), summary.warnings.end());
    }
    EXPECT_LT(limit, 1.25 * whole.factor_bytes / devices.size());
    EXPECT_THAT(warnings, Contains(HasSubstr("CHOLMOD factorizes on the CPU")));
    EXPECT_THAT(warnings, Contains(HasSubstr("iterative refinement on the CPU")));
  }
}

TEST(PlacementTest, GivesLessToADeviceThatOthersHaveFilled) {
  const Triplets a = Grid(16, 16, 16);
  const int64_t whole = OnOneGpu(a).factor_bytes;
  const FakeGpus gpus({.count = 2, .bytes_each = 8 * whole});
  const internal::Array<char> taken(internal::GetDevice(1), 8 * whole - whole / 3);
  SparseCholesky<double> solver(On({0, 1}));
  ExpectSolved(solver, a);
  EXPECT_LT(solver.summary().shares[1].factor_bytes, whole / 3);
}

// Large enough for a GPU to be chosen.
const Triplets& LargeMatrix() {
  static const Triplets a = Grid(190, 190);
  return a;
}

TEST(AutomaticPlacementTest, KeepsSmallSystemsOnTheCpuAndLargeOnesOnTheCurrentGpu) {
  const FakeGpus gpus({.count = 3, .current = 2});
  SparseCholesky<double> solver(On({}));
  ASSERT_OK(solver.Analyze(Grid(30, 30).view().pattern));
  EXPECT_THAT(DevicesOf(solver), ElementsAre(kHost));
  EXPECT_EQ(gpus.counts().calls, 0);
  ASSERT_OK(solver.Analyze(LargeMatrix().view().pattern));
  EXPECT_THAT(DevicesOf(solver), ElementsAre(2));
  EXPECT_EQ(gpus.counts().calls, gpus.counts().calls_on[2]);
}

TEST(AutomaticPlacementTest, AddsGpusUntilTheFactorFitsAndPassesOverFullOnes) {
  const int64_t room = OnOneGpu(LargeMatrix()).solve_bytes * 3 / 4;
  const FakeGpus gpus({.count = 5, .bytes_each = room, .current = 1});
  const internal::Array<char> taken(internal::GetDevice(0), room - 1000);
  SparseCholesky<double> solver(On({}));
  ExpectSolved(solver, LargeMatrix());
  EXPECT_THAT(DevicesOf(solver), ElementsAre(1, 2));
  EXPECT_EQ(gpus.counts().calls_on[3] + gpus.counts().calls_on[4], 0);
}

TEST(AutomaticPlacementTest, DoesNotFillAGpuToTheBrimAsAListMay) {
  const Triplets a = Grid(16, 16, 16);
  const int64_t values_bytes = int64_t{sizeof(double)} * a.values.size();
  const int64_t needed = OnOneGpu(a).peak_bytes;
  const FakeGpus gpus({.count = 2, .bytes = {needed + values_bytes, kPlenty}});
  const internal::Array<double> values({internal::GetDevice(0), nullptr, 1}, a.values);
  for (const std::vector<int>& devices : {std::vector{0}, {}}) {
    SparseCholesky<double> solver(On(devices, Factorizer::kMultifrontal));
    ASSERT_OK(solver.Factorize(SparseMatrixView<double>{a.view().pattern, values}));
    EXPECT_EQ(DevicesOf(solver).size(), devices.empty() ? 2 : 1);
  }
}

TEST(AutomaticPlacementTest, UsesTheCpuAndSaysSoIfNoGpusHaveRoom) {
  const Triplets a = Grid(16, 16, 16);
  const FakeGpus gpus({.count = 2});
  const internal::Queue queue(internal::GetDevice(1), nullptr, 1);
  const internal::Array<double> values(queue, a.values);
  SparseCholesky<double> solver(Limited({}, OnOneGpu(a).factor_bytes / 20));
  ASSERT_OK(solver.Factorize(SparseMatrixView<double>{a.view().pattern, values}));
  EXPECT_THAT(DevicesOf(solver), ElementsAre(kHost));
  EXPECT_THAT(solver.summary().warnings,
              ElementsAre(HasSubstr("the CPU is used, since the factor")));
  const std::vector<double> b = RandomVector(a.size, 1);
  EXPECT_LT(BackwardError(a, b, SolveOn(queue, solver, b)), kTolerance<double>);
}

}  // namespace
}  // namespace occator::test
