// A Gaussian random walk with the precision matrix A: its variances, a sample, and the precision of
// its two ends alone.

#include <occator/schur_complement.h>
#include <occator/sparse_cholesky.h>

#include <iostream>
#include <random>
#include <vector>

int main() {
  // The lower triangle, as triplets. The walk starts from 0, in steps of variance 1.
  constexpr int kSize = 1000;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  for (int i = 0; i < kSize; ++i) {
    for (int j = i == 0 ? 0 : i - 1; j <= i; ++j) {
      rows.push_back(i);
      columns.push_back(j);
      values.push_back(i != j ? -1 : i + 1 < kSize ? 2 : 1);
    }
  }
  const auto a = occator::SparseMatrixView<double>::Coo(kSize, kSize, rows, columns, values);

  occator::SparseCholesky<double> solver;
  occator::Status status = solver.Factorize(a);
  std::vector<double> variances(kSize);
  if (status.ok()) status = solver.InverseDiagonal(variances);

  std::mt19937 random(std::random_device{}());
  std::normal_distribution<double> normal;
  std::vector<double> y(kSize);
  for (double& entry : y) entry = normal(random);
  std::vector<int> order(kSize);
  if (status.ok()) status = solver.SolveLt(y, y);
  if (status.ok()) status = solver.Permutation(order);
  std::vector<double> sample(kSize);
  for (int k = 0; k < kSize; ++k) sample[order[k]] = y[k];

  const std::vector<int> keep = {0, kSize - 1};
  std::vector<double> s(4);
  if (status.ok()) {
    status =
        occator::SchurComplement(a, keep, occator::DenseView<double>::RowMajor(s.data(), 2, 2));
  }

  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << "the walk ends at " << sample.back() << ", with a variance of " << variances.back()
            << "; given its first step, the variance is " << 1 / s[3] << '\n';
}
