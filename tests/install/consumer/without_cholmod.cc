#include <occator/sparse_cholesky.h>

#include <cmath>
#include <iostream>
#include <string>
#include <vector>

// A dense matrix with few solves on one thread is the job for which CHOLMOD is most attractive.
int main() {
  constexpr int kSize = 800;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  for (int j = 0; j < kSize; ++j) {
    for (int i = j; i < kSize; ++i) {
      rows.push_back(i);
      columns.push_back(j);
      values.push_back(i == j ? kSize + 1 : 1);
    }
  }
  const auto a = occator::SparseMatrixView<double>::Coo(kSize, kSize, rows, columns, values);
  occator::SparseCholeskyOptions options;
  options.workload = occator::Workload::kFewSolves;
  options.ordering = occator::Ordering::kMinimumDegree;
  options.num_threads = 1;
  occator::SparseCholesky<double> solver(options);
  std::vector<double> x(kSize, 2 * kSize);
  const bool solved =
      solver.Factorize(a).ok() && solver.Solve(x, x).ok() && std::abs(x[0] - 1) < 1e-12;

  options.factorizer = occator::Factorizer::kCholmod;
  const std::string refusal = occator::SparseCholesky<double>(options).Factorize(a).message();
  std::cout << x[0] << ' ' << refusal << '\n';
  return solved && refusal.find("OCCATOR_CHOLMOD=OFF") != std::string::npos ? 0 : 1;
}
