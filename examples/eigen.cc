// Solves a small heat equation with Eigen's types.

#include <occator/eigen.h>

#include <iostream>

int main() {
  const int n = 1000;
  Eigen::SparseMatrix<double> a(n, n);
  a.reserve(Eigen::VectorXi::Constant(n, 2));
  for (int i = 0; i < n; ++i) {
    a.insert(i, i) = 3;
    if (i + 1 < n) a.insert(i + 1, i) = -1;
  }
  const Eigen::VectorXd b = Eigen::VectorXd::Ones(n);

  occator::EigenLLT<Eigen::SparseMatrix<double>> solver(a);  // Was Eigen::SimplicialLLT.
  const Eigen::VectorXd x = solver.solve(b);
  if (solver.info() != Eigen::Success) {
    std::cerr << solver.status().message() << "\n";
    return 1;
  }

  const double residual = (a.selfadjointView<Eigen::Lower>() * x - b).norm();
  std::cout << "residual " << residual << "\n";
  return residual < 1e-12 ? 0 : 1;
}
