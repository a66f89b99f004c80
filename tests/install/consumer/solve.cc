#include <occator/sparse_cholesky.h>

#include <cmath>
#include <iostream>
#include <vector>

// [4 2; 2 3] (1, 2) = (8, 8)
int main() {
  const std::vector<int> rows = {0, 1, 1};
  const std::vector<int> columns = {0, 0, 1};
  const std::vector<double> values = {4, 2, 3};
  std::vector<double> x = {8, 8};

  occator::SparseCholesky<double> solver;
  occator::Status status =
      solver.Factorize(occator::SparseMatrixView<double>::Coo(2, 2, rows, columns, values));
  if (status.ok()) status = solver.Solve(x, x);
  std::cout << x[0] << ' ' << x[1] << ' ' << status.message() << '\n';
  return status.ok() && std::hypot(x[0] - 1, x[1] - 2) < 1e-14 ? 0 : 1;
}
