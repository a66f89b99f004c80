#include "tests/sparse/reference.h"

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "internal/device/array.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using EigenMatrix = Eigen::SparseMatrix<double>;

EigenMatrix ToEigen(const Entries& entries) {
  std::vector<Eigen::Triplet<double>> triplets;
  for (size_t k = 0; k < entries.values.size(); ++k) {
    triplets.emplace_back(entries.rows[k], entries.columns[k], entries.values[k]);
  }
  EigenMatrix matrix(entries.num_rows, entries.num_columns);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

Eigen::VectorXd ToEigen(const Vector& x) {
  return Eigen::Map<const Eigen::VectorXd>(x.data(), static_cast<Eigen::Index>(x.size()));
}

Vector FromEigen(const Eigen::VectorXd& x) { return {x.data(), x.data() + x.size()}; }

template <typename T>
Vector ApplyOn(const internal::Queue& queue, const LinearOperator<T>& matrix, const Vector& x) {
  const internal::Array<T> from(queue, std::vector<T>(x.begin(), x.end()));
  internal::Array<T> to(queue, std::vector<T>(matrix.num_rows(), NAN));
  EXPECT_OK(matrix.Apply(from.data(), to.data(), queue.stream()));
  const std::vector<T> y = to.Download(queue);
  return {y.begin(), y.end()};
}

}  // namespace

void Entries::Add(int row, int column, double value) {
  rows.push_back(row);
  columns.push_back(column);
  values.push_back(value);
}

Entries Entries::Transposed() const { return {num_columns, num_rows, columns, rows, values}; }

Entries Entries::Lower() const {
  Entries lower = {num_rows, num_columns};
  for (size_t k = 0; k < values.size(); ++k) {
    if (columns[k] <= rows[k]) lower.Add(rows[k], columns[k], values[k]);
  }
  return lower;
}

Entries FromRows(const std::vector<Vector>& rows) {
  Entries matrix = {static_cast<int>(rows.size()), static_cast<int>(rows[0].size())};
  for (int i = 0; i < matrix.num_rows; ++i) {
    for (int j = 0; j < matrix.num_columns; ++j) {
      if (rows[i][j] != 0) matrix.Add(i, j, rows[i][j]);
    }
  }
  return matrix;
}

Entries RandomBlocks(int block_rows, int block_columns, int block_size, int per_row, int seed) {
  std::mt19937 random(seed);
  std::vector<std::pair<int, int>> blocks;
  for (int row = 0; row < block_rows && block_columns > 0; ++row) {
    if (row == block_rows / 2) {
      for (int column = 0; column < block_columns; ++column) blocks.emplace_back(row, column);
    } else if (random() % 3 != 0) {
      for (auto k = random() % per_row + 1; k > 0; --k) {
        blocks.emplace_back(row, random() % block_columns);
      }
    }
  }
  std::shuffle(blocks.begin(), blocks.end(), random);
  Entries matrix = {block_rows * block_size, block_columns * block_size};
  for (const auto& [row, column] : blocks) {
    for (int k = 0; k < block_size * block_size; ++k) {
      matrix.Add(row * block_size + k % block_size, column * block_size + k / block_size, 0);
    }
  }
  matrix.values = RandomVector(static_cast<int64_t>(matrix.values.size()), seed);
  return matrix;
}

Entries RandomPositiveDefinite(int block_rows, int block_size, int per_row, int seed) {
  Entries half = RandomBlocks(block_rows, block_rows, block_size, per_row, seed);
  for (int i = 0; i < half.num_rows; ++i) {
    for (int j = i - i % block_size; j < i; ++j) half.Add(i, j, std::sin(i + j));
  }
  Entries matrix = {half.num_rows, half.num_rows};
  Vector diagonal(half.num_rows, 0.1);
  for (size_t k = 0; k < half.values.size(); ++k) {
    matrix.Add(half.rows[k], half.columns[k], half.values[k]);
    matrix.Add(half.columns[k], half.rows[k], half.values[k]);
    diagonal[half.rows[k]] += std::abs(half.values[k]);
    diagonal[half.columns[k]] += std::abs(half.values[k]);
  }
  for (int i = 0; i < half.num_rows; ++i) matrix.Add(i, i, diagonal[i]);
  return matrix;
}

Entries GridLaplacian(int width, int height) {
  Entries matrix = {width * height, width * height};
  for (int i = 0; i < matrix.num_rows; ++i) matrix.Add(i, i, 4);
  for (const auto& [i, j] : GridEdges(width, height, 1)) {
    matrix.Add(i, j, -1);
    matrix.Add(j, i, -1);
  }
  return matrix;
}

Compressed EigenCsr(const Entries& matrix) {
  const EigenMatrix t = ToEigen(matrix.Transposed());
  return {{t.outerIndexPtr(), t.outerIndexPtr() + t.outerSize() + 1},
          {t.innerIndexPtr(), t.innerIndexPtr() + t.nonZeros()},
          {t.valuePtr(), t.valuePtr() + t.nonZeros()}};
}

Vector EigenProduct(const Entries& matrix, const Vector& x) {
  return FromEigen(ToEigen(matrix) * ToEigen(x));
}

Vector EigenSolve(const Entries& matrix, const Vector& b) {
  return FromEigen(Eigen::SimplicialLDLT<EigenMatrix>(ToEigen(matrix)).solve(ToEigen(b)));
}

int EigenCgIterations(const Entries& matrix, const Vector& b, double tolerance) {
  const EigenMatrix a = ToEigen(matrix);
  Eigen::ConjugateGradient<EigenMatrix, Eigen::Lower | Eigen::Upper> solver(a);
  solver.setTolerance(tolerance);
  const Eigen::VectorXd x = solver.solve(ToEigen(b));
  // Eigen does not count the iteration that converges.
  return static_cast<int>(solver.iterations()) + 1;
}

double Norm(const Vector& x) {
  long double sum = 0;
  for (const long double element : x) sum += element * element;
  return static_cast<double>(std::sqrt(sum));
}

Vector Combine(const Vector& a, double factor, const Vector& b) {
  EXPECT_EQ(a.size(), b.size());
  Vector sum = a;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) sum[i] += factor * b[i];
  return sum;
}

double Distance(const Vector& a, const Vector& b) {
  return Norm(Combine(a, -1, b)) / (Norm(b) > 0 ? Norm(b) : 1);
}

double RelativeResidual(const Entries& matrix, const Vector& b, const Vector& x) {
  return Distance(EigenProduct(matrix, x), b);
}

DeviceSparseMatrix<double> MatrixTest::OnDevice(const Entries& entries) const {
  DeviceSparseMatrix<double> matrix(context());
  EXPECT_OK(matrix.Assign(entries.view()));
  return matrix;
}

DeviceSparseMatrix<float> MatrixTest::OnDeviceInFloat(const Entries& entries) const {
  const std::vector<float> values(entries.values.begin(), entries.values.end());
  DeviceSparseMatrix<float> matrix(context());
  EXPECT_OK(matrix.Assign({entries.view().pattern, values}));
  return matrix;
}

Vector MatrixTest::Apply(const LinearOperator<double>& matrix, const Vector& x) const {
  return ApplyOn(queue(), matrix, x);
}

Vector MatrixTest::Apply(const LinearOperator<float>& matrix, const Vector& x) const {
  return ApplyOn(queue(), matrix, x);
}

}  // namespace occator::test
