// The kernels that test a factor. They work in the scaling Â = S⁻¹ A S⁻¹, S = √diag(A), in which
// Cholesky's accuracy is decided.

#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_PROBE_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_PROBE_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "internal/cholesky/storage/dense.h"
#include "internal/device/for_each.h"

namespace occator::internal {

// A fixed pseudo-random number in [-1, 1) for each index.
OCCATOR_HOST_DEVICE inline double Noise(int64_t index) {
  uint64_t bits = (static_cast<uint64_t>(index) + 1) * 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 31)) * 0xd1342543de82ef95;
  return static_cast<double>(bits >> 11) * 0x1p-52 - 1;
}

// The larger, or NaN if either is.
OCCATOR_HOST_DEVICE inline double Larger(double a, double b) { return a < b || b != b ? b : a; }

// The values of a LowerPattern.
struct Diagonal {
  OCCATOR_HOST_DEVICE double Scale(int64_t row) const { return sqrt(lower[offsets[row]]); }

  const int* offsets;
  const double* lower;
};

// b = S v, with v the noise.
template <typename T>
struct ScaleNoise {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    b[i] = static_cast<T>(diagonal.Scale(i) * Noise(i));
  }

  Diagonal diagonal;
  T* b;
};

struct InverseSample {
  double v_dot_w = 0;
  double w_dot_w = 0;
  double largest = 0;
};

// Of w = S x, over each run of rows.
template <typename T>
struct SampleInverse {
  OCCATOR_HOST_DEVICE void operator()(int64_t part) const {
    InverseSample sample;
    for (int64_t i = part * run; i < (part + 1) * run && i < num_rows; ++i) {
      const double w = diagonal.Scale(i) * x[i];
      sample.v_dot_w += Noise(i) * w;
      sample.w_dot_w += w * w;
      sample.largest = Larger(sample.largest, fabs(w));
    }
    samples[part] = sample;
  }

  Diagonal diagonal;
  const T* x;
  int64_t num_rows;
  int64_t run;
  InverseSample* samples;
};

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

// A sum of products, with the rounding errors of each product and addition added back.
class CompensatedSum {
 public:
  OCCATOR_HOST_DEVICE explicit CompensatedSum(double start) : sum_(start) {}

  OCCATOR_HOST_DEVICE void AddProduct(double a, double b) {
    // Written so, the product is not fused with the sum.
    const double term = fma(a, b, 0.0);
    const double next = sum_ + term;
    const double added = next - sum_;
    lost_ += (sum_ - (next - added)) + (term - added) + fma(a, b, -term);
    sum_ = next;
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

inline constexpr int kNumTestSolutions = 6;

// The row whose entry of S scales `row` in a test. The first test finds errors that badly scaled
// rows would hide. The others scale all rows alike, as the promised backward error does.
OCCATOR_HOST_DEVICE inline int64_t ScalingRow(int test, int64_t row) { return test == 0 ? row : 0; }

// b = A x for an x with S x of size 1. A random b would have a huge solution, which hides the
// error. A smooth kernel damps noise, so that all but the last test have `test` changes of sign
// under it.
template <typename T>
struct ProductWithSmallSolution {
  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    const double waves_per_row = (test + 1.0) / static_cast<double>(num_rows);
    double sum = 0;
    a.ForRow(row, [&](int j, double value) {
      const double wave = 1 - 2 * (static_cast<int>(j * waves_per_row) % 2);
      const double noise = Noise(j + test * num_rows);
      const double x = test + 1 < kNumTestSolutions ? wave + noise / 4 : noise;
      sum += value * x / a.diagonal.Scale(ScalingRow(test, j));
    });
    b[row] = static_cast<T>(sum);
  }

  SymmetricRows a;
  int64_t num_rows;
  int test;
  T* b;
};

struct ErrorSample {
  double residual = 0;
  double magnitude = 0;
};

// The largest entries of S⁻¹ |b - A x| and S⁻¹ (|b| + |A| |x|) over each run of rows.
template <typename T>
struct SampleError {
  OCCATOR_HOST_DEVICE void operator()(int64_t part) const {
    ErrorSample sample;
    for (int64_t i = part * run; i < (part + 1) * run && i < num_rows; ++i) {
      CompensatedSum residual(b[i]);
      double magnitude = fabs(residual.value());
      a.ForRow(i, [&](int j, double value) {
        residual.AddProduct(-value, x[j]);
        magnitude += fabs(value * x[j]);
      });
      const double scale = a.diagonal.Scale(ScalingRow(test, i));
      sample.residual = Larger(sample.residual, fabs(residual.value()) / scale);
      sample.magnitude = Larger(sample.magnitude, magnitude / scale);
    }
    samples[part] = sample;
  }

  SymmetricRows a;
  const T* b;
  const T* x;
  int64_t num_rows;
  int test;
  int64_t run;
  ErrorSample* samples;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_PROBE_KERNELS_H_
