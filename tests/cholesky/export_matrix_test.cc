#include <gtest/gtest.h>

#include <vector>

#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

class ExportMatrixTest : public SolverTest {};

TEST_P(ExportMatrixTest, GivesTheEntriesInTheCallersOrder) {
  const std::vector<int> rows = {1, 0, 0, 1, 0};
  const std::vector<int> columns = {0, 0, 1, 1, 0};
  const std::vector<double> values = {-1, 3, -1, 2, 1};
  auto matrix = SparseMatrixView<double>::Coo(2, 2, rows, columns, values);
  SparseCholesky<float> solver(options());
  CooMatrix a;
  EXPECT_TRUE(FailedWith(solver.ExportMatrix(&a), StatusCode::kInvalidInput, "no matrix"));
  ASSERT_OK(solver.Factorize(matrix));
  ASSERT_OK(solver.ExportMatrix(&a));
  EXPECT_EQ(a.rows, rows);
  EXPECT_EQ(a.columns, columns);
  EXPECT_EQ(a.values, std::vector<double>({-1, 4, -1, 2, 0}));

  matrix.pattern.triangle = Triangle::kUpper;
  ASSERT_OK(solver.Factorize(matrix));
  ASSERT_OK(solver.ExportMatrix(&a));
  EXPECT_EQ(a.rows, std::vector<int>({0, 0, 0, 1, 0}));
  EXPECT_EQ(a.values, std::vector<double>({0, 4, -1, 2, 0}));

  const std::vector<int> offsets = {0, 2, 3};
  const std::vector<int> upper = {0, 1, 1};
  const std::vector<float> in_float = {4, -1, 2};
  ASSERT_OK(solver.Factorize(SparseMatrixView<float>::Csr(2, 2, offsets, upper, in_float)));
  ASSERT_OK(solver.ExportMatrix(&a));
  EXPECT_EQ(a.rows, std::vector<int>({0, 0, 1}));
  EXPECT_EQ(a.columns, upper);
}

OCCATOR_ON_EVERY_BACKEND(ExportMatrixTest);

}  // namespace
}  // namespace occator::test
