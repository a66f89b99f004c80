// Dense algebra on blocks small enough for one thread. Matrices are stored by rows.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_SMALL_MATRICES_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_SMALL_MATRICES_H_

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "internal/device/for_each.h"

namespace occator::internal {

// Calls body(width). The widths of points, poses and cameras come as constants, so that the
// body's loops unroll.
template <int... kCommon, typename Body>
OCCATOR_HOST_DEVICE void WithWidth(int width, const Body& body) {
  const bool common =
      ((width == kCommon && (body(std::integral_constant<int, kCommon>()), true)) || ...);
  if (!common) body(width);
}

// λD, which is added to the diagonal of JᵀJ.
struct Damping {
  OCCATOR_HOST_DEVICE double operator[](int64_t index) const { return lambda * diagonal[index]; }

  const double* diagonal;
  double lambda;
};

namespace small {

// y += scale · A x.
template <typename Width>
OCCATOR_HOST_DEVICE void AddProduct(int height, Width width, double scale, const double* a,
                                    const double* x, double* __restrict__ y) {
  for (int i = 0; i < height; ++i, a += width) {
    double sum = 0;
    for (int j = 0; j < width; ++j) sum += a[j] * x[j];
    y[i] += scale * sum;
  }
}

// y = Aᵀ x, where x(i) gives an element.
template <typename Width, typename Vector>
OCCATOR_HOST_DEVICE void MultiplyTransposed(int height, Width width, const double* __restrict__ a,
                                            const Vector& x, double* __restrict__ y) {
  for (int j = 0; j < width; ++j) y[j] = 0;
  for (int i = 0; i < height; ++i, a += width) {
    const double element = x(i);
    for (int j = 0; j < width; ++j) y[j] += a[j] * element;
  }
}

// Writes the lower triangle of L⁻¹, for L Lᵀ = A + diag(damping).
template <typename Width>
OCCATOR_HOST_DEVICE void InvertFactor(Width n, const double* __restrict__ a, const Damping& damping,
                                      double* __restrict__ l) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; ++k) sum -= l[i * n + k] * l[j * n + k];
      if (j < i) {
        l[i * n + j] = sum * l[j * n + j];
      } else {
        // A is semidefinite, as for a point seen once: a smaller pivot is rounding error.
        const double least = DBL_EPSILON * a[i * n + i];
        l[i * n + i] = 1 / sqrt((sum < least ? least : sum) + damping[i]);
      }
    }
  }
  for (int i = 1; i < n; ++i) {
    for (int j = 0; j < i; ++j) {
      double sum = 0;
      for (int k = j; k < i; ++k) sum += l[i * n + k] * l[k * n + j];
      l[i * n + j] = -sum * l[i * n + i];
    }
  }
}

// y = T x, for a lower triangular T.
template <typename Width>
OCCATOR_HOST_DEVICE void MultiplyLower(Width n, const double* t, const double* x,
                                       double* __restrict__ y) {
  for (int i = 0; i < n; ++i) {
    double sum = 0;
    for (int j = 0; j <= i; ++j) sum += t[i * n + j] * x[j];
    y[i] = sum;
  }
}

// x = Tᵀ x.
template <typename Width>
OCCATOR_HOST_DEVICE void MultiplyLowerTransposed(Width n, const double* t, double* __restrict__ x) {
  for (int j = 0; j < n; ++j) {
    double sum = 0;
    for (int i = j; i < n; ++i) sum += t[i * n + j] * x[i];
    x[j] = sum;
  }
}

}  // namespace small

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_SMALL_MATRICES_H_
