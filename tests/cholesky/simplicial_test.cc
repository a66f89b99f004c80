#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "internal/cholesky/placement/placement.h"
#include "tests/cholesky/hard_matrices.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

const internal::Queue& HostQueueOfTests() {
  static const internal::Queue queue(internal::GetDevice(kHost), nullptr, 1);
  return queue;
}

TEST(SimplicialTest, MatchesEigen) {
  for (int seed = 0; seed < 16; ++seed) {
    // The last ones have rows so long that their sums are compensated.
    const Triplets a =
        seed < 12 ? RandomMatrix(1 + seed * seed * 2, 2 + seed % 5, seed) : Arrow(3000, seed - 11);
    SparseCholeskyOptions options = On({kHost}, Factorizer::kSimplicial);
    options.num_threads = 1 + seed % 2;
    SparseCholesky<double> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    const std::vector<double> b = RandomVector(a.size, seed);
    EXPECT_THAT(SolveOn(HostQueueOfTests(), solver, b),
                ::testing::Pointwise(::testing::DoubleNear(1e-12), ReferenceSolution(a, b)));
    EXPECT_NEAR(solver.summary().log_determinant, ReferenceLogDeterminant(a), 1e-12 * a.size);

    const std::vector<double> many = RandomVector(int64_t{a.size} * (2 + seed), seed);
    std::vector<double> x = many;
    const auto view = DenseView<double>::ColumnMajor(x.data(), a.size, 2 + seed);
    ASSERT_OK(solver.Solve(view, view));
    EXPECT_LT(BackwardError(a, many, x), 1e-14);
  }
}

TEST(SimplicialTest, SharesSeparateSystemsAmongThreads) {
  Triplets a = BlockDiagonal(std::vector<Triplets>(200, Grid(9, 8)));
  const std::vector<double> b = RandomVector(a.size, 1);
  SparseCholeskyOptions options = On({kHost}, Factorizer::kSimplicial);
  SparseCholesky<double> alone(options);
  options.num_threads = 3;
  SparseCholesky<double> shared(options);
  ASSERT_OK(alone.Factorize(a.view()));
  ASSERT_OK(shared.Factorize(a.view()));
  const std::vector<double> x = SolveOn(HostQueueOfTests(), shared, b);
  EXPECT_LT(BackwardError(a, b, x), 1e-14);
  EXPECT_TRUE(x == SolveOn(HostQueueOfTests(), alone, b));
  EXPECT_NEAR(shared.summary().log_determinant, 200 * ReferenceLogDeterminant(Grid(9, 8)), 1e-8);
  a.Add(7000, 7000, -5);
  EXPECT_TRUE(
      FailedWith(shared.Factorize(a.view()), StatusCode::kNotPositiveDefinite, "column 7000,"));
}

TEST(SimplicialTest, SharesTheSolvesOfOneTreeWithTheSameBits) {
  // A binary tree in which each node is also joined to its grandparent.
  Triplets a = {30'000};
  for (int i = 0; i < a.size; ++i) {
    a.Add(i, i, 9 + i % 3);
    if (i > 0) a.Add(i, (i - 1) / 2, -1);
    if (i > 2) a.Add(i, (i - 3) / 4, 0.5);
  }
  const std::vector<double> b = RandomVector(a.size, 1);
  std::vector<double> first;
  for (const int num_threads : {1, 3}) {
    SparseCholeskyOptions options = On({kHost}, Factorizer::kSimplicial);
    options.num_threads = num_threads;
    const internal::SymmetricInput input(a.view().pattern, nullptr, 1);
    EXPECT_EQ(internal::PlaceFactor<double>(input, options, kHost)->simplicial->cut.has_value(),
              num_threads > 1);
    SparseCholesky<double> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    std::vector<double> x = b;
    ASSERT_OK(solver.Solve(x, x));
    EXPECT_LT(BackwardError(a, b, x), 1e-14);
    ASSERT_OK(solver.SolveL(x, x));
    ASSERT_OK(solver.SolveLt(x, x));
    if (first.empty()) first = x;
    EXPECT_TRUE(x == first);
  }
}

TEST(SimplicialTest, NamesABadPivotAndRecovers) {
  Triplets a = Grid(20, 20);
  a.Add(137, 137, -5);
  SparseCholesky<double> solver(On({kHost}, Factorizer::kSimplicial));
  EXPECT_TRUE(
      FailedWith(solver.Factorize(a.view()), StatusCode::kNotPositiveDefinite, "column 137,"));
  a.values.back() = 0;
  ASSERT_OK(solver.Refactorize(a.values));
  const std::vector<double> b = RandomVector(a.size, 1);
  EXPECT_LT(BackwardError(a, b, SolveOn(HostQueueOfTests(), solver, b)), 1e-14);
}

TEST(SimplicialTest, IsAccurateWithoutRefinementOnHardMatrices) {
  std::vector<Triplets> matrices = {
      HubLaplacian(100'000, 1, /*has_rim=*/true, 1, [] { return 0.1; })};
  for (int seed = 0; seed < 32; ++seed) matrices.push_back(RandomHardMatrix(seed).a);
  for (const Triplets& a : matrices) {
    SparseCholesky<double> solver(On({kHost}, Factorizer::kSimplicial));
    ASSERT_OK(solver.Factorize(a.view()));
    EXPECT_EQ(solver.summary().refinement_steps, 0);
    const std::vector<double> ones(a.size, 1);
    for (const std::vector<double>& b :
         {ones, Multiply(a, ones), Multiply(a, RandomVector(a.size, 1))}) {
      EXPECT_LT(BackwardError(a, b, SolveOn(HostQueueOfTests(), solver, b)), 1e-14) << a.size;
    }
  }
}

TEST(SimplicialTest, IsChosenForVerySparseFactorsOnly) {
  const auto chosen = [](const Triplets& a, int num_threads) {
    SparseCholeskyOptions options = On({kHost});
    options.num_threads = num_threads;
    SparseCholesky<double> solver(options);
    EXPECT_OK(solver.Analyze(a.view().pattern));
    return solver.summary().factorizer;
  };
  for (const Triplets& a : {Grid(20'000), Arrow(20'000, 0), Arrow(20'000)}) {
    EXPECT_EQ(chosen(a, 1), Factorizer::kSimplicial);
    EXPECT_EQ(chosen(a, 16), Factorizer::kSimplicial);
  }
  EXPECT_EQ(chosen(Grid(12, 12, 12), 1), Factorizer::kSupernodal);
}

TEST(SimplicialTest, RefusesGpusAndFloat) {
  const FakeGpus gpus;
  const Triplets a = Grid(5);
  EXPECT_TRUE(
      FailedWith(SparseCholesky<double>(On({0}, Factorizer::kSimplicial)).Factorize(a.view()),
                 StatusCode::kInvalidInput, "kSimplicial"));
  EXPECT_TRUE(
      FailedWith(SparseCholesky<float>(On({kHost}, Factorizer::kSimplicial)).Factorize(a.view()),
                 StatusCode::kInvalidInput, "kSimplicial"));
}

}  // namespace

}  // namespace occator::test
