// The permutation, L, and solves with L or its transpose alone.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "tests/cholesky/dense_reference.h"
#include "tests/cholesky/hard_matrices.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using Wide = std::vector<long double>;

template <typename T>
constexpr double kHalfTolerance = 10 * kTolerance<T>;

long double LargestOf(const Wide& values) {
  long double largest = 0;
  for (const long double value : values) {
    if (std::isnan(value)) return value;
    largest = std::max(largest, std::abs(value));
  }
  return largest;
}

// L x or Lᵀ x. With `is_absolute`, for |L|.
template <typename T>
Wide TimesL(const CscMatrix<T>& l, bool is_transposed, const Wide& x, bool is_absolute = false) {
  Wide y(l.num_rows, 0);
  for (int j = 0; j < l.num_rows; ++j) {
    for (int64_t p = l.column_offsets[j]; p < l.column_offsets[j + 1]; ++p) {
      const T entry = is_absolute ? std::abs(l.values[p]) : l.values[p];
      y[is_transposed ? j : l.rows[p]] += entry * x[is_transposed ? l.rows[p] : j];
    }
  }
  return y;
}

// max |P A Pᵀ − L Lᵀ| / max |A|.
template <typename T>
double FactorError(const Triplets& a, const std::vector<int>& order, const CscMatrix<T>& l) {
  std::vector<int64_t> position(a.size);
  for (int k = 0; k < a.size; ++k) position[order[k]] = k;
  Wide difference(int64_t{a.size} * a.size, 0);
  for (size_t k = 0; k < a.values.size(); ++k) {
    const auto [j, i] = std::minmax(position[a.rows[k]], position[a.columns[k]]);
    difference[j * a.size + i] += a.values[k];
  }
  const long double scale = LargestOf(difference);
  for (int k = 0; k < a.size; ++k) {
    for (int64_t p = l.column_offsets[k]; p < l.column_offsets[k + 1]; ++p) {
      for (int64_t q = p; q < l.column_offsets[k + 1]; ++q) {
        difference[int64_t{l.rows[p]} * a.size + l.rows[q]] -=
            static_cast<long double>(l.values[p]) * l.values[q];
      }
    }
  }
  return static_cast<double>(LargestOf(difference) / scale);
}

// The largest backward error, with b on one device and x on another. The columns of b are random, L
// times a random vector, and L times ones.
template <typename T>
double HalfSolveError(SparseCholesky<T>& solver, const CscMatrix<T>& l, bool is_transposed,
                      int b_device, int x_device, int num_columns = 3) {
  const int64_t n = l.num_rows;
  std::vector<T> b;
  for (int c = 0; c < num_columns; ++c) {
    const std::vector<double> random = RandomVector(n, c + 1);
    Wide column = c % 3 == 2 ? Wide(n, 1) : Wide(random.begin(), random.end());
    if (c % 3 > 0) column = TimesL(l, is_transposed, column);
    b.insert(b.end(), column.begin(), column.end());
  }
  const internal::Queue b_queue(internal::GetDevice(b_device), nullptr, 1);
  const internal::Queue x_queue(internal::GetDevice(x_device), nullptr, 1);
  const internal::Array<T> from(b_queue, b);
  internal::Array<T> to(x_queue.device(), from.size());
  const auto b_view = DenseView<const T>::ColumnMajor(from.data(), n, num_columns);
  const auto x_view = DenseView<T>::ColumnMajor(to.data(), n, num_columns);
  EXPECT_OK(is_transposed ? solver.SolveLt(b_view, x_view) : solver.SolveL(b_view, x_view));
  b_queue.Synchronize();
  const std::vector<T> x = to.Download(x_queue);

  const long double norm = LargestOf(TimesL(l, is_transposed, Wide(n, 1), /*is_absolute=*/true));
  Wide errors;
  for (int c = 0; c < num_columns; ++c) {
    const Wide given(&b[c * n], &b[c * n] + n);
    const Wide solved(&x[c * n], &x[c * n] + n);
    Wide residual = TimesL(l, is_transposed, solved);
    for (int64_t i = 0; i < n; ++i) residual[i] -= given[i];
    errors.push_back(LargestOf(residual) / (norm * LargestOf(solved) + LargestOf(given)));
  }
  return static_cast<double>(LargestOf(errors));
}

