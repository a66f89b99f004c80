// Solves with a factor that is larger than the GPU's cache, which take the dataflow kernel.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

class DataflowTest : public SolverTest {
 protected:
  static constexpr int kApart = 150;

  // A mesh, a hub, and at the end kApart rows that touch no others. The cube has so few rows that
  // the sweep writes x itself, and the square so many that it does not.
  Triplets LargeMatrix(bool is_cube = true) const {
    const bool is_real = GetParam() == Backend::kCuda;
    const int side = is_cube ? (is_real ? 44 : 8) : (is_real ? 1200 : 42);
    return BlockDiagonal({Grid(side, side, is_cube ? side : 1), Arrow(100), DenseMatrix(kApart)});
  }

  template <typename T>
  void FactorizeLarge(const Triplets& a, SparseCholesky<T>& solver) const {
    ASSERT_OK(solver.Factorize(a.view()));
    ASSERT_GT(solver.summary().factor_nonzeros * sizeof(T), device().properties().cache_bytes);
  }

  template <typename T>
  void ExpectRightWhereverTheVectorsAre(const Triplets& a) const {
    SparseCholesky<T> solver(options());
    FactorizeLarge(a, solver);
    const std::vector<double> random = RandomVector(a.size, 1);
    const std::vector<T> b(random.begin(), random.end());
    std::vector<T> expected(a.size);
    ASSERT_OK(solver.Solve(b, expected));
    EXPECT_LT(BackwardError(a, random, {expected.begin(), expected.end()}), kTolerance<T>);

    // In place, in every other entry.
    std::vector<T> spread(2 * a.size, 7);
    for (int i = 0; i < a.size; ++i) spread[2 * i] = b[i];
    internal::Array<T> both(queue(), spread);
    const DenseView<T> view = {both.data(), a.size, 1, 2, 1};
    ASSERT_OK(solver.Solve(view, view, queue().stream()));
    for (int i = 0; i < a.size; ++i) spread[2 * i] = expected[i];
    EXPECT_EQ(both.Download(queue()), spread);

    internal::Array<T> there(queue(), b);
    const Span<T> on_device = {there.data(), there.size()};
    std::vector<T> x(a.size);
    ASSERT_OK(solver.Solve(on_device, x, queue().stream()));
    EXPECT_EQ(x, expected);
    ASSERT_OK(solver.Solve(b, on_device, queue().stream()));
    EXPECT_EQ(there.Download(queue()), expected);
  }

  // The kernel marks the rows that it still waits for with a NaN of all ones.
  template <typename T>
  void ExpectAnEndOnANanOfAnyBits() const {
    const Triplets a = LargeMatrix();
    SparseCholesky<T> solver(options());
    FactorizeLarge(a, solver);
    const std::vector<T> clean(a.size, 1);
    std::vector<T> b = clean;
    std::memset(b.data(), 0xff, (a.size - kApart) * sizeof(T));
    std::vector<T> expected(a.size);
    std::vector<T> x(a.size);
    const auto count_nans = [&] {
      return std::count_if(x.begin(), x.end(), [](T entry) { return std::isnan(entry); });
    };
    ASSERT_OK(solver.Solve(clean, expected));
    ASSERT_OK(solver.Solve(b, x));
    EXPECT_EQ(count_nans(), a.size - kApart);
    EXPECT_TRUE(std::equal(x.end() - kApart, x.end(), expected.end() - kApart));
    std::memset(b.data(), 0xff, a.size * sizeof(T));
    ASSERT_OK(solver.SolveL(b, x));
    EXPECT_EQ(count_nans(), a.size);
    ASSERT_OK(solver.SolveLt(b, x));
    EXPECT_EQ(count_nans(), a.size);
    ASSERT_OK(solver.Solve(clean, x));
    EXPECT_EQ(x, expected);
  }
};

TEST_P(DataflowTest, IsRightWhereverTheVectorsAre) {
  for (const bool is_cube : {true, false}) {
    const Triplets a = LargeMatrix(is_cube);
    ExpectRightWhereverTheVectorsAre<double>(a);
    ExpectRightWhereverTheVectorsAre<float>(a);
  }
}

TEST_P(DataflowTest, EndsOnANanOfAnyBits) {
  ExpectAnEndOnANanOfAnyBits<double>();
  ExpectAnEndOnANanOfAnyBits<float>();
}

TEST_P(DataflowTest, HalfSolvesMakeAWholeOne) {
  const Triplets a = LargeMatrix();
  SparseCholesky<double> solver(options());
  FactorizeLarge(a, solver);
  std::vector<int> order(a.size);
  ASSERT_OK(solver.Permutation(order));
  const std::vector<double> b = RandomVector(a.size, 1);
  std::vector<double> permuted(a.size);
  for (int k = 0; k < a.size; ++k) permuted[k] = b[order[k]];
  internal::Array<double> there(queue(), permuted);
  const Span<double> in_place = {there.data(), there.size()};
  ASSERT_OK(solver.SolveL(in_place, in_place, queue().stream()));
  ASSERT_OK(solver.SolveLt(in_place, in_place, queue().stream()));
  permuted = there.Download(queue());
  std::vector<double> x(a.size);
  for (int k = 0; k < a.size; ++k) x[order[k]] = permuted[k];
  EXPECT_LT(BackwardError(a, b, x), kTolerance<double>);
}

OCCATOR_ON_EVERY_BACKEND(DataflowTest);

}  // namespace
}  // namespace occator::test
