#include "occator/preconditioners.h"

#include <cmath>
#include <tuple>

#include "occator/conjugate_gradients.h"
#include "tests/sparse/reference.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using Incomplete = IncompleteCholesky<double>;
constexpr StatusCode kIndefinite = StatusCode::kNotPositiveDefinite;
constexpr auto kNatural = IncompleteOrdering::kNatural;
constexpr auto kMulticolor = IncompleteOrdering::kMulticolor;

Entries DiagonalBlocks(const Entries& matrix, int size) {
  Entries blocks = {matrix.num_rows, matrix.num_rows};
  for (size_t k = 0; k < matrix.values.size(); ++k) {
    if (matrix.rows[k] / size != matrix.columns[k] / size) continue;
    blocks.Add(matrix.rows[k], matrix.columns[k], matrix.values[k]);
  }
  return blocks;
}

// A chain with one row and column that are full.
Entries Arrow(int size, int hub) {
  Entries matrix = GridLaplacian(size, 1);
  for (int i = 0; i < size; ++i) {
    matrix.Add(i, hub, i == hub ? size : -0.5);
    matrix.Add(hub, i, i == hub ? size : -0.5);
  }
  return matrix;
}

// Each of the first rows is joined to one of the last `hubs`, so eliminating them fills nothing.
Entries Stars(int size, int hubs) {
  Entries matrix = {size, size};
  for (int i = 0; i < size; ++i) matrix.Add(i, i, 1 + i % 3);
  for (int i = 0; i < size - hubs; ++i) {
    const int hub = size - 1 - i % hubs;
    matrix.Add(i, hub, -0.5);
    matrix.Add(hub, i, -0.5);
    matrix.Add(hub, hub, 1);
  }
  return matrix;
}

class PreconditionersTest : public MatrixTest {
 protected:
  // What defines IC(0) in any order: its M equals A + shift diag(A) wherever A has an entry.
  void ExpectAgreesOnThePattern(const Incomplete& factor, const Entries& entries) const {
    const int n = entries.num_rows;
    const auto unit = [n](int j) {
      Vector e(n);
      e[j] = 1;
      return e;
    };
    std::vector<Vector> inverse;
    for (int j = 0; j < n; ++j) inverse.push_back(Apply(factor, unit(j)));
    const Entries m_inverse = FromRows(inverse);
    const Compressed a = EigenCsr(entries);
    for (int i = 0; i < n; i += 1 + n / 12) {
      const Vector m = EigenSolve(m_inverse, unit(i));
      for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        const double scale = a.columns[k] == i ? 1 + factor.summary().shift : 1;
        ASSERT_NEAR(m[a.columns[k]], scale * a.values[k], 1e-9) << i << ", " << a.columns[k];
      }
    }
  }

  // Returns the iterations.
  int64_t Solve(const Entries& entries, const LinearOperator<double>& preconditioner,
                double tolerance = 1e-10) const {
    const Vector b = EigenProduct(entries, RandomVector(entries.num_rows, 1));
    Vector x(b.size());
    ConjugateGradients<double> solver({tolerance});
    EXPECT_OK(solver.Solve(OnDevice(entries), preconditioner, b, x));
    EXPECT_LE(RelativeResidual(entries, b, x), tolerance);
    return solver.summary().iterations;
  }
};
OCCATOR_ON_EVERY_BACKEND(PreconditionersTest);

TEST_P(PreconditionersTest, JacobiSolvesWithTheDiagonalBlocks) {
  for (const int size : {1, 2, 3, 6, 9, 16, 32}) {
    SCOPED_TRACE(size);
    const Entries entries = RandomPositiveDefinite(size == 1 ? 300 : 19, size, 3, size);
    const Vector x = RandomVector(entries.num_rows, 1);
    const Vector expected = EigenSolve(DiagonalBlocks(entries, size), x);
    const auto a = OnDevice(entries);
    JacobiPreconditioner<double> jacobi;
    ASSERT_OK(jacobi.Compute(a, size <= 16 ? 0 : size));
    EXPECT_LT(Distance(Apply(jacobi, x), expected), 1e-14);

    BlockSparseMatrix<double> blocks(context());
    ASSERT_OK(blocks.Assign(a, size));
    ASSERT_OK(jacobi.Compute(blocks));
    EXPECT_LT(Distance(Apply(jacobi, x), expected), 1e-14);

    JacobiPreconditioner<float> in_float;
    ASSERT_OK(in_float.Compute(OnDeviceInFloat(entries), size));
    EXPECT_LT(Distance(Apply(in_float, x), expected), 1e-6);
  }
}

