#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_KERNELS_H_

#include <cmath>
#include <cstdint>
#include <cstring>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/accuracy/row_products.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/primitives/integer_atomics.h"

namespace occator::internal {

// The largest magnitude in each column of a block. Threads spread over several words for each, so
// that they seldom meet. Magnitudes are ordered as their bits are, with NaN above infinity.
struct ColumnMaxima {
  static constexpr int kWords = 32;

  OCCATOR_HOST_DEVICE void Add(int64_t row, int64_t column, double value) const {
    const double magnitude = fabs(value);
    AtomicWord bits = 0;
    memcpy(&bits, &magnitude, sizeof(bits));
    AtomicMax(words + column * kWords + row % kWords, bits);
  }
  OCCATOR_HOST_DEVICE double Of(int64_t column) const {
    AtomicWord bits = 0;
    for (int k = 0; k < kWords; ++k) {
      bits = words[column * kWords + k] > bits ? words[column * kWords + k] : bits;
    }
    double magnitude = 0;
    memcpy(&magnitude, &bits, sizeof(bits));
    return magnitude;
  }

  // Zero at the start.
  AtomicWord* words;
};

// r = b - A x. The errors of a plain sum would keep the corrections large, and with them what the
// factor adds to the backward error.
template <typename T>
struct Residual {
  OCCATOR_HOST_DEVICE double Vector(int row, int column) const { return -At(x, row, column); }
  OCCATOR_HOST_DEVICE void Finish(int row, int column, CompensatedSum product) const {
    product.Add(At(b, row, column));
    At(r, row, column) = static_cast<T>(product.value());
  }

  SymmetricRows a;
  int num_columns;
  DenseView<const T> b;
  DenseView<const T> x;
  DenseView<T> r;
};

// The right-hand sides that a factor is tested with. All but the last are A x for an x of moderate
// size: a random b has a huge solution, which hides the error of the inverted blocks.
enum TestCase {
  // Gives equal terms, whose rounding errors add up.
  kConstant,
  // Noise over S, with the error measured in the scaling of Â. It finds errors in rows that are too
  // small to show in the promised norm.
  kScaledNoise,
  // Varies slowly, so that the large entries of the inverted blocks cancel.
  kSmooth,
  // Noise. For a factor in less precision than x this is b itself, since refinement then converges
  // most slowly in the directions that a random b's solution has.
  kNoise,
  kNumTestCases,
};

// The row whose entry of S scales `row` in a test.
OCCATOR_HOST_DEVICE inline int ScalingRow(int test, int row) {
  return test == kScaledNoise ? row : 0;
}

// The x of the first `num_tests` tests, by rows.
template <typename T>
struct MakeTestSolutions {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const auto row = static_cast<int>(index / num_tests);
    const auto test = static_cast<int>(index % num_tests);
    double entry = Noise(row + int64_t{test} * a.num_rows);
    if (test == kConstant) entry = 0.7390851332151607;
    if (test == kSmooth) entry = 1 - 0.3 * row / a.num_rows;
    x[index] = static_cast<T>(entry / a.diagonal.Scale(ScalingRow(test, row)));
  }

  SymmetricRows a;
  int num_tests;
  T* x;
};

// Their b.
template <typename T>
struct MakeTests {
  OCCATOR_HOST_DEVICE double Vector(int row, int test) const {
    return x[int64_t{row} * num_columns + test];
  }
  OCCATOR_HOST_DEVICE void Finish(int row, int test, CompensatedSum product) const {
    b[int64_t{row} * num_columns + test] = static_cast<T>(
        test == kNoise && has_random_b ? a.diagonal.Scale(row) * Noise(row) : product.value());
  }

  SymmetricRows a;
  int num_columns;
  KernelFlag has_random_b;
  const T* x;
  T* b;
};

// r = b - A x for the tests, and the largest entries of S⁻¹ |r| and of S⁻¹ (|b| + |A| |x|).
template <typename T>
struct MeasureTests {
  OCCATOR_HOST_DEVICE double Vector(int row, int test) const {
    return -x[int64_t{row} * num_columns + test];
  }
  OCCATOR_HOST_DEVICE void Finish(int row, int test, CompensatedSum product) const {
    const int64_t index = int64_t{row} * num_columns + test;
    product.Add(b[index]);
    r[index] = static_cast<T>(product.value());
    const double scale = a.diagonal.Scale(ScalingRow(test, row));
    maxima.Add(row, test, product.value() / scale);
    maxima.Add(row, kNumTestCases + test, product.magnitude / scale);
  }

  SymmetricRows a;
  int num_columns;
  const T* b;
  const T* x;
  T* r;
  ColumnMaxima maxima;
};

// These three take a block to a factor's precision and back. Each column is scaled by a power of
// two on the way, since b and its residuals need not be in the range of float.
template <typename T>
struct FindColumnMaxima {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t row = index / block.num_columns;
    const int64_t column = index % block.num_columns;
    maxima.Add(row, column, At(block, row, column));
  }

  DenseView<const T> block;
  ColumnMaxima maxima;
};

struct FindColumnScales {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    int exponent = 0;
    if (IsFinite(maxima.Of(column))) frexp(maxima.Of(column), &exponent);
    scales[column] = ldexp(1.0, exponent < -1000 ? -1000 : (exponent > 1000 ? 1000 : exponent));
  }

  ColumnMaxima maxima;
  double* scales;
};

template <typename From, typename To>
struct ConvertColumns {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t row = index / to.num_columns;
    const int64_t column = index % to.num_columns;
    const double value = At(from, row, column);
    At(to, row, column) =
        static_cast<To>(divides ? value / scales[column] : value * scales[column]);
  }

  DenseView<const From> from;
  DenseView<To> to;
  const double* scales;
  KernelFlag divides;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_KERNELS_H_
