#include "benchmarks/linear/linear_system.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::benchmark {
namespace {

using internal::SizeOf;

constexpr int64_t kRowsATask = 256;

int IndexAt(const IndexSpan& indices, int64_t position) {
  return indices.index_bytes() == 4
             ? static_cast<const int32_t*>(indices.data())[position]
             : static_cast<int>(static_cast<const int64_t*>(indices.data())[position]);
}

// The entries that visit(add) passes to add(row, column, value), in that order within each row.
template <typename Visit>
Csr GroupByRow(int num_rows, const Visit& visit) {
  Csr result;
  result.offsets.assign(num_rows + 1, 0);
  visit([&](int row, int /*column*/, double /*value*/) { ++result.offsets[row + 1]; });
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  result.columns.resize(result.offsets.back());
  result.values.resize(result.offsets.back());
  std::vector<int> next = result.offsets;
  visit([&](int row, int column, double value) {
    result.columns[next[row]] = column;
    result.values[next[row]++] = value;
  });
  return result;
}

template <typename Add>
void ForEachEntry(const Csr& matrix, const Add& add) {
  for (int row = 0; row < matrix.view().num_rows; ++row) {
    for (int k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      add(row, matrix.columns[k], matrix.values[k]);
    }
  }
}

Csr SumRepeats(const Csr& sorted) {
  Csr result;
  for (int row = 0; row < sorted.view().num_rows; ++row) {
    for (int k = sorted.offsets[row]; k < sorted.offsets[row + 1]; ++k) {
      if (k > sorted.offsets[row] && sorted.columns[k] == sorted.columns[k - 1]) {
        result.values.back() += sorted.values[k];
      } else {
        result.columns.push_back(sorted.columns[k]);
        result.values.push_back(sorted.values[k]);
      }
    }
    result.offsets.push_back(static_cast<int>(result.values.size()));
  }
  return result;
}

Csr LowerTriangle(const SparseMatrixView<double>& coo) {
  const int64_t limit = std::numeric_limits<int>::max() / 2;
  internal::Require(coo.pattern.num_rows < limit && coo.values.size() < limit,
                    "the peers take 32-bit indices, and the matrix is too large for those");
  const int n = static_cast<int>(coo.pattern.num_rows);
  const Csr by_column = GroupByRow(n, [&](const auto& add) {
    for (int64_t k = 0; k < coo.values.size(); ++k) {
      const int i = IndexAt(coo.pattern.rows, k);
      const int j = IndexAt(coo.pattern.columns, k);
      if (i >= j) add(j, i, coo.values[k]);
    }
  });
  return SumRepeats(GroupByRow(n, [&](const auto& add) {
    ForEachEntry(by_column, [&](int j, int i, double value) { add(i, j, value); });
  }));
}

// Unlike std::max, this keeps a NaN.
double LargestMagnitude(const double* values, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(values[i])) return NAN;
    largest = std::max(largest, std::abs(values[i]));
  }
  return largest;
}

}  // namespace

LinearSystem::LinearSystem(const SparseMatrixView<double>& coo, int num_threads)
    : num_threads_(num_threads), lower_(LowerTriangle(coo)) {
  full_ = GroupByRow(num_rows(), [&](const auto& add) {
    ForEachEntry(lower_, [&](int i, int j, double value) {
      add(i, j, value);
      if (i != j) add(j, i, value);
    });
  });
  std::vector<double> row_sums(num_rows());
  ForEachEntry(full_, [&](int i, int /*j*/, double value) { row_sums[i] += std::abs(value); });
  norm_ = LargestMagnitude(row_sums.data(), num_rows());
}

std::vector<double> LinearSystem::KnownSolution(int num_columns) const {
  const int64_t n = num_rows();
  std::vector<double> x(n * num_columns);
  internal::ParallelFor(num_threads_, num_columns, 1, [&](int64_t column) {
    std::mt19937_64 random(column);
    std::uniform_real_distribution<double> uniform(-1, 1);
    std::generate_n(x.begin() + column * n, n, [&] { return uniform(random); });
  });
  return x;
}

long double LinearSystem::RowTimes(int row, const double* x) const {
  long double sum = 0;
  for (int k = full_.offsets[row]; k < full_.offsets[row + 1]; ++k) {
    sum += static_cast<long double>(full_.values[k]) * x[full_.columns[k]];
  }
  return sum;
}

std::vector<double> LinearSystem::Multiply(const std::vector<double>& x) const {
  std::vector<double> product(x.size());
  internal::ParallelFor(num_threads_, SizeOf(x), kRowsATask, [&](int64_t i) {
    const int row = static_cast<int>(i % num_rows());
    product[i] = static_cast<double>(RowTimes(row, &x[i - row]));
  });
  return product;
}

std::vector<double> LinearSystem::Diagonal() const {
  std::vector<double> diagonal(num_rows());
  ForEachEntry(lower_, [&](int i, int j, double value) {
    if (i == j) diagonal[i] = value;
  });
  return diagonal;
}

double LinearSystem::BackwardError(const std::vector<double>& b,
                                   const std::vector<double>& x) const {
  const int n = num_rows();
  std::vector<double> residual(b.size());
  internal::ParallelFor(num_threads_, SizeOf(b), kRowsATask, [&](int64_t i) {
    const int row = static_cast<int>(i % n);
    residual[i] = static_cast<double>(b[i] - RowTimes(row, &x[i - row]));
  });
  std::vector<double> errors(b.size() / n);
  internal::ParallelFor(num_threads_, SizeOf(errors), 1, [&](int64_t column) {
    const int64_t first = column * n;
    errors[column] = LargestMagnitude(&residual[first], n) /
                     (norm_ * LargestMagnitude(&x[first], n) + LargestMagnitude(&b[first], n));
  });
  return LargestMagnitude(errors.data(), SizeOf(errors));
}

double RelativeDifference(const std::vector<double>& a, const std::vector<double>& b) {
  std::vector<double> difference(a.size());
  std::transform(a.begin(), a.end(), b.begin(), difference.begin(), std::minus<>());
  return LargestMagnitude(difference.data(), SizeOf(a)) / LargestMagnitude(b.data(), SizeOf(b));
}

}  // namespace occator::benchmark
