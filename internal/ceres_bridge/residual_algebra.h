// What is done to the output of one cost function. Matrices are stored by rows.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_RESIDUAL_ALGEBRA_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_RESIDUAL_ALGEBRA_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace occator::internal {

// Fills with NaNs, so that a value which the user's code does not set is noticed.
inline void Poison(double* values, int64_t count) {
  if (count > 0) std::memset(values, 0xff, count * sizeof(double));
}

// On the bits, since that vectorizes: only an exponent of all ones carries into the sign.
inline bool AllFinite(const double* values, int64_t count) {
  constexpr uint64_t kExponentUnit = uint64_t{1} << 52;
  uint64_t carries = 0;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, values + i, sizeof(bits));
    carries |= (bits & (0x7ff * kExponentUnit)) + kExponentUnit;
  }
  return carries >> 63 == 0;
}

inline double SquaredNorm(const double* values, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += values[i] * values[i];
  return sum;
}

inline void ScaleRange(double factor, double* begin, const double* end) {
  for (; begin < end; ++begin) *begin *= factor;
}

template <int kSize, int kWidth>
void ToTangentSpace(int height, const double* jacobian, const double* plus_jacobian, double* cell) {
  for (int i = 0; i < height; ++i, jacobian += kSize, cell += kWidth) {
    std::array<double, kWidth> sums = {};
    for (int k = 0; k < kSize; ++k) {
      for (int j = 0; j < kWidth; ++j) sums[j] += jacobian[k] * plus_jacobian[k * kWidth + j];
    }
    std::copy(sums.begin(), sums.end(), cell);
  }
}

// cell = jacobian · plus_jacobian, the last being `size` by `width`.
inline void ToTangentSpace(int height, int size, int width, const double* jacobian,
                           const double* plus_jacobian, double* cell) {
  if (size == 4 && width == 3) return ToTangentSpace<4, 3>(height, jacobian, plus_jacobian, cell);
  if (size == 7 && width == 6) return ToTangentSpace<7, 6>(height, jacobian, plus_jacobian, cell);
  for (int i = 0; i < height; ++i, jacobian += size) {
    for (int64_t j = 0; j < width; ++j) {
      double sum = 0;
      for (int64_t k = 0; k < size; ++k) sum += jacobian[k] * plus_jacobian[k * width + j];
      *cell++ = sum;
    }
  }
}

// Rescales r and J so that least squares on them has the gradient of the loss ρ(‖r‖²), and its
// curvature too where that is positive (Triggs et al., Bundle Adjustment: A Modern Synthesis, 4.3).
struct LossCorrection {
  LossCorrection(double squared_norm, const std::array<double, 3>& rho)
      : jacobian_scale(std::sqrt(rho[1])), residual_scale(jacobian_scale) {
    if (squared_norm == 0 || rho[2] <= 0) return;
    const double alpha = 1 - std::sqrt(1 + 2 * squared_norm * rho[2] / rho[1]);
    residual_scale /= 1 - alpha;
    bend = alpha / squared_norm;
  }

  // J −= bend · r rᵀJ, before either is scaled.
  void Bend(int height, int width, const double* residuals, double* cell) const {
    for (int j = 0; j < width; ++j) {
      double along = 0;
      for (int i = 0; i < height; ++i) along += residuals[i] * cell[i * width + j];
      for (int i = 0; i < height; ++i) cell[i * width + j] -= bend * residuals[i] * along;
    }
  }

  double jacobian_scale;
  double residual_scale;
  double bend = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_RESIDUAL_ALGEBRA_H_
