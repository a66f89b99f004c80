// How SparseCholesky takes right-hand sides, and what it says of its factor.

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::OwnedQueue;
using Dense = DenseView<double>;

class SolveTest : public SolverTest {
 protected:
  template <typename T>
  void ExpectEveryWidthSolved(const Triplets& a) const {
    for (const SparseCholeskyOptions& path : EveryPath()) {
      if (std::is_same_v<T, float> && path.factorizer == Factorizer::kSupernodal) continue;
      SparseCholesky<T> solver(path);
      ASSERT_OK(solver.Factorize(a.view()));
      for (const int columns : {1, 200, 3, 2, 7, 16, 1}) {
        EXPECT_LT(ErrorOf(solver, a, columns), kTolerance<T>) << columns << " columns";
      }
    }
  }
};

TEST_P(SolveTest, MatchesEigenOnRandomMatrices) {
  for (int seed = 0; seed < 24; ++seed) {
    const Triplets a = RandomMatrix(1 + seed * seed * 2, 2 + seed % 5, seed);
    SparseCholeskyOptions chosen = EveryPath()[seed % 3];
    chosen.ordering = seed % 2 == 0 ? Ordering::kMinimumDegree : Ordering::kNestedDissection;
    SparseCholesky<double> solver(chosen);
    ASSERT_OK(solver.Factorize(a.view()));
    const std::vector<double> b = RandomVector(a.size, seed);
    EXPECT_THAT(SolveOn(queue(), solver, b),
                ::testing::Pointwise(::testing::DoubleNear(1e-12), ReferenceSolution(a, b)));
    EXPECT_NEAR(solver.summary().log_determinant, ReferenceLogDeterminant(a), 1e-12 * a.size);
  }
}

TEST_P(SolveTest, TakesAnyNumberOfRightHandSides) {
  ExpectEveryWidthSolved<double>(Grid(9, 8, 7));
  ExpectEveryWidthSolved<float>(Grid(9, 8, 7));
}

// Large enough for each shape of tile to be the fastest on some level.
TEST_P(SolveTest, SolvesLargerSystems) {
  for (const Triplets& a : {Grid(230, 230), Grid(24, 24, 24), DenseMatrix(700)}) {
    SparseCholesky<double> in_double(options());
    SparseCholesky<float> in_float(options());
    ASSERT_OK(in_double.Factorize(a.view()));
    ASSERT_OK(in_float.Factorize(a.view()));
    for (const int columns : {1, 3, 9}) {
      EXPECT_LT(ErrorOf(in_double, a, columns), 1e-14);
      EXPECT_LT(ErrorOf(in_float, a, columns), 1e-5);
    }
  }
}

TEST_P(SolveTest, FactorizesFloatValuesInDoubleUnlessAsked) {
  const Triplets a = Grid(40, 40);
  const std::vector<float> values(a.values.begin(), a.values.end());
  const std::vector<double> b(a.size, 1);
  const std::vector<double> expected = ReferenceSolution(a, b);
  std::vector<double> errors;
  for (const bool in_float : {false, true}) {
    SparseCholeskyOptions chosen = options();
    chosen.factorize_in_float = in_float;
    SparseCholesky<float> solver(chosen);
    ASSERT_OK(solver.Factorize(SparseMatrixView<float>{a.view().pattern, values}));
    const std::vector<double> x = SolveOn(queue(), solver, b);
    EXPECT_LT(BackwardError(a, b, x), 1e-5);
    double error = 0;
    for (int i = 0; i < a.size; ++i) error += std::abs(x[i] / expected[i] - 1) / a.size;
    errors.push_back(error);
  }
  EXPECT_LT(errors[0], 3e-7);
  EXPECT_LT(errors[0], errors[1]);
}