class FactorExportTest : public SolverTest {
 protected:
  template <typename T>
  void ExpectWithinBounds(const Triplets& a) const {
    for (const auto& [name, options] : EveryFactor(device_id(), sizeof(T) == sizeof(double))) {
      SCOPED_TRACE(name);
      SparseCholesky<T> solver(options);
      ASSERT_OK(solver.Analyze(a.view().pattern));
      std::vector<int> order(a.size);
      ASSERT_OK(solver.Permutation(order));
      ASSERT_OK(solver.Refactorize(a.values));
      CscMatrix<T> l;
      ASSERT_OK(solver.ExportL(&l));
      EXPECT_LE(FactorError(a, order, l), kHalfTolerance<T>);
      EXPECT_LE(HalfSolveError(solver, l, false, device_id(), device_id()), kHalfTolerance<T>);
      EXPECT_LE(HalfSolveError(solver, l, true, device_id(), device_id()), kHalfTolerance<T>);
    }
  }
};

TEST_P(FactorExportTest, LTimesItsTransposeIsThePermutedMatrixAndHalfSolvesUseIt) {
  for (const Triplets& a : {Grid(1), Grid(90), Grid(7, 7, 7), DenseMatrix(131), Arrow(200, 5),
                            BlockDiagonal({Grid(5, 4), Grid(1), RandomMatrix(90, 4, 1)})}) {
    SCOPED_TRACE(a.size);
    ExpectWithinBounds<double>(a);
    ExpectWithinBounds<float>(a);
  }
}

TEST_P(FactorExportTest, ServesAFactorizationInFloat) {
  const Triplets a = Grid(12, 12);
  SparseCholeskyOptions chosen = options();
  chosen.factorize_in_float = true;
  SparseCholesky<float> solver(chosen);
  ASSERT_OK(solver.Factorize(a.view()));
  std::vector<int> order(a.size);
  std::vector<float> diagonal(a.size);
  CscMatrix<float> l;
  ASSERT_OK(solver.Permutation(order));
  ASSERT_OK(solver.InverseDiagonal(diagonal));
  ASSERT_OK(solver.ExportL(&l));
  EXPECT_LE(FactorError(a, order, l), 1e-5);
  EXPECT_LE(HalfSolveError(solver, l, true, device_id(), device_id()), 1e-5);
  const DenseInverse z(a);
  for (int i = 0; i < a.size; ++i) EXPECT_NEAR(diagonal[i], static_cast<double>(z(i, i)), 1e-5);
}

TEST_P(FactorExportTest, KeepsItsBoundsOnIllConditionedMatrices) {
  auto matrices = SmallHardMatrices(8, 200);
  matrices.emplace_back("kernel", GaussianKernel(150, 0.02, 1e-12));
  for (const auto& [name, a] : matrices) {
    SCOPED_TRACE(name);
    ExpectWithinBounds<double>(a);
    ExpectWithinBounds<float>(a);
  }
}

TEST_P(FactorExportTest, LHasExactlyTheFillOfTheElimination) {
  const Triplets a = RandomMatrix(120, 3, 5);
  for (const auto& [name, options] : EveryFactor(device_id(), true)) {
    SparseCholesky<double> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    std::vector<int> order(a.size);
    CscMatrix<double> l;
    ASSERT_OK(solver.Permutation(order));
    ASSERT_OK(solver.ExportL(&l));
    std::vector<int> position(a.size);
    for (int k = 0; k < a.size; ++k) position[order[k]] = k;
    std::vector<std::set<int>> columns(a.size);
    for (size_t k = 0; k < a.rows.size(); ++k) {
      const auto [j, i] = std::minmax(position[a.rows[k]], position[a.columns[k]]);
      columns[j].insert(i);
    }
    std::vector<int> expected;
    for (const std::set<int>& column : columns) {
      expected.insert(expected.end(), column.begin(), column.end());
      for (auto row = std::next(column.begin()); row != column.end(); ++row) {
        columns[*row].insert(row, column.end());
      }
    }
    EXPECT_EQ(l.rows, expected) << name;
  }
}