TEST_P(PreconditionersTest, NameTheColumnThatIsNotPositiveDefinite) {
  const auto missing = OnDevice(FromRows({{1, 0, 0}, {0, 0, 1}, {0, 1, -1}}));
  JacobiPreconditioner<double> jacobi;
  EXPECT_TRUE(FailedWith(jacobi.Compute(missing), kIndefinite, "column 1"));
  EXPECT_TRUE(
      FailedWith(jacobi.Compute(OnDevice(FromRows({{1, 2}, {2, 1}})), 2), kIndefinite, "column 1"));
  Incomplete factor;
  ASSERT_OK(factor.Compute(OnDevice(GridLaplacian(3, 1))));
  EXPECT_TRUE(FailedWith(factor.Compute(missing), kIndefinite, "column 1"));
  EXPECT_TRUE(FailedWith(factor.Apply(nullptr, nullptr, nullptr), StatusCode::kInvalidInput));
  EXPECT_TRUE(FailedWith(factor.Compute(OnDevice(FromRows({{1, 99}, {99, 1}}))), kIndefinite));
  EXPECT_TRUE(FailedWith(factor.Compute(OnDevice(FromRows({{1, 2}}))), StatusCode::kInvalidInput));

  auto spoiled = OnDevice(GridLaplacian(3, 1));
  queue().FillBytes(spoiled.values().data() + 2, 0xff, 1);
  EXPECT_TRUE(FailedWith(factor.Compute(spoiled), StatusCode::kInvalidInput, "entry 2"));
  EXPECT_TRUE(FailedWith(jacobi.Compute(spoiled), StatusCode::kInvalidInput, "entry 2"));
}

TEST_P(PreconditionersTest, IncompleteCholeskyAgreesWithTheMatrixOnItsPattern) {
  for (const auto& [entries, block_size] : {std::pair(GridLaplacian(9, 8), 1),
                                            {GridLaplacian(6, 6), 4},
                                            {Arrow(70, 30), 1},
                                            {RandomPositiveDefinite(90, 1, 9, 1), 1},
                                            {RandomPositiveDefinite(30, 3, 4, 2), 3},
                                            {RandomPositiveDefinite(7, 16, 2, 3), 16}}) {
    for (const IncompleteOrdering ordering : {kNatural, kMulticolor}) {
      SCOPED_TRACE(testing::Message() << entries.num_rows << " rows in blocks of " << block_size);
      Incomplete factor({ordering, block_size});
      ASSERT_OK(factor.Compute(OnDevice(entries)));
      EXPECT_EQ(factor.summary().shift, 0);
      ExpectAgreesOnThePattern(factor, entries);
    }
  }
}

TEST_P(PreconditionersTest, IncompleteCholeskyIsExactWhereTheNaturalOrderHasNoFill) {
  for (const Entries& entries : {GridLaplacian(1, 1), GridLaplacian(700, 1), Arrow(3000, 2999)}) {
    const Vector b = RandomVector(entries.num_rows, 1);
    const Vector expected = EigenSolve(entries, b);
    Incomplete factor({kNatural});
    ASSERT_OK(factor.Compute(OnDevice(entries)));
    EXPECT_EQ(factor.summary().num_levels, entries.num_rows);
    EXPECT_LT(Distance(Apply(factor, b), expected), 1e-13);
    IncompleteCholesky<float> in_float({kNatural});
    ASSERT_OK(in_float.Compute(OnDeviceInFloat(entries)));
    EXPECT_LT(Distance(Apply(in_float, b), expected), 1e-5);
  }
  const Entries wide = Stars(60000, 20000);
  const Vector x = RandomVector(wide.num_rows, 1);
  Incomplete factor;
  ASSERT_OK(factor.Compute(OnDevice(wide)));
  EXPECT_LT(Distance(Apply(factor, EigenProduct(wide, x)), x), 1e-13);

  Incomplete empty;
  ASSERT_OK(empty.Compute(OnDevice({})));
  EXPECT_EQ(Solve({}, empty), 0);
}

