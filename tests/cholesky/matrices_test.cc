// What SparseCholesky makes of each kind of matrix.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/cholesky/solver_test.h"
#include "tests/support/data.h"

namespace occator::test {
namespace {

using internal::Array;
using ::testing::Contains;
using ::testing::HasSubstr;
using View = SparseMatrixView<double>;

class MatricesTest : public SolverTest {
 protected:
  // With the arrays on the device.
  template <typename T>
  Status Factorize(SparseCholesky<T>& solver, const Triplets& a) const {
    const Array<int> rows(queue(), a.rows);
    const Array<int> columns(queue(), a.columns);
    const Array<double> values(queue(), a.values);
    return solver.Factorize(View::Coo(a.size, a.size, rows, columns, values));
  }

  void ExpectRefused(const Triplets& a, StatusCode code, const std::string& text) const {
    for (const SparseCholeskyOptions& path : EveryPath()) {
      SparseCholesky<double> solver(path);
      EXPECT_TRUE(FailedWith(Factorize(solver, a), code, text));
      EXPECT_TRUE(FailedWith(solver.Factorize(a.view()), code, text));
    }
  }

  void ExpectAccurate(const Triplets& a) const {
    for (const SparseCholeskyOptions& path : EveryPath()) {
      SparseCholesky<double> solver(path);
      ASSERT_OK(Factorize(solver, a));
      EXPECT_FALSE(solver.summary().nearly_singular);
      for (const std::vector<double>& b :
           {Multiply(a, std::vector<double>(a.size, 1)), RandomVector(a.size, 2),
            Multiply(a, RandomVector(int64_t{5} * a.size, 3))}) {
        EXPECT_LT(BackwardError(a, b, SolveOn(queue(), solver, b)), 1e-14) << a.size << " rows";
      }
    }
  }
};

TEST_P(MatricesTest, NamesTheIndefiniteColumnInTheCallersNumbering) {
  // CHOLMOD would print a warning.
  ::testing::internal::CaptureStdout();
  ExpectRefused(TripletsOf({{1, 2}, {2, 1}}), StatusCode::kNotPositiveDefinite, "column");
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
  for (SparseCholeskyOptions path : EveryPath()) {
    for (const int last : {0, 1}) {
      path.permutation = {1 - last, last};
      SparseCholesky<double> solver(path);
      EXPECT_FALSE(Factorize(solver, TripletsOf({{1, 2}, {2, 1}})).ok());
      EXPECT_EQ(solver.summary().failed_column, last);
    }
  }
  Triplets a = Grid(20, 20);
  a.Add(137, 137, -5);
  ExpectRefused(a, StatusCode::kNotPositiveDefinite, "column 137,");
  SparseCholesky<float> solver(options());
  EXPECT_FALSE(solver.Factorize(a.view()).ok());
  EXPECT_EQ(solver.summary().failed_column, 137);
}

TEST_P(MatricesTest, RefusesAZeroOrMissingDiagonalEntry) {
  Triplets a = TripletsOf({{2, 0, 1}, {0, 0, 0}, {1, 0, 2}});
  ExpectRefused(a, StatusCode::kNotPositiveDefinite, "column 1");
  a.Add(1, 1, 0);
  ExpectRefused(a, StatusCode::kNotPositiveDefinite, "column 1");
}

TEST_P(MatricesTest, RefusesZenios) {
  OCCATOR_SKIP_WITHOUT_DATA();
  ExpectRefused(ReadTriplets("mtx/zenios.mtx.xz"), StatusCode::kNotPositiveDefinite, "column");
}

TEST_P(MatricesTest, NeverPlainlySucceedsOnASingularMatrix) {
  std::vector<Triplets> laplacians = {TripletsOf({{2, -2}, {-2, 2}})};
  for (const std::vector<double>& weights :
       {std::vector{1000.0, 0.1, 0.1, 0.3}, RandomVector(50, 1), RandomVector(3000, 2)}) {
    Triplets& ring = laplacians.emplace_back(Triplets{static_cast<int>(weights.size())});
    for (int i = 0; i < ring.size; ++i) {
      const int j = (i + 1) % ring.size;
      const double weight = std::abs(weights[i]);
      ring.Add(i, i, weight);
      ring.Add(j, j, weight);
      ring.Add(std::max(i, j), std::min(i, j), -weight);
    }
  }
  const auto check = [&](auto solver, const Triplets& a) {
    const Status status = Factorize(solver, a);
    if (status.code() == StatusCode::kNotPositiveDefinite) return;
    ASSERT_OK(status);
    EXPECT_TRUE(solver.summary().nearly_singular) << a.size;
    EXPECT_THAT(solver.summary().warnings, Contains(HasSubstr("nearly singular")));
  };
  SparseCholeskyOptions in_float = options();
  in_float.factorize_in_float = true;
  for (const Triplets& a : laplacians) {
    for (const SparseCholeskyOptions& path : EveryPath()) check(SparseCholesky<double>(path), a);
    check(SparseCholesky<float>(options()), a);
    check(SparseCholesky<float>(in_float), a);
  }
}

TEST_P(MatricesTest, NamesAValueThatIsNotFinite) {
  for (const double value : {NAN, INFINITY, -INFINITY}) {
    ExpectRefused({3, {0, 1, 2, 2}, {0, 1, 1, 2}, {1, 1, value, 1}}, StatusCode::kInvalidInput,
                  "(2, 1)");
  }
  SparseCholesky<float> solver(options());
  EXPECT_TRUE(FailedWith(Factorize(solver, TripletsOf({{1, 0}, {0, 1e39}})),
                         StatusCode::kInvalidInput, "(1, 1)"));
}

TEST_P(MatricesTest, RefusesAsymmetryButNotRounding) {
  ExpectRefused(TripletsOf({{9, 1}, {3, 9}}), StatusCode::kInvalidInput, "not symmetric");
  SparseCholesky<double> solver(options());
  EXPECT_OK(Factorize(solver, TripletsOf({{9, 0.1 + 0.2}, {0.3, 9}})));
}

TEST_P(MatricesTest, RefusesBadIndicesAndLengths) {
  ExpectRefused({2, {0, 2}, {0, 1}, {1, 1}}, StatusCode::kInvalidInput, "2");
  ExpectRefused({2, {0, 1}, {0, -1}, {1, 1}}, StatusCode::kInvalidInput, "-1");
  ExpectRefused({2, {0}, {0, 1}, {1, 1}}, StatusCode::kInvalidInput, "");
  ExpectRefused({2, {0, 1}, {0, 1}, {1}}, StatusCode::kInvalidInput, "1 values for 2 entries");
  SparseCholesky<double> solver(options());
  const Array<int> offsets(queue(), std::vector{0, 3, 2});
  const Array<int> columns(queue(), std::vector{0, 1});
  const Array<double> values(queue(), std::vector{1.0, 1.0});
  EXPECT_TRUE(FailedWith(solver.Factorize(View::Csr(2, 2, offsets, columns, values)),
                         StatusCode::kInvalidInput, "offset"));
  EXPECT_TRUE(FailedWith(solver.Factorize(View::Coo(2, 3, columns, columns, values)),
                         StatusCode::kInvalidInput, "square"));
}

TEST_P(MatricesTest, SolvesTheSameInEveryFormat) {
  const Triplets lower = RandomMatrix(60, 5, 1);
  const std::vector<double> b = RandomVector(lower.size, 2);
  const std::vector<double> expected = ReferenceSolution(lower, b);
  // Unsorted, with each entry in two halves, and an explicit zero.
  Triplets halves = {lower.size, {7}, {3}, {0}};
  for (size_t k = 0; k < 2 * lower.values.size(); ++k) {
    const size_t i = k % lower.values.size();
    halves.Add(lower.rows[i], lower.columns[i], lower.values[i] / 2);
  }
  Triplets both = halves;
  for (size_t k = 0; k < halves.values.size(); ++k) {
    const int row = halves.rows[k];
    if (row != halves.columns[k]) both.Add(halves.columns[k], row, halves.values[k]);
  }
  for (const Triplets& a :
       {halves, {lower.size, halves.columns, halves.rows, halves.values}, both}) {
    std::vector<int64_t> offsets = {0};
    std::vector<int64_t> indices;
    std::vector<double> values;
    for (int row = 0; row < a.size; ++row) {
      for (size_t k = 0; k < a.values.size(); ++k) {
        if (a.rows[k] != row) continue;
        indices.push_back(a.columns[k]);
        values.push_back(a.values[k]);
      }
      offsets.push_back(static_cast<int64_t>(values.size()));
    }
    const Array<int64_t> device_offsets(queue(), offsets);
    const Array<int64_t> device_indices(queue(), indices);
    const Array<double> device_values(queue(), values);
    for (const View& view :
         {a.view(), View::Csr(a.size, a.size, offsets, indices, values),
          View::Csc(a.size, a.size, device_offsets, device_indices, device_values)}) {
      SparseCholesky<double> solver(options());
      ASSERT_OK(solver.Factorize(view));
      EXPECT_THAT(SolveOn(queue(), solver, b),
                  ::testing::Pointwise(::testing::DoubleNear(1e-13), expected));
    }
  }
}

TEST_P(MatricesTest, KeepsAnExplicitZeroInThePattern) {
  Triplets a = Grid(9, 9);
  a.Add(80, 0, 0);
  for (const SparseCholeskyOptions& path : EveryPath()) {
    SparseCholesky<double> solver(path);
    a.values.back() = 0;
    ASSERT_OK(Factorize(solver, a));
    a.values.back() = -1;
    ASSERT_OK(solver.Refactorize(a.values));
    EXPECT_LT(ErrorOf(solver, a), 1e-14);
  }
}

TEST_P(MatricesTest, SolvesDegenerateShapes) {
  for (const Triplets& a :
       {Triplets(), Grid(1), Arrow(100, 0), Grid(700), DenseMatrix(150), Arrow(3000),
        Arrow(900, 70),
        BlockDiagonal({Grid(9, 9), Grid(1), DenseMatrix(40), Grid(30), Arrow(50)})}) {
    ExpectAccurate(a);
  }
}

TEST_P(MatricesTest, KeepsLongChainsArrowsAndForestsSmall) {
  constexpr int kSize = 100'000;
  SparseCholeskyOptions natural = options();
  natural.permutation.resize(kSize);
  std::iota(natural.permutation.begin(), natural.permutation.end(), 0);
  for (const auto& [a, chosen] :
       {std::pair(Grid(kSize), natural), std::pair(Arrow(kSize), options()),
        std::pair(Arrow(kSize, 0), options()),
        std::pair(BlockDiagonal(std::vector(kSize / 10, Grid(10))), options())}) {
    SparseCholesky<double> solver(chosen);
    ASSERT_OK(solver.Factorize(a.view()));
    EXPECT_LT(ErrorOf(solver, a), 1e-14);
    EXPECT_LT(solver.summary().num_levels, 200);
    EXPECT_LT(solver.summary().shares[0].solve_bytes, 1000 * kSize);
  }
}

TEST_P(MatricesTest, AnalyzesADifferentPatternOfTheSameSizeAgain) {
  const Triplets first = {3, {0, 1, 2, 1}, {0, 1, 2, 0}, {4, 5, 6, 2}};
  const Triplets second = {3, {0, 1, 2, 2}, {0, 1, 2, 0}, {4, 5, 6, 2}};
  SparseCholesky<double> solver(options());
  for (const Triplets& a : {first, second, first}) {
    ASSERT_OK(Factorize(solver, a));
    EXPECT_LT(ErrorOf(solver, a), 1e-14);
  }
  // The same arrays, changed in place.
  Triplets changed = first;
  ASSERT_OK(solver.Factorize(changed.view()));
  changed.rows.back() = 2;
  ASSERT_OK(solver.Factorize(changed.view()));
  EXPECT_LT(ErrorOf(solver, second), 1e-14);
  EXPECT_TRUE(FailedWith(solver.Refactorize(std::vector<double>(5, 1)), StatusCode::kInvalidInput));
}

TEST_P(MatricesTest, RecoversFromAFailedFactorization) {
  const Triplets good = Grid(15, 15);
  std::vector<double> x(good.size, 1);
  for (const SparseCholeskyOptions& path : EveryPath()) {
    SparseCholesky<double> solver(path);
    EXPECT_TRUE(FailedWith(solver.Refactorize(good.values), StatusCode::kInvalidInput, "analyzed"));
    ASSERT_OK(solver.Analyze(good.view().pattern));
    for (const double bad_value : {-1.0, static_cast<double>(NAN)}) {
      std::vector<double> bad = good.values;
      bad.back() = bad_value;
      EXPECT_FALSE(solver.Refactorize(bad).ok());
      EXPECT_TRUE(FailedWith(solver.Solve(x, x), StatusCode::kInvalidInput, "no factor"));
      ASSERT_OK(solver.Refactorize(good.values));
      EXPECT_LT(ErrorOf(solver, good), 1e-14);
    }
  }
}

TEST_P(MatricesTest, StaysAccurateOnIllConditionedKernels) {
  ExpectAccurate(GaussianKernel(300, 0.02, 1e-12));
  for (const double shift : {1e-2, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10}) {
    ExpectAccurate(GaussianKernel(120, 0.1, shift));
  }
  ExpectAccurate(BlockDiagonal({Grid(40, 40), GaussianKernel(60, 0.05, 1e-11)}));
}

TEST_P(MatricesTest, StaysAccurateOnIllConditionedData) {
  OCCATOR_SKIP_WITHOUT_DATA();
  for (const char* name : {"mtx/nos7.mtx.xz", "mtx/ex15.mtx.xz", "mtx/1138_bus.mtx.xz"}) {
    ExpectAccurate(ReadTriplets(name));
  }
}

TEST_P(MatricesTest, RefinesOnlyWhileTheValuesNeedIt) {
  SparseCholesky<double> solver(On({device_id()}, Factorizer::kMultifrontal));
  ASSERT_OK(solver.Factorize(GaussianKernel(200, 0.02, 1e-12).view()));
  EXPECT_GT(solver.summary().refinement_steps, 0);
  ASSERT_OK(solver.Factorize(GaussianKernel(200, 0.02, 1).view()));
  EXPECT_EQ(solver.summary().refinement_steps, 0);
}

TEST_P(MatricesTest, RefusesAFactorOfMoreEntriesThanMemoryWithTheBytesNeeded) {
  // With its dense row first, an arrow fills in: 10¹¹ entries.
  const Triplets a = Arrow(500'000);
  SparseCholeskyOptions natural = options();
  natural.permutation.resize(a.size);
  std::iota(natural.permutation.begin(), natural.permutation.end(), 0);
  SparseCholesky<double> solver(natural);
  // The CPU stores a triangle, and a GPU panels whose diagonal blocks are square.
  EXPECT_TRUE(FailedWith(solver.Factorize(a.view()), StatusCode::kOutOfMemory,
                         device_id() == kHost ? "931.3 GiB" : "945.9 GiB"));
}

OCCATOR_ON_EVERY_BACKEND(MatricesTest);

}  // namespace
}  // namespace occator::test