TEST_P(SolveTest, TakesStridedViewsAndSolvesInPlace) {
  // The second needs refinement, which must keep b while it overwrites it.
  for (const Triplets& a : {Grid(12, 11), GaussianKernel(100, 0.02, 1e-12)}) {
    const int64_t n = a.size;
    const std::vector<double> b = Multiply(a, RandomVector(3 * n, 1));
    for (const SparseCholeskyOptions& path : EveryPath()) {
      SparseCholesky<double> solver(path);
      ASSERT_OK(solver.Factorize(a.view()));
      // Rows of 8: b in columns 0 to 2, and x, in reverse order, in columns 6 to 4.
      std::vector<double> rows(8 * n, 7);
      for (int64_t k = 0; k < 3 * n; ++k) rows[k % n * 8 + k / n] = b[k];
      Array<double> array(queue(), rows);
      const Dense left(array.data(), n, 3, 8, 1);
      ASSERT_OK(solver.Solve(left, Dense(array.data() + 6, n, 3, 8, -1)));
      ASSERT_OK(solver.Solve(left, left));
      rows = array.Download(queue());
      std::vector<double> x(3 * n);
      for (int64_t k = 0; k < 3 * n; ++k) {
        x[k] = rows[k % n * 8 + k / n];
        EXPECT_EQ(x[k], rows[k % n * 8 + 6 - k / n]);
        EXPECT_EQ(rows[k % n * 8 + 3], 7);
        EXPECT_EQ(rows[k % n * 8 + 7], 7);
      }
      EXPECT_LT(BackwardError(a, b, x), 1e-14);
    }
  }
}

TEST_P(SolveTest, TakesEitherArrayOnTheHost) {
  for (const Triplets& a : {Grid(12, 11), GaussianKernel(100, 0.02, 1e-12)}) {
    SparseCholesky<double> solver(options());
    ASSERT_OK(solver.Factorize(a.view()));
    const std::vector<double> b = Multiply(a, RandomVector(a.size, 1));
    Array<double> on_device(queue(), b);
    std::vector<double> x(a.size);
    ASSERT_OK(solver.Solve(on_device, x));
    EXPECT_LT(BackwardError(a, b, x), 1e-14);
    ASSERT_OK(solver.Solve(b, on_device));
    EXPECT_EQ(on_device.Download(queue()), x);
    std::vector<double> in_place = b;
    ASSERT_OK(solver.Solve(in_place, in_place));
    EXPECT_EQ(in_place, x);
  }
}

TEST_P(SolveTest, RefusesViewsThatDoNotFit) {
  SparseCholesky<double> solver(options());
  ASSERT_OK(solver.Factorize(Grid(4).view()));
  std::vector<double> data(16, 1);
  const auto refused = [&](DenseView<const double> b, Dense x, const char* text) {
    return FailedWith(solver.Solve(b, x), StatusCode::kInvalidInput, text);
  };
  const Dense b = Dense::ColumnMajor(data.data(), 4, 2);
  EXPECT_TRUE(refused(data, data, "b has 16 rows, and the matrix has 4"));
  EXPECT_TRUE(refused(b, Dense::ColumnMajor(&data[8], 4, 1), "x is 4 x 1"));
  EXPECT_TRUE(refused(b, Dense::ColumnMajor(nullptr, 4, 2), "x is null"));
  EXPECT_TRUE(refused(b, Dense::ColumnMajor(&data[4], 4, 2), "overlaps"));
  EXPECT_TRUE(refused(b, Dense::RowMajor(data.data(), 4, 2), "overlaps"));
  EXPECT_TRUE(refused(b, Dense(&data[8], 4, 2, 1, 2), "two of its entries"));
  EXPECT_OK(solver.Solve(Dense::ColumnMajor(nullptr, 4, 0), Dense::ColumnMajor(nullptr, 4, 0)));
  EXPECT_EQ(data, std::vector<double>(16, 1));
}

TEST_P(SolveTest, GivesTheSameBitsEveryTime) {
  const Triplets a = Grid(14, 13, 12);
  const std::vector<double> b = RandomVector(a.size, 1);
  for (const SparseCholeskyOptions& path : EveryPath()) {
    SparseCholesky<double> first(path);
    SparseCholesky<double> second(path);
    ASSERT_OK(first.Factorize(a.view()));
    const std::vector<double> x = SolveOn(queue(), first, b);
    for (int run = 0; run < 3; ++run) {
      ASSERT_OK(second.Factorize(a.view()));
      EXPECT_EQ(SolveOn(queue(), second, b), x);
    }
  }
}