TEST_P(PreconditionersTest, IncompleteCholeskyShiftsByTheDiagonalAfterABreakdown) {
  const Entries kershaw = FromRows({{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}});
  Incomplete factor;
  ASSERT_OK(factor.Compute(OnDevice(kershaw)));
  const double shift = factor.summary().shift;
  EXPECT_GT(shift, 0);
  EXPECT_LT(shift, 1);
  ExpectAgreesOnThePattern(factor, kershaw);
  EXPECT_LE(Solve(kershaw, factor), 4);

  Entries scaled = kershaw;
  for (size_t k = 0; k < scaled.values.size(); ++k) {
    scaled.values[k] *= std::pow(30.0, scaled.rows[k] + scaled.columns[k]);
  }
  ASSERT_OK(factor.Compute(OnDevice(scaled)));
  EXPECT_EQ(factor.summary().shift, shift);
  EXPECT_LE(Solve(scaled, factor), 4);
}

TEST_P(PreconditionersTest, IncompleteCholeskyColorsADeepMatrixOnAGpuAlone) {
  const Entries grid = GridLaplacian(120, 100);
  Incomplete factor;
  ASSERT_OK(factor.Compute(OnDevice(grid)));
  const bool on_host = device_id() == kHost;
  EXPECT_EQ(factor.summary().ordering, on_host ? kNatural : kMulticolor);
  EXPECT_EQ(factor.summary().num_levels, on_host ? 219 : 2);
  const Vector b = EigenProduct(grid, RandomVector(grid.num_rows, 1));
  EXPECT_LT(Solve(grid, factor), 0.6 * EigenCgIterations(grid, b, 1e-10));

  ASSERT_OK(factor.Compute(OnDevice(RandomPositiveDefinite(50, 6, 3, 1))));
  EXPECT_EQ(factor.summary().block_size, 6);

  // In a wide band of blocks of 9, those of 16 are mostly full too.
  Entries band = {288, 288};
  for (int i = 0; i < band.num_rows; ++i) {
    for (int j = 0; j < band.num_rows; ++j) {
      if (std::abs(i / 9 - j / 9) <= 8) band.Add(i, j, i == j ? 200 : -1);
    }
  }
  ASSERT_OK(factor.Compute(OnDevice(band)));
  EXPECT_EQ(factor.summary().block_size, 9);
}

TEST_P(PreconditionersTest, IncompleteCholeskyIsTheSameOnEveryDevice) {
  // Few levels; more levels than a GPU finds; a row that it leaves to the host.
  for (const Entries& entries : {RandomPositiveDefinite(2000, 1, 2, 1),
                                 RandomPositiveDefinite(300, 1, 30, 2), Stars(300, 1)}) {
    const Vector b = RandomVector(entries.num_rows, 1);
    DeviceSparseMatrix<double> on_host{Context(kHost)};
    ASSERT_OK(on_host.Assign(entries.view()));
    for (const IncompleteOrdering ordering : {kNatural, kMulticolor}) {
      Incomplete expected({ordering});
      ASSERT_OK(expected.Compute(on_host));
      Vector x(b.size());
      ASSERT_OK(expected.Apply(b.data(), x.data(), nullptr));
      Incomplete factor({ordering});
      ASSERT_OK(factor.Compute(OnDevice(entries)));
      EXPECT_EQ(factor.summary().num_levels, expected.summary().num_levels);
      EXPECT_LT(Distance(Apply(factor, b), x), 1e-13);
    }
  }
}

TEST_P(PreconditionersTest, IncompleteCholeskyFollowsNewValuesAndANewPattern) {
  Entries entries = RandomPositiveDefinite(40, 1, 5, 1);
  DeviceSparseMatrix<double> a(context());
  ASSERT_OK(a.Assemble(40, 40, entries.Lower().Transposed().triplets(), Triangle::kUpper));
  Incomplete factor;
  ASSERT_OK(factor.Compute(a));
  ExpectAgreesOnThePattern(factor, entries);

  entries.values.back() *= 3;
  ASSERT_OK(a.SetValues(entries.Lower().values));
  ASSERT_OK(factor.Compute(a));
  ExpectAgreesOnThePattern(factor, entries);

  for (int& row : entries.rows) row = 39 - row;
  for (int& column : entries.columns) column = 39 - column;
  ASSERT_OK(a.Assign(entries.view()));
  ASSERT_OK(factor.Compute(a));
  ExpectAgreesOnThePattern(factor, entries);
}

