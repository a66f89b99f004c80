// The kernels of the ConditionProbe. They work in the scaling Â = S⁻¹ A S⁻¹, S = √diag(A), in which
// Cholesky's accuracy is decided.

#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_PROBE_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_PROBE_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "internal/device/for_each.h"

namespace occator::internal {

// A fixed pseudo-random number in [-1, 1) for each index.
OCCATOR_HOST_DEVICE inline double Noise(int64_t index) {
  uint64_t bits = (static_cast<uint64_t>(index) + 1) * 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 31)) * 0xd1342543de82ef95;
  return static_cast<double>(bits >> 11) * 0x1p-52 - 1;
}

// The values of a LowerPattern.
struct Diagonal {
  OCCATOR_HOST_DEVICE double Scale(int64_t row) const { return sqrt(lower[offsets[row]]); }

  const int* offsets;
  const double* lower;
};

// The vector v that is probed with: noise, and a small constant. The null vector of a Laplacian is
// positive, and the constant keeps v from being nearly orthogonal to it by chance.
struct ProbeVector {
  OCCATOR_HOST_DEVICE double operator[](int64_t i) const { return Noise(i) + constant; }

  double constant;
};

// b = S v. S is kept unless `scales` is null, since the diagonal is spread over all of A.
template <typename T>
struct ScaleProbe {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const double scale = diagonal.Scale(i);
    if (scales != nullptr) scales[i] = static_cast<T>(scale);
    b[i] = static_cast<T>(scale * v[i]);
  }

  Diagonal diagonal;
  ProbeVector v;
  T* scales;
  T* b;
};

// Of Â. Each may be NaN if the solve overflowed.
struct Conditioning {
  // An estimate from above: the Rayleigh quotient of w = Â⁻¹ v.
  double smallest_eigenvalue = 1;
  // The mean number of entries in a row of A, weighted by the squares of w.
  double row_length = 1;
  // vᵀ Â⁻¹ v.
  double quadratic_form = 0;
};

// A Reducer's body, for y = L⁻¹ b. It finds only the quadratic form.
template <typename T>
struct MeasureForwardProbe {
  static constexpr int kNumSums = 1;

  OCCATOR_HOST_DEVICE bool Begin() const { return true; }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    sums[0] += static_cast<double>(y[i]) * y[i];
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const { result->quadratic_form = sums[0]; }

  const T* y;
  // Pinned.
  Conditioning* result;
};

// A Reducer's body, for x = A⁻¹ b and so w = S x.
template <typename T>
struct MeasureProbe {
  static constexpr int kNumSums = 3;

  OCCATOR_HOST_DEVICE bool Begin() const { return true; }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    const double w = static_cast<double>(scales[i]) * x[i];
    sums[0] += v[i] * w;
    sums[1] += w * w;
    sums[2] += w * w * row_lengths[i];
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    *result = {sums[0] / sums[1], sums[2] / sums[1], sums[0]};
  }

  const T* scales;
  ProbeVector v;
  const int* row_lengths;
  const T* x;
  // Pinned.
  Conditioning* result;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_PROBE_KERNELS_H_