TEST_P(SolveTest, RunsSolvesFromSeveralThreadsOneAfterAnother) {
  const Triplets a = Grid(30, 30);
  SparseCholesky<double> solver(options());
  ASSERT_OK(solver.Factorize(a.view()));
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      const OwnedQueue own(device(), 1);
      const std::vector<double> b = RandomVector(a.size, seed);
      const Array<double> from(own, b);
      Array<double> to(device(), a.size);
      for (int run = 0; run < 20; ++run) EXPECT_OK(solver.Solve(from, to, own.stream()));
      EXPECT_LT(BackwardError(a, b, to.Download(own)), 1e-14);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_P(SolveTest, SharesOneAnalysisBetweenIndependentFactors) {
  const Triplets a = Grid(9, 8, 7);
  Triplets shifted = a;
  for (size_t k = 0; k < a.values.size(); ++k)
    shifted.values[k] += a.rows[k] == a.columns[k] ? 3 : 0;
  for (const SparseCholeskyOptions& path : EveryPath()) {
    SparseCholesky<double> first(path);
    SparseCholesky<double> second;
    EXPECT_TRUE(FailedWith(second.AnalyzeLike(first), StatusCode::kInvalidInput, "no pattern"));
    ASSERT_OK(first.Factorize(a.view()));
    ASSERT_OK(second.AnalyzeLike(first));
    ASSERT_OK(second.Refactorize(shifted.values));
    EXPECT_EQ(second.summary().factorizer, first.summary().factorizer);
    EXPECT_LT(ErrorOf(first, a), 1e-14);
    first = {};
    EXPECT_LT(ErrorOf(second, shifted), 1e-14);
    ASSERT_OK(second.AnalyzeLike(second));
    ASSERT_OK(second.Factorize(a.view()));
    EXPECT_LT(ErrorOf(second, a), 1e-14);
  }
}

TEST_P(SolveTest, DescribesTheFactor) {
  SparseCholesky<double> solver(options());
  EXPECT_TRUE(solver.summary().shares.empty());
  ASSERT_OK(solver.Analyze(DenseMatrix(40).view().pattern));
  const SparseCholeskySummary summary = solver.summary();
  EXPECT_EQ(summary.num_rows, 40);
  EXPECT_EQ(summary.factor_nonzeros, 40 * 41 / 2);
  EXPECT_EQ(summary.num_levels, 1);
  EXPECT_GT(summary.analyze_seconds, 0);
  ASSERT_EQ(summary.shares.size(), 1);
  const SparseCholeskySummary::Share& share = summary.shares[0];
  EXPECT_EQ(share.device, device_id());
  // The CPU stores a triangle, and a GPU also one zero in each pair of columns.
  EXPECT_EQ(share.factor_bytes, (40 * 41 / 2 + (device_id() == kHost ? 0 : 20)) * 8);
  EXPECT_EQ(share.solve_flops, 4 * 40 * 41 / 2);
  EXPECT_EQ(share.factorization_flops, 40 * 41 * 81 / 6);
  EXPECT_LT(share.factor_bytes, share.solve_bytes);
  EXPECT_LT(share.solve_bytes, share.peak_bytes);
}

OCCATOR_ON_EVERY_BACKEND(SolveTest);

TEST(AsynchronousSolveTest, NeitherWaitsNorAllocatesAfterTheFirstOfItsShape) {
  for (const Triplets& a : {Grid(30, 30), GaussianKernel(100, 0.02, 1e-12)}) {
    FakeGpus machine({.count = 3});
    SparseCholeskyOptions options;
    options.devices = {2, 1};
    SparseCholesky<double> solver(options);
    const OwnedQueue queue(internal::GetDevice(1), 1);
    ASSERT_OK(solver.Factorize(a.view()));
    Array<double> vectors(queue, RandomVector(int64_t{8} * a.size, 1));
    const auto solve = [&](int first, int count) {
      const Dense view =
          Dense::ColumnMajor(vectors.data() + int64_t{first} * a.size, a.size, count);
      EXPECT_OK(solver.Solve(view, view, queue.stream()));
    };
    solve(0, 1);
    solve(0, 3);
    machine.ResetCounts();
    solve(5, 3);
    solve(4, 1);
    EXPECT_EQ(machine.counts().allocations, 0);
    EXPECT_EQ(machine.counts().host_synchronizations, 0);
    EXPECT_EQ(machine.counts().calls_on[0], 0);
    EXPECT_GT(machine.pending_work(), 0);
  }
}

TEST(RefactorizationTest, WaitsOnceAndAllocatesNothing) {
  FakeGpus machine;
  const Triplets a = Grid(30, 30);
  const OwnedQueue queue(internal::GetDevice(0), 1);
  const Array<double> values(queue, a.values);
  SparseCholesky<double> solver;
  ASSERT_OK(solver.Factorize(SparseMatrixView<double>{a.view().pattern, values}, queue.stream()));
  EXPECT_EQ(solver.summary().factorizer, Factorizer::kMultifrontal);
  machine.ResetCounts();
  ASSERT_OK(solver.Refactorize(values, queue.stream()));
  EXPECT_EQ(machine.counts().allocations, 0);
  EXPECT_EQ(machine.counts().host_synchronizations, 1);
}

}  // namespace
}  // namespace occator::test
