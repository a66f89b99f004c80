#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_KERNELS_H_

#include <cmath>
#include <cstdint>
#include <cstring>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/primitives/integer_atomics.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal {

// Both triangles of A by rows, with the values of its LowerPattern.
struct SymmetricRows {
  struct Entry {
    int column;
    int position;
  };

  // Calls visit(column, value) for each entry of a row.
  template <typename Visit>
  OCCATOR_HOST_DEVICE void ForRow(int64_t row, const Visit& visit) const {
    for (int k = left_offsets[row]; k < left_offsets[row + 1]; ++k) {
      visit(left[k].column, diagonal.lower[left[k].position]);
    }
    for (int k = diagonal.offsets[row]; k < diagonal.offsets[row + 1]; ++k) {
      visit(rows[k], diagonal.lower[k]);
    }
  }

  Diagonal diagonal;
  const int* rows;
  // The entries left of the diagonal.
  const int* left_offsets;
  const Entry* left;
};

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

// A sum of products, with the rounding errors of each product and addition added back.
class CompensatedSum {
 public:
  OCCATOR_HOST_DEVICE explicit CompensatedSum(double start) : sum_(start) {}

  OCCATOR_HOST_DEVICE void AddProduct(double a, double b) {
#if defined(__CUDA_ARCH__) || defined(FP_FAST_FMA)
    // The compiler would fuse a plain product with the sum.
    const double term = fma(a, b, 0.0);
#else
    const double term = a * b;
#endif
    lost_ += TwoSum(&sum_, term) + fma(a, b, -term);
  }

  OCCATOR_HOST_DEVICE double value() const { return sum_ + lost_; }

 private:
  double sum_;
  double lost_ = 0;
};

// r = b - A x. The errors of a plain sum would keep the corrections large, and with them what the
// factor adds to the backward error.
template <typename T>
struct Residual {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t row = index / r.num_columns;
    const int64_t column = index % r.num_columns;
    CompensatedSum sum(At(b, row, column));
    a.ForRow(row, [&](int j, double value) { sum.AddProduct(-value, At(x, j, column)); });
    At(r, row, column) = static_cast<T>(sum.value());
  }

  SymmetricRows a;
  DenseView<const T> b;
  DenseView<const T> x;
  DenseView<T> r;
};

// The right-hand sides that a factor is tested with. All but the last are A x for an x of moderate
// size: a random b has a huge solution, which hides the error of the inverted blocks.
enum TestCase {
  // Noise over S, with the error measured in the scaling of Â. It finds errors in rows that are too
  // small to show in the promised norm.
  kScaledNoise,
  // Gives equal terms, whose rounding errors add up.
  kConstant,
  // Varies slowly, so that the large entries of the inverted blocks cancel.
  kSmooth,
  // Noise. For a factor in less precision than x this is b itself, since refinement then converges
  // most slowly in the directions that a random b's solution has.
  kNoise,
  kNumTestCases,
};

// The row whose entry of S scales `row` in a test.
OCCATOR_HOST_DEVICE inline int64_t ScalingRow(int64_t test, int64_t row) {
  return test == kScaledNoise ? row : 0;
}

// b has a column for each test, and is stored by rows.
template <typename T>
struct MakeTests {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t row = index / kNumTestCases;
    const int64_t test = index % kNumTestCases;
    if (test == kNoise && has_random_b) {
      b[index] = static_cast<T>(a.diagonal.Scale(row) * Noise(row));
      return;
    }
    double sum = 0;
    a.ForRow(row, [&](int j, double value) {
      double x = Noise(j + test * num_rows);
      if (test == kConstant) x = 0.7390851332151607;
      if (test == kSmooth) x = 1 - 0.3 * j / static_cast<double>(num_rows);
      sum += value * x / a.diagonal.Scale(ScalingRow(test, j));
    });
    b[index] = static_cast<T>(sum);
  }

  SymmetricRows a;
  int64_t num_rows;
  KernelFlag has_random_b;
  T* b;
};

// r = b - A x for the tests, and the largest entries of S⁻¹ |r| and of S⁻¹ (|b| + |A| |x|).
template <typename T>
struct MeasureTests {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t row = index / kNumTestCases;
    const int64_t test = index % kNumTestCases;
    CompensatedSum residual(b[index]);
    double magnitude = fabs(residual.value());
    a.ForRow(row, [&](int j, double value) {
      const double entry = x[int64_t{j} * kNumTestCases + test];
      residual.AddProduct(-value, entry);
      magnitude += fabs(value * entry);
    });
    r[index] = static_cast<T>(residual.value());
    const double scale = a.diagonal.Scale(ScalingRow(test, row));
    maxima.Add(row, test, residual.value() / scale);
    maxima.Add(row, kNumTestCases + test, magnitude / scale);
  }

  SymmetricRows a;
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
