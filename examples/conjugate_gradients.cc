// Conjugate gradients with three preconditioners, on the last device of this machine.

#include <occator/conjugate_gradients.h>
#include <occator/preconditioners.h>

#include <iostream>
#include <vector>

#include "set_up.h"

using example::Check;

int main() {
  const occator::Context context = example::LastDevice();

  // The lower triangle of a grid's Laplacian.
  constexpr int kSide = 50;
  const int n = kSide * kSide;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  for (int i = 0; i < n; ++i) {
    for (const int j : {i - kSide, i % kSide > 0 ? i - 1 : -1, i}) {
      if (j < 0) continue;
      rows.push_back(i);
      columns.push_back(j);
      values.push_back(i == j ? 4 : -1);
    }
  }
  const std::vector<double> b(n, 1);
  std::vector<double> x(n);

  occator::DeviceSparseMatrix<double> a(context);
  Check(a.AssignSymmetric(occator::SparseMatrixView<double>::Coo(n, n, rows, columns, values)));
  occator::IncompleteCholesky<double> ic0;
  Check(ic0.Compute(a));
  occator::ConjugateGradients<double> solver;
  solver.options().relative_tolerance = 1e-10;
  Check(solver.Solve(a, ic0, b, x));
  std::cout << "IC(0): " << solver.summary().iterations << " iterations\n";

  occator::JacobiPreconditioner<double> jacobi;
  Check(jacobi.Compute(a));
  Check(solver.Solve(a, jacobi, b, x));
  std::cout << "Jacobi: " << solver.summary().iterations << " iterations\n";

  occator::SparseCholesky<float> factor;
  Check(factor.Factorize(a.view()));
  occator::CholeskyPreconditioner<double, float> cholesky(context);
  Check(cholesky.Assign(&factor));
  Check(solver.Solve(a, cholesky, b, x));
  std::cout << "a factor in float: " << solver.summary().iterations << " iterations\n";
}
