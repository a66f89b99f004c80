// From an information matrix to the weights that the models of pose_graph.h hold. Host only.

#ifndef OCCATOR_RESIDUALS_INFORMATION_H_
#define OCCATOR_RESIDUALS_INFORMATION_H_

#include <algorithm>
#include <cmath>
#include <limits>

namespace occator {
namespace internal {

// The upper triangular Cholesky factor. False unless the matrix is positive definite.
template <int N>
bool CholeskyRoot(const double* matrix, double* root) {
  for (int i = 0; i < N; ++i) {
    std::fill_n(root + i * N, i, 0.0);
    for (int j = i; j < N; ++j) {
      double sum = matrix[i * N + j];
      for (int k = 0; k < i; ++k) sum -= root[k * N + i] * root[k * N + j];
      if (j == i && !(sum > 0)) return false;
      root[i * N + j] = j == i ? std::sqrt(sum) : sum / root[i * N + i];
    }
  }
  return true;
}

// Jacobi's method. Leaves the eigenvalues on the diagonal of `a`, and the eigenvectors as rows.
template <int N>
void Diagonalize(double* a, double* vectors) {
  for (int i = 0; i < N * N; ++i) vectors[i] = i / N == i % N;
  // Convergence is quadratic, and takes about 6 sweeps.
  for (int sweep = 0, turned = 1; sweep < 30 && turned; ++sweep) {
    turned = 0;
    for (int p = 0; p < N; ++p) {
      for (int q = p + 1; q < N; ++q) {
        const double app = a[p * N + p], aqq = a[q * N + q], apq = a[p * N + q];
        if (std::abs(apq) <= 1e-17 * (std::abs(app) + std::abs(aqq))) continue;
        turned = 1;
        const double ratio = (aqq - app) / (2 * apq);
        const double tangent =
            std::copysign(1.0, ratio) / (std::abs(ratio) + std::hypot(ratio, 1.0));
        const double c = 1 / std::hypot(tangent, 1.0), s = tangent * c;
        const auto turn = [c, s](double& x, double& y) {
          const double first = c * x - s * y;
          y = s * x + c * y;
          x = first;
        };
        for (int k = 0; k < N; ++k) turn(a[p * N + k], a[q * N + k]);
        for (int k = 0; k < N; ++k) turn(a[k * N + p], a[k * N + q]);
        for (int k = 0; k < N; ++k) turn(vectors[p * N + k], vectors[q * N + k]);
        a[p * N + q] = a[q * N + p] = 0;
      }
    }
  }
}

}  // namespace internal

// Finds a W with WᵀW = information. Both are N x N and row-major, and only the upper triangle of
// `information` is read. It may be singular. If it has negative eigenvalues beyond rounding, they
// are taken as 0 and the result is false.
template <int N>
bool SqrtInformation(const double* information, double* sqrt_information) {
  double a[N * N];
  for (int i = 0; i < N; ++i) {
    for (int j = i; j < N; ++j) a[i * N + j] = a[j * N + i] = information[i * N + j];
  }
  if (internal::CholeskyRoot<N>(a, sqrt_information)) return true;
  internal::Diagonalize<N>(a, sqrt_information);
  double lowest = 0, highest = 0;
  for (int i = 0; i < N; ++i) {
    const double value = a[i * N + i];
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    for (int j = 0; j < N; ++j) sqrt_information[i * N + j] *= std::sqrt(std::max(value, 0.0));
  }
  return lowest >= -N * std::numeric_limits<double>::epsilon() * highest;
}

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_INFORMATION_H_
