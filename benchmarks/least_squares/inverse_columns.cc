#include "benchmarks/least_squares/inverse_columns.h"

#include <algorithm>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {
namespace {

SparseCholesky<double> FactorizeNormalEquations(const ceres::CRSMatrix& j) {
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  for (int row = 0; row < j.num_rows; ++row) {
    const auto cols = [&](int r) { return j.cols.begin() + j.rows[r]; };
    // The rows of one residual block share their triplets.
    const bool repeats = row > 0 && std::equal(cols(row - 1), cols(row), cols(row), cols(row + 1));
    const size_t length = j.rows[row + 1] - j.rows[row];
    size_t next = values.size() - (repeats ? length * (length + 1) / 2 : 0);
    for (int a = j.rows[row]; a < j.rows[row + 1]; ++a) {
      for (int b = j.rows[row]; b <= a; ++b) {
        if (!repeats) {
          rows.push_back(std::max(j.cols[a], j.cols[b]));
          columns.push_back(std::min(j.cols[a], j.cols[b]));
          values.push_back(0);
        }
        values[next++] += j.values[a] * j.values[b];
      }
    }
  }
  SparseCholeskyOptions options;
  options.devices = {kHost};
  SparseCholesky<double> factor(options);
  internal::ThrowIfFailed(factor.Factorize(
      SparseMatrixView<double>::Coo(j.num_cols, j.num_cols, rows, columns, values)));
  return factor;
}

}  // namespace

std::vector<double> InverseColumns(const ceres::CRSMatrix& j, const std::vector<int>& columns) {
  constexpr int kSolves = 3;
  SparseCholesky<double> factor = FactorizeNormalEquations(j);
  const int64_t n = j.num_cols;
  const int64_t count = internal::SizeOf(columns);
  std::vector<double> x(n * count);
  std::vector<double> r(n * count);
  for (int solve = 0; solve < kSolves; ++solve) {
    internal::ParallelFor(internal::ResolveNumThreads(0), count, 1, [&](int64_t c) {
      std::fill_n(&r[c * n], n, 0);
      r[c * n + columns[c]] = 1;
      for (int row = 0; row < j.num_rows; ++row) {
        double product = 0;
        for (int k = j.rows[row]; k < j.rows[row + 1]; ++k)
          product += j.values[k] * x[c * n + j.cols[k]];
        for (int k = j.rows[row]; k < j.rows[row + 1]; ++k)
          r[c * n + j.cols[k]] -= j.values[k] * product;
      }
    });
    const auto view = DenseView<double>::ColumnMajor(r.data(), n, count);
    internal::ThrowIfFailed(factor.Solve(view, view));
    for (int64_t i = 0; i < n * count; ++i) x[i] += r[i];
  }
  return x;
}

}  // namespace occator::benchmark
