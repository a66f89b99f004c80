// Elementwise work on vectors.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_VECTOR_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_VECTOR_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "internal/least_squares/problem/solver_device.h"

namespace occator::internal {

// y = scale · x, in another type.
template <typename From, typename To>
struct ScaleAndConvert {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const { y[i] = static_cast<To>(scale * x[i]); }

  double scale;
  const From* x;
  To* y;
};

struct MultiplyByDiagonal {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const { y[i] = diagonal[i] * x[i]; }

  const double* diagonal;
  const double* x;
  double* y;
};

// The sums are a · b and a · a, and maxima[0] is 0 unless `finds_largest` asks for the largest
// |aᵢ|.
struct InnerProducts : TallySums<2> {
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    sums[0] += a[i] * b[i];
    sums[1] += a[i] * a[i];
    if (finds_largest) AtomicMax(&tally->maxima[0], OrderedBits(fabs(a[i])));
  }

  const double* a;
  const double* b;
  int64_t finds_largest;
};

// out = (αa + βb) · D^power, for a power of −½, 0 or ½.
struct CombineVectors {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const double sum = alpha * a[i] + beta * b[i];
    out[i] = power == 0 ? sum : (power > 0 ? sum * sqrt(diagonal[i]) : sum / sqrt(diagonal[i]));
  }

  double alpha;
  const double* a;
  double beta;
  const double* b;
  const double* diagonal;
  double power;
  double* out;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_VECTOR_KERNELS_H_
