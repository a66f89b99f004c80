#include "internal/cli/linear_system.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/float_rounding.h"

namespace occator::internal {
namespace {

bool HasOnlyOneTriangle(const CoordinateMatrix& a) {
  return std::equal(a.rows.begin(), a.rows.end(), a.columns.begin(), std::less_equal<>()) !=
         std::equal(a.rows.begin(), a.rows.end(), a.columns.begin(), std::greater_equal<>());
}

// Bounds the rows by the entries that are really in the file, before a vector is allocated.
void RequireAnEntryForEachRow(const CoordinateMatrix& a, const std::string& path) {
  if (a.num_rows <= SizeOf(a.values)) return;
  std::vector<bool> has_diagonal(a.values.size() + 1);
  for (int64_t i = 0; i < SizeOf(a.values); ++i) {
    if (a.rows[i] == a.columns[i] && a.rows[i] < SizeOf(has_diagonal))
      has_diagonal[a.rows[i]] = true;
  }
  const auto missing = std::find(has_diagonal.begin(), has_diagonal.end(), false);
  Fail(StatusCode::kNotPositiveDefinite, path, ": the matrix is not positive definite: column ",
       missing - has_diagonal.begin() + 1, " has no diagonal entry");
}

// In [-1, 1). The standard fixes the generator's output, but not a distribution's.
std::vector<double> PseudoRandomVector(int size) {
  std::mt19937_64 random(1);
  std::vector<double> x(size);
  for (double& value : x) value = static_cast<double>(random() >> 11) * 0x1p-52 - 1;
  return x;
}

struct Norms {
  void Add(long double value) {
    largest = std::max(largest, std::abs(value));
    sum_of_squares += value * value;
  }
  long double largest = 0;
  long double sum_of_squares = 0;
};

}  // namespace

LinearSystem::LinearSystem(const std::string& a_path, const std::string& b_path, int num_threads)
    : a_(ReadSquareMatrix(a_path, num_threads)), mirrored_(a_.symmetric || HasOnlyOneTriangle(a_)) {
  RequireAnEntryForEachRow(a_, a_path);
  if (mirrored_ && !a_.symmetric) {
    warnings_.push_back(a_path + " is general but lists one triangle, which is mirrored");
  } else if (!mirrored_ && AverageFloatRounding(a_path, &a_)) {
    mirrored_ = true;
    warnings_.push_back(
        a_path +
        " is symmetric only to the rounding of single precision; its triangles are averaged");
  }
  if (!b_path.empty()) {
    b_ = ReadRightHandSides(b_path, a_.num_rows, num_threads);
    return;
  }
  const std::vector<long double> product = Multiply(PseudoRandomVector(a_.num_rows).data());
  b_ = {a_.num_rows, 1, {product.begin(), product.end()}};
}

std::vector<long double> LinearSystem::Multiply(const double* x) const {
  std::vector<long double> product(a_.num_rows);
  for (int64_t i = 0; i < SizeOf(a_.values); ++i) {
    const int row = a_.rows[i];
    const int column = a_.columns[i];
    const long double value = a_.values[i];
    product[row] += value * x[column];
    if (mirrored_ && row != column) product[column] += value * x[row];
  }
  return product;
}

long double LinearSystem::MatrixNorm() const {
  // Repeats are summed before their size is taken, so entries are visited by rows, through lists.
  std::vector<int> first(a_.num_rows, -1);
  std::vector<int> next(a_.values.size());
  for (int i = 0; i < SizeOf(next); ++i) next[i] = std::exchange(first[a_.rows[i]], i);
  std::vector<long double> entries(a_.num_rows);
  std::vector<long double> row_sums(a_.num_rows);
  for (int row = 0; row < a_.num_rows; ++row) {
    for (int i = first[row]; i >= 0; i = next[i]) entries[a_.columns[i]] += a_.values[i];
    for (int i = first[row]; i >= 0; i = next[i]) {
      const int column = a_.columns[i];
      const long double size = std::abs(std::exchange(entries[column], 0));
      row_sums[row] += size;
      if (mirrored_ && row != column) row_sums[column] += size;
    }
  }
  return row_sums.empty() ? 0 : *std::max_element(row_sums.begin(), row_sums.end());
}

LinearSystem::Errors LinearSystem::ErrorsOf(const std::vector<double>& x) const {
  const long double matrix_norm = MatrixNorm();
  Errors errors;
  for (int64_t start = 0; start < SizeOf(x); start += a_.num_rows) {
    const std::vector<long double> product = Multiply(&x[start]);
    Norms residual;
    Norms solution;
    Norms b;
    for (int row = 0; row < a_.num_rows; ++row) {
      residual.Add(b_.values[start + row] - product[row]);
      solution.Add(x[start + row]);
      b.Add(b_.values[start + row]);
    }
    if (residual.largest == 0) continue;
    const long double backward = residual.largest / (matrix_norm * solution.largest + b.largest);
    const long double relative = std::sqrt(residual.sum_of_squares / b.sum_of_squares);
    errors.backward = std::max(errors.backward, static_cast<double>(backward));
    errors.relative_residual = std::max(errors.relative_residual, static_cast<double>(relative));
  }
  return errors;
}

}  // namespace occator::internal