TEST_P(PreconditionersTest, AFactorOfANearbyMatrixNeedsFewIterations) {
  Entries grid = GridLaplacian(40, 30);
  SparseCholeskyOptions options;
  options.devices = {device_id()};
  SparseCholesky<double> solver(options);
  CholeskyPreconditioner<double> preconditioner(context());
  EXPECT_TRUE(FailedWith(preconditioner.Assign(&solver), StatusCode::kInvalidInput));
  ASSERT_OK(solver.Factorize(OnDevice(grid).view()));
  ASSERT_OK(preconditioner.Assign(&solver));
  EXPECT_EQ(Solve(grid, preconditioner), 1);

  // A change of rank 3 leaves four distinct eigenvalues.
  for (const int i : {7, 500, 1111}) grid.Add(i, i, i / 100.0);
  EXPECT_EQ(Solve(grid, preconditioner), 4);
  ASSERT_OK(solver.Factorize(grid.view()));
  EXPECT_EQ(Solve(grid, preconditioner), 1);
}

TEST_P(PreconditionersTest, AFactorInFloatGivesASolutionInDouble) {
  for (const double scale : {1e-25, 1.0, 1e25}) {
    Entries grid = GridLaplacian(40, 30);
    for (double& value : grid.values) value *= scale;
    SparseCholeskyOptions options;
    options.devices = {device_id()};
    SparseCholesky<float> solver(options);
    ASSERT_OK(solver.Factorize(grid.view()));
    CholeskyPreconditioner<double, float> preconditioner(context());
    ASSERT_OK(preconditioner.Assign(&solver));
    EXPECT_LE(Solve(grid, preconditioner, 5e-15), 4) << scale;
  }
}

TEST(PreconditionersOnFakeGpus, AFactorMayBeElsewhereUnlessItsDevicesLeaveOutTheIterationsGpu) {
  const FakeGpus machine({3});
  const Entries grid = GridLaplacian(20, 20);
  const Vector b = RandomVector(grid.num_rows, 1);
  using Devices = std::vector<int>;
  for (const auto& [device, listed] : {std::pair(1, Devices{}), {kHost, {1}}, {0, {2}}}) {
    SCOPED_TRACE(device);
    SparseCholeskyOptions options;
    options.devices = listed;
    SparseCholesky<float> factor(options);
    ASSERT_OK(factor.Factorize(grid.view()));
    const internal::OwnedQueue own(internal::GetDevice(device), 1);
    DeviceSparseMatrix<double> a(Context(device, own.stream()));
    ASSERT_OK(a.Assign(grid.view()));
    CholeskyPreconditioner<double, float> preconditioner(a.context());
    if (device == 0) {
      EXPECT_TRUE(FailedWith(preconditioner.Assign(&factor), StatusCode::kInvalidInput, "GPU 2"));
      continue;
    }
    ASSERT_OK(preconditioner.Assign(&factor));
    Vector x(b.size());
    ConjugateGradients<double> solver({1e-12, 0, 4});
    ASSERT_OK(solver.Solve(a, preconditioner, b, x, own.stream()));
    EXPECT_LE(RelativeResidual(grid, b, x), 1e-12);
  }
}

TEST(PreconditionersOnFakeGpus, AFactorOnSeveralGpusServesAnIterationThatAllocatesNothing) {
  FakeGpus machine({3});
  const Entries grid = GridLaplacian(60, 60);
  const Vector b = RandomVector(grid.num_rows, 1);
  SparseCholeskyOptions options;
  options.devices = {1, 2};
  SparseCholesky<float> factor(options);
  ASSERT_OK(factor.Factorize(grid.view()));
  DeviceSparseMatrix<double> a(Context(1));
  ASSERT_OK(a.Assign(grid.view()));
  CholeskyPreconditioner<double, float> preconditioner(a.context());
  ASSERT_OK(preconditioner.Assign(&factor));
  Vector x(b.size());
  ConjugateGradients<double> solver({1.0});
  ASSERT_OK(solver.Solve(a, preconditioner, b, x));

  machine.ResetCounts();
  solver.options().relative_tolerance = 1e-12;
  ASSERT_OK(solver.Solve(a, preconditioner, b, x));
  EXPECT_LE(RelativeResidual(grid, b, x), 1e-12);
  EXPECT_LE(solver.summary().iterations, 4);
  EXPECT_EQ(machine.counts().allocations, 0);
}

}  // namespace
}  // namespace occator::test
