// Steps of the heat equation on a rod: one factor serves many solves, and then takes new values.

#include <occator/sparse_cholesky.h>

#include <iostream>
#include <vector>

int main() {
  // The lower triangle of I + L, as triplets.
  constexpr int kSize = 1000;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  for (int i = 0; i < kSize; ++i) {
    for (int j = i == 0 ? 0 : i - 1; j <= i; ++j) {
      rows.push_back(i);
      columns.push_back(j);
      values.push_back(i == j ? 3 : -1);
    }
  }

  occator::SparseCholesky<double> solver;
  occator::Status status =
      solver.Factorize(occator::SparseMatrixView<double>::Coo(kSize, kSize, rows, columns, values));
  std::vector<double> heat(kSize, 0);
  heat[kSize / 2] = 1;
  for (int step = 0; step < 100 && status.ok(); ++step) status = solver.Solve(heat, heat);

  for (double& value : values) value *= 2;
  if (status.ok()) status = solver.Refactorize(values);
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << "the middle is at " << heat[kSize / 2] << ", and log det 2 A is "
            << solver.summary().log_determinant << '\n';
}
