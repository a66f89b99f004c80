#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/placement/factor.h"
#include "internal/cholesky/supernodal/progress.h"
#include "internal/cholesky/supernodal/sharing_account.h"
#include "internal/sparse/input/value_gatherer.h"
#include "tests/cholesky/hard_matrices.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

SparseCholeskyOptions Supernodal(int num_threads) {
  SparseCholeskyOptions options = On({kHost}, Factorizer::kSupernodal);
  options.num_threads = num_threads;
  return options;
}

// In place, for all the columns of b.
std::vector<double> SolveInPlace(SparseCholesky<double>& solver, std::vector<double> b) {
  const int64_t rows = solver.summary().num_rows;
  const auto view = DenseView<double>::ColumnMajor(b.data(), rows, internal::SizeOf(b) / rows);
  EXPECT_OK(solver.Solve(view, view));
  return b;
}

// The dense ones end at and around the edges of blocks, panels and chunks.
TEST(SupernodalTest, MatchesEigen) {
  std::vector<Triplets> matrices = {Arrow(3000, 2), Arrow(50, 0), Grid(9, 10, 11),
                                    BlockDiagonal({DenseMatrix(100), Grid(7, 9), Grid(1)})};
  for (const int size : {1, 7, 8, 9, 96, 97, 192, 193, 288, 289})
    matrices.push_back(DenseMatrix(size));
  for (int seed = 0; seed < 12; ++seed)
    matrices.push_back(RandomMatrix(2 + seed * seed * 5, 2 + seed % 7, seed));
  int columns = 1;
  for (const Triplets& a : matrices) {
    SCOPED_TRACE(a.size);
    SparseCholesky<double> solver(Supernodal(2));
    ASSERT_OK(solver.Factorize(a.view()));
    const std::vector<double> b = RandomVector(a.size, 1);
    EXPECT_THAT(SolveInPlace(solver, b),
                ::testing::Pointwise(::testing::DoubleNear(1e-11), ReferenceSolution(a, b)));
    EXPECT_NEAR(solver.summary().log_determinant, ReferenceLogDeterminant(a), 1e-12 * a.size);
    const std::vector<double> many = RandomVector(int64_t{a.size} * (1 + columns++ % 19), 2);
    EXPECT_LT(BackwardError(a, many, SolveInPlace(solver, many)), 1e-14);
  }
}

TEST(SupernodalTest, GivesTheSameBitsOnAnyNumberOfThreads) {
  for (const Triplets& a : {Grid(17, 16, 15), RandomMatrix(1500, 5, 1)}) {
    std::vector<double> first;
    for (const int num_threads : {1, 2, 7}) {
      SparseCholesky<double> solver(Supernodal(num_threads));
      ASSERT_OK(solver.Factorize(a.view()));
      std::vector<double> results = SolveInPlace(solver, RandomVector(a.size, 1));
      for (const double entry : SolveInPlace(solver, RandomVector(int64_t{5} * a.size, 1)))
        results.push_back(entry);
      results.push_back(solver.summary().log_determinant);
      if (first.empty()) first = results;
      EXPECT_TRUE(results == first) << num_threads;
    }
  }
}

// Inside another loop it has only that one's threads.
TEST(SupernodalTest, NeedsNoneOfTheThreadsThatItPlannedFor) {
  for (const Triplets& a : {Grid(17, 16, 15), DenseMatrix(600),
                            BlockDiagonal({DenseMatrix(400), Grid(40, 40), DenseMatrix(300)})}) {
    SparseCholesky<double> solver(Supernodal(7));
    ASSERT_OK(solver.Factorize(a.view()));
    const std::vector<double> b = RandomVector(a.size, 1);
    const std::vector<double> x = SolveInPlace(solver, b);
    EXPECT_LT(BackwardError(a, b, x), 1e-14);
    internal::ParallelFor(2, 2, 1, [&](int64_t index) {
      if (index > 0) return;
      EXPECT_OK(solver.Refactorize(a.values));
      EXPECT_TRUE(SolveInPlace(solver, b) == x);
    });
  }
}

TEST(SupernodalTest, TheCallerAloneTakesTasksInAnOrderThatNeverWaits) {
  const Triplets a = Grid(17, 16, 15);
  const internal::SymmetricInput input(a.view().pattern, nullptr, 1);
  const auto placement = internal::PlaceFactor<double>(input, Supernodal(7), kHost);
  const internal::SupernodalPlan& plan = *placement->supernodal;
  ASSERT_GT(plan.schedule.num_threads, 1);
  internal::supernodal::Progress progress(plan.schedule);
  for (const bool upwards : {true, false}) {
    int num_turns = 0;
    progress.SweepAlone(upwards, /*downwards=*/true, [&](internal::supernodal::Turn& turn) {
      ++num_turns;
      turn.ForEachChunk(plan.panels, [&](int index, int /*chunk*/) {
        for (const auto& update : plan.updates_of(index)) {
          if (turn.is_upwards()) turn.Await(plan.panels[update.panel], update.begin, update.end);
        }
        const int parent = plan.panels[index].parent;
        if (!turn.is_upwards() && parent >= 0) turn.Await(plan.panels[parent], 0, 1);
      });
    });
    EXPECT_EQ(num_turns, (upwards ? 2 : 1) * plan.schedule.size());
  }
}