TEST_P(FactorExportTest, FollowsNewValuesFromOneFactorToTheOtherAndBack) {
  SparseCholeskyOptions chosen = options();
  chosen.factorizer = Factorizer::kMultifrontal;
  SparseCholesky<double> solver(chosen);
  for (const double shift : {1.0, 1e-12, 1e-11, 2.0}) {
    const Triplets a = GaussianKernel(100, 0.02, shift);
    ASSERT_OK(solver.Factorize(a.view()));
    std::vector<int> order(a.size);
    CscMatrix<double> l;
    ASSERT_OK(solver.Permutation(order));
    ASSERT_OK(solver.ExportL(&l));
    EXPECT_LE(FactorError(a, order, l), kHalfTolerance<double>);
    EXPECT_LE(HalfSolveError(solver, l, false, kHost, device_id(), 1), kHalfTolerance<double>);
    EXPECT_LE(HalfSolveError(solver, l, true, device_id(), kHost, 37), kHalfTolerance<double>);
    EXPECT_LE(ErrorOf(solver, a), kTolerance<double>);
    if (shift >= 1) {
      EXPECT_TRUE(solver.summary().warnings.empty());
    }
  }
}

TEST_P(FactorExportTest, RefusesWrongArraysAndAMissingFactor) {
  SparseCholesky<double> solver(options());
  std::vector<int> order(3);
  std::vector<double> x(3);
  CscMatrix<double> l;
  const StatusCode invalid = StatusCode::kInvalidInput;
  EXPECT_TRUE(FailedWith(solver.Permutation(order), invalid, "no pattern"));
  ASSERT_OK(solver.Analyze(Grid(4).view().pattern));
  EXPECT_TRUE(FailedWith(solver.Permutation(order), invalid, "has 3 elements"));
  EXPECT_TRUE(FailedWith(solver.ExportL(&l), invalid, "Factorize has not succeeded"));
  EXPECT_TRUE(FailedWith(solver.SolveL(x, x), invalid, "Factorize has not succeeded"));
  ASSERT_OK(solver.Factorize(Grid(4).view()));
  EXPECT_TRUE(FailedWith(solver.SolveLt(x, x), invalid, "b has 3 rows"));
  EXPECT_TRUE(FailedWith(solver.ExportL(nullptr), invalid, "null"));
  ASSERT_OK(solver.Factorize(Triplets{}.view()));
  ASSERT_OK(solver.ExportL(&l));
  EXPECT_EQ(l.column_offsets, std::vector<int64_t>{0});
}

OCCATOR_ON_EVERY_BACKEND(FactorExportTest);

TEST(HalfSolveOnFakeGpusTest, AgreesWithTheInverseWhenTheHostHasAShare) {
  const FakeGpus machine;
  const Triplets a = Grid(17, 17, 17);
  SparseCholesky<double> solver(On({kHost}));
  ASSERT_OK(solver.Analyze(a.view().pattern));
  SparseCholeskyOptions options = On({0, kHost});
  options.memory_limit = solver.summary().shares[0].factor_bytes;
  solver = SparseCholesky<double>(options);
  ASSERT_OK(solver.Factorize(a.view()));
  for (const auto& share : solver.summary().shares) EXPECT_GT(share.factor_bytes, 0);
  CscMatrix<double> l;
  ASSERT_OK(solver.ExportL(&l));
  EXPECT_LE(HalfSolveError(solver, l, false, kHost, kHost), 1e-15);
  EXPECT_LE(HalfSolveError(solver, l, true, kHost, kHost), 1e-15);

  // The first diagonal entry of (L Lᵀ)⁻¹ is the squared norm of the first column of L⁻¹.
  std::vector<int> order(a.size);
  std::vector<double> diagonal(a.size);
  std::vector<double> x(a.size);
  x[0] = 1;
  ASSERT_OK(solver.Permutation(order));
  ASSERT_OK(solver.InverseDiagonal(diagonal));
  ASSERT_OK(solver.SolveL(x, x));
  EXPECT_NEAR(diagonal[order[0]], std::inner_product(x.begin(), x.end(), x.begin(), 0.0), 1e-14);
}

TEST(HalfSolveOnFakeGpusTest, TakesArraysOnAnyOfTheDevices) {
  const Triplets a = Grid(24, 20);
  for (const PeerCopies copies : {PeerCopies::kWork, PeerCopies::kAreRefused}) {
    const FakeGpus machine({.count = 3, .peer_copies = copies});
    SparseCholesky<double> solver(On({2, 0, 1}));
    ASSERT_OK(solver.Factorize(a.view()));
    CscMatrix<double> l;
    ASSERT_OK(solver.ExportL(&l));
    for (const int b_device : {kHost, 0, 2}) {
      for (const int x_device : {kHost, 1, 2}) {
        EXPECT_LE(HalfSolveError(solver, l, false, b_device, x_device), 1e-15);
        EXPECT_LE(HalfSolveError(solver, l, true, b_device, x_device), 1e-15);
      }
    }
  }
}

}  // namespace
}  // namespace occator::test
