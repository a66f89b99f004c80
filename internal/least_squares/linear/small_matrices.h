// Dense algebra on blocks small enough for one thread. Matrices are stored by rows, and a packed
// one has only its lower triangle.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_SMALL_MATRICES_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_SMALL_MATRICES_H_

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "internal/device/for_each.h"

namespace occator::internal {

template <int kValue>
using Constant = std::integral_constant<int, kValue>;

// Calls body(width). The widths of points, poses and cameras come as constants, so that the
// body's loops unroll.
template <int... kCommon, typename Body>
OCCATOR_HOST_DEVICE void WithWidth(int width, const Body& body) {
  const bool common = ((width == kCommon && (body(Constant<kCommon>()), true)) || ...);
  if (!common) body(width);
}

// Calls body(T()) for the type of a Jacobian's values.
template <typename Body>
void WithScalar(bool in_float, const Body& body) {
  in_float ? body(float()) : body(double());
}

OCCATOR_HOST_DEVICE constexpr int Packed(int row, int column) {
  return row * (row + 1) / 2 + column;
}

// A vector or a packed triangle: in registers if its width is a constant, and else at `memory`.
template <typename Width, bool kTriangle = false>
struct Local {
  OCCATOR_HOST_DEVICE explicit Local(double* memory) : values(memory) {}
  double* values;
};
template <int kWidth, bool kTriangle>
struct Local<Constant<kWidth>, kTriangle> {
  OCCATOR_HOST_DEVICE explicit Local(double* /*memory*/) {}
  double values[kTriangle ? Packed(kWidth, 0) : kWidth];  // NOLINT(modernize-avoid-c-arrays)
};

// λD, which is added to the diagonal of JᵀJ.
struct Damping {
  OCCATOR_HOST_DEVICE double operator[](int64_t index) const { return lambda * diagonal[index]; }

  const double* diagonal;
  double lambda;
};

namespace small {

// Replaces the packed A by L⁻¹, for L Lᵀ = A + diag(damping). A is semidefinite, as for a point
// that is seen once, so a pivot below `epsilon` times its diagonal entry is rounding error.
template <typename Width>
OCCATOR_HOST_DEVICE void InvertFactor(Width n, const Damping& damping, double epsilon, double* l) {
  for (int i = 0; i < n; ++i) {
    const double least = epsilon * fabs(l[Packed(i, i)]);
    for (int j = 0; j <= i; ++j) {
      double sum = l[Packed(i, j)];
      for (int k = 0; k < j; ++k) sum -= l[Packed(i, k)] * l[Packed(j, k)];
      l[Packed(i, j)] =
          j < i ? sum * l[Packed(j, j)] : 1 / sqrt((sum < least ? least : sum) + damping[i]);
    }
  }
  for (int i = 1; i < n; ++i) {
    for (int j = 0; j < i; ++j) {
      double sum = 0;
      for (int k = j; k < i; ++k) sum += l[Packed(i, k)] * l[Packed(k, j)];
      l[Packed(i, j)] = -sum * l[Packed(i, i)];
    }
  }
}

// x = L⁻ᵀL⁻¹x, given the packed L⁻¹.
template <typename Width>
OCCATOR_HOST_DEVICE void ApplyInverse(Width n, const double* inverse, double* __restrict__ x) {
  for (int i = n - 1; i >= 0; --i) {
    double sum = 0;
    for (int j = 0; j <= i; ++j) sum += inverse[Packed(i, j)] * x[j];
    x[i] = sum;
  }
  for (int j = 0; j < n; ++j) {
    double sum = 0;
    for (int i = j; i < n; ++i) sum += inverse[Packed(i, j)] * x[i];
    x[j] = sum;
  }
}

template <typename Width, typename T>
OCCATOR_HOST_DEVICE double Dot(Width n, const T* a, const double* x) {
  double sum = 0;
  for (int j = 0; j < n; ++j) sum += a[j] * x[j];
  return sum;
}

}  // namespace small

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_SMALL_MATRICES_H_
