#include "tests/cholesky/systems.h"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <random>

#include "internal/io/matrix_market.h"
#include "tests/support/data.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using Reference = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>;

Eigen::SparseMatrix<double> ToEigen(const Triplets& a) {
  std::vector<Eigen::Triplet<double>> triplets;
  for (size_t k = 0; k < a.values.size(); ++k) {
    triplets.emplace_back(a.rows[k], a.columns[k], a.values[k]);
  }
  Eigen::SparseMatrix<double> matrix(a.size, a.size);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

// Calls visit(row, column, value) for both triangles.
template <typename Visit>
void ForEntries(const Triplets& a, const Visit& visit) {
  for (size_t k = 0; k < a.values.size(); ++k) {
    visit(a.rows[k], a.columns[k], a.values[k]);
    if (a.rows[k] != a.columns[k]) visit(a.columns[k], a.rows[k], a.values[k]);
  }
}

template <typename T>
double LargestMagnitude(const T* values, int size) {
  double largest = 0;
  for (int i = 0; i < size; ++i) {
    const double value = std::abs(static_cast<double>(values[i]));
    largest = std::isnan(value) ? INFINITY : std::max(largest, value);
  }
  return largest;
}

Triplets WithDominantDiagonal(Triplets a) {
  std::vector<double> sums(a.size, 0.25);
  ForEntries(a, [&](int row, int, double value) { sums[row] += std::abs(value); });
  for (int i = 0; i < a.size; ++i) a.Add(i, i, sums[i]);
  return a;
}

}  // namespace

void Triplets::Add(int row, int column, double value) {
  rows.push_back(row);
  columns.push_back(column);
  values.push_back(value);
}

Triplets TripletsOf(const std::vector<std::vector<double>>& rows) {
  Triplets a = {static_cast<int>(rows.size())};
  for (int i = 0; i < a.size; ++i) {
    for (int j = 0; j < a.size; ++j) {
      if (rows[i][j] != 0) a.Add(i, j, rows[i][j]);
    }
  }
  return a;
}

Triplets Grid(int x, int y, int z) {
  Triplets a = {x * y * z};
  for (const auto& [i, j] : GridEdges(x, y, z)) a.Add(i, j, -1);
  for (int i = 0; i < a.size; ++i) a.Add(i, i, 2 + (y > 1 ? 2 : 0) + (z > 1 ? 2 : 0));
  return a;
}

Triplets RandomMatrix(int size, int degree, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> value(-1, 1);
  Triplets a = {size};
  for (int k = 0; k < size * degree / 2; ++k) {
    const int i = static_cast<int>(random() % size);
    const int j = static_cast<int>(random() % size);
    if (i != j) a.Add(std::max(i, j), std::min(i, j), value(random));
  }
  return WithDominantDiagonal(a);
}

Triplets DenseMatrix(int size) { return Arrow(size, size); }

Triplets Arrow(int size, int num_hubs) {
  Triplets a = {size};
  for (int j = 0; j < num_hubs; ++j) {
    for (int i = j + 1; i < size; ++i) a.Add(i, j, std::sin(3.0 * i + 7.0 * j * j));
  }
  return WithDominantDiagonal(a);
}

Triplets GaussianKernel(int size, double spread, double shift) {
  Triplets a = {size};
  for (int j = 0; j < size; ++j) {
    for (int i = j; i < size; ++i) {
      const double distance = (i - j) / (size - 1.0);
      a.Add(i, j, std::exp(-distance * distance / spread) + (i == j ? shift : 0));
    }
  }
  return a;
}

Triplets BlockDiagonal(const std::vector<Triplets>& blocks) {
  Triplets a;
  for (const Triplets& block : blocks) {
    for (size_t k = 0; k < block.values.size(); ++k) {
      a.Add(a.size + block.rows[k], a.size + block.columns[k], block.values[k]);
    }
    a.size += block.size;
  }
  return a;
}

Triplets ReadTriplets(const std::string& name) {
  const internal::CoordinateMatrix m = internal::ReadSquareMatrix(DataPath(name));
  return {static_cast<int>(m.num_rows),
          {m.rows.begin(), m.rows.end()},
          {m.columns.begin(), m.columns.end()},
          {m.values.begin(), m.values.end()}};
}

std::vector<double> Multiply(const Triplets& a, const std::vector<double>& x) {
  std::vector<long double> b(x.size(), 0);
  for (size_t first = 0; first < x.size(); first += a.size) {
    ForEntries(a, [&](int i, int j, long double value) { b[first + i] += value * x[first + j]; });
  }
  return {b.begin(), b.end()};
}

double BackwardError(const Triplets& a, const std::vector<double>& b,
                     const std::vector<double>& x) {
  std::vector<double> row_sums(a.size, 0);
  ForEntries(a, [&](int row, int, double value) { row_sums[row] += std::abs(value); });
  const double norm = LargestMagnitude(row_sums.data(), a.size);
  double error = 0;
  for (size_t first = 0; first < b.size(); first += a.size) {
    std::vector<long double> r(&b[first], &b[first] + a.size);
    ForEntries(a, [&](int i, int j, long double value) { r[i] -= value * x[first + j]; });
    const double residual = LargestMagnitude(r.data(), a.size);
    if (std::isinf(residual)) return residual;
    if (residual == 0) continue;
    error = std::max(error, residual / (norm * LargestMagnitude(&x[first], a.size) +
                                        LargestMagnitude(&b[first], a.size)));
  }
  return error;
}

std::vector<double> ReferenceSolution(const Triplets& a, const std::vector<double>& b) {
  const Eigen::VectorXd x =
      Reference(ToEigen(a)).solve(Eigen::Map<const Eigen::VectorXd>(b.data(), a.size));
  return {x.begin(), x.end()};
}

double ReferenceLogDeterminant(const Triplets& a) {
  double sum = 0;
  const Eigen::VectorXd pivots = Reference(ToEigen(a)).vectorD();
  for (const double pivot : pivots) sum += std::log(pivot);
  return sum;
}

template <typename T>
std::vector<double> SolveOn(const internal::Queue& queue, SparseCholesky<T>& solver,
                            const std::vector<double>& b) {
  const int64_t n = solver.summary().num_rows;
  const int64_t columns = n == 0 ? 1 : static_cast<int64_t>(b.size()) / n;
  const internal::Array<T> from(queue, std::vector<T>(b.begin(), b.end()));
  internal::Array<T> to(queue, std::vector<T>(b.size(), NAN));
  EXPECT_OK(solver.Solve(DenseView<const T>::ColumnMajor(from.data(), n, columns),
                         DenseView<T>::ColumnMajor(to.data(), n, columns), queue.stream()));
  const std::vector<T> x = to.Download(queue);
  return {x.begin(), x.end()};
}

template std::vector<double> SolveOn(const internal::Queue&, SparseCholesky<float>&,
                                     const std::vector<double>&);
template std::vector<double> SolveOn(const internal::Queue&, SparseCholesky<double>&,
                                     const std::vector<double>&);

}  // namespace occator::test