// A solve takes 1 ms alone.
TEST(SharingAccountTest, GivesUpThreadsOnlyWhileTheyLoseTime) {
  internal::supernodal::SharingAccount account;
  const auto mean_seconds = [&](double shared) {
    constexpr int kSolves = 10'000;
    double total = 0;
    for (int k = 0; k < kSolves; ++k) {
      const double seconds = account.should_share() ? shared : 1e-3;
      account.Record(/*entries=*/1e6, seconds);
      total += seconds;
    }
    return total / kSolves;
  };
  account.Record(/*entries=*/1e6, /*seconds=*/0.01);
  EXPECT_NEAR(mean_seconds(2e-4), 2e-4, 1e-9);
  EXPECT_LT(mean_seconds(0.02), 1.1e-3);
  EXPECT_LT(mean_seconds(2e-4), 2.4e-4);
  EXPECT_NEAR(mean_seconds(8e-4), 8e-4, 1e-9);
}

TEST(SupernodalTest, SharesAWideBandAmongThreads) {
  const Triplets a = DenseMatrix(1000);
  Triplets band = {a.size};
  for (size_t k = 0; k < a.values.size(); ++k) {
    if (a.rows[k] / 48 - a.columns[k] / 48 < 7) band.Add(a.rows[k], a.columns[k], a.values[k]);
  }
  const internal::SymmetricInput input(band.view().pattern, nullptr, 1);
  SparseCholeskyOptions options = Supernodal(8);
  options.ordering = Ordering::kMinimumDegree;
  const auto placement = internal::PlaceFactor<double>(input, options, kHost);
  EXPECT_GE(placement->supernodal->schedule.num_threads, 4);
}

// |L⁻¹ S v|² = bᵀ A⁻¹ b for b = S v.
TEST(TriangularFactorTest, SolvesForAProbeAsItFactorizes) {
  const Triplets a = BlockDiagonal({Grid(12, 11, 10), RandomMatrix(500, 5, 1)});
  const internal::SymmetricInput input(a.view().pattern, nullptr, 1);
  const std::vector<double> v = RandomVector(a.size, 1);
  std::vector<double> b(a.size, 0);
  for (size_t k = 0; k < a.values.size(); ++k)
    b[a.rows[k]] += a.rows[k] == a.columns[k] ? a.values[k] : 0;
  for (int i = 0; i < a.size; ++i) b[i] = std::sqrt(b[i]) * static_cast<float>(v[i]);
  const double expected =
      std::inner_product(b.begin(), b.end(), ReferenceSolution(a, b).begin(), 0.0);
  for (const Factorizer factorizer : {Factorizer::kSupernodal, Factorizer::kSimplicial}) {
    SparseCholeskyOptions options = Supernodal(3);
    options.factorizer = factorizer;
    const auto placement = internal::PlaceFactor<double>(input, options, kHost);
    internal::Factor<double> factor(input.pattern(), *placement, 3);
    internal::ValueGatherer(input).Gather<double>(factor.values_queue(), a.values, false,
                                                  factor.values().data());
    std::vector<float> probe;
    for (const int row : placement->layout.tree.order) probe.push_back(static_cast<float>(v[row]));
    factor.triangular()->SetProbe(probe.data());
    for (int repeat = 0; repeat < 2; ++repeat) {
      factor.Start({});
      EXPECT_NEAR(factor.triangular()->probe_norm(), expected, 1e-12 * expected);
    }
  }
}

TEST(SupernodalTest, NamesTheFirstBadPivotAndRecovers) {
  Triplets a = Grid(400, 12);
  SparseCholeskyOptions options = Supernodal(3);
  options.permutation.resize(a.size);
  std::iota(options.permutation.rbegin(), options.permutation.rend(), 0);
  a.Add(137, 137, -5);
  a.Add(4000, 4000, -5);
  SparseCholesky<double> solver(options);
  EXPECT_TRUE(
      FailedWith(solver.Factorize(a.view()), StatusCode::kNotPositiveDefinite, "column 4000,"));
  a.values.back() = 0;
  EXPECT_TRUE(
      FailedWith(solver.Refactorize(a.values), StatusCode::kNotPositiveDefinite, "column 137,"));
  a.values.end()[-2] = 0;
  ASSERT_OK(solver.Refactorize(a.values));
  const std::vector<double> b = RandomVector(a.size, 1);
  EXPECT_LT(BackwardError(a, b, SolveInPlace(solver, b)), 1e-14);
}

TEST(SupernodalTest, IsAccurateWithoutRefinementOnHardMatrices) {
  const EdgeWeight tenth = [] { return 0.1; };
  std::vector<Triplets> matrices = {HubLaplacian(50'000, 1, /*has_rim=*/true, 1, tenth),
                                    HubLaplacian(50'000, 3, /*has_rim=*/false, 1, tenth)};
  for (int seed = 100; seed < 124; ++seed) matrices.push_back(RandomHardMatrix(seed).a);
  for (const Triplets& a : matrices) {
    SparseCholesky<double> solver(Supernodal(1));
    ASSERT_OK(solver.Factorize(a.view()));
    EXPECT_EQ(solver.summary().refinement_steps, 0);
    const std::vector<double> ones(a.size, 1);
    for (const std::vector<double>& b :
         {ones, Multiply(a, ones), Multiply(a, RandomVector(a.size, 1))}) {
      EXPECT_LT(BackwardError(a, b, SolveInPlace(solver, b)), 1e-14) << a.size;
    }
  }
}

TEST(SupernodalTest, RefusesGpusAndFloat) {
  const FakeGpus gpus;
  const Triplets a = Grid(5);
  SparseCholeskyOptions in_float = Supernodal(1);
  in_float.factorize_in_float = true;
  for (const Status& status :
       {SparseCholesky<double>(On({0}, Factorizer::kSupernodal)).Factorize(a.view()),
        SparseCholesky<float>(Supernodal(1)).Factorize(a.view()),
        SparseCholesky<double>(in_float).Factorize(a.view())}) {
    EXPECT_TRUE(FailedWith(status, StatusCode::kInvalidInput, "kSupernodal"));
  }
}

}  // namespace
}  // namespace occator::test
