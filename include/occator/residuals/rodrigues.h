// The coefficients of Rodrigues' formula, which rotation.h and bal.h share.

#ifndef OCCATOR_RESIDUALS_RODRIGUES_H_
#define OCCATOR_RESIDUALS_RODRIGUES_H_

#include <type_traits>

#include "occator/residuals/dual.h"
#include "occator/residuals/host_device.h"

namespace occator::internal {

template <int kN>
inline constexpr double kInverseFactorial = kInverseFactorial<kN - 1> / kN;
template <>
inline constexpr double kInverseFactorial<0> = 1;

// 1 / first! + x / (first + 4)! + x² / (first + 8)! + ...
template <int kFirst, int kTerms, typename T>
OCCATOR_INLINE T FactorialSeries([[maybe_unused]] T x) {
  constexpr T kCoefficient = static_cast<T>(kInverseFactorial<kFirst>);
  if constexpr (kTerms == 1) {
    return kCoefficient;
  } else {
    return kCoefficient + x * FactorialSeries<kFirst + 4, kTerms - 1>(x);
  }
}

// For an angle-axis vector w of length θ, the rotation is cosine I + a [w]× + b w wᵀ, and its left
// Jacobian is a I + b [w]× + c w wᵀ. T is float or double.
template <typename T>
struct Rodrigues {
  // Takes θ². Up to a little over half a turn, the Taylor series are exact to rounding. They need
  // no root, sine or division, and do not cancel near 0 as the closed forms do.
  OCCATOR_INLINE explicit Rodrigues(T t) {
    if (t <= T(10.5)) {
      constexpr int kTerms = std::is_same_v<T, float> ? 4 : 7;
      const T x = t * t;
      c = FactorialSeries<3, kTerms>(x) - t * FactorialSeries<5, kTerms>(x);
      d = FactorialSeries<4, kTerms>(x) - t * FactorialSeries<6, kTerms>(x);
      a = 1 - t * c;
      b = T(0.5) - t * d;
      cosine = 1 - t * b;
    } else {
      const T angle = std::sqrt(t);
      const T inverse = 1 / t;
      cosine = std::cos(angle);
      a = std::sin(angle) * angle * inverse;
      b = (1 - cosine) * inverse;
      c = (1 - a) * inverse;
      d = (T(0.5) - b) * inverse;
    }
  }

  T cosine;
  T a;  // sin θ / θ
  T b;  // (1 - cos θ) / θ²
  T c;  // (1 - a) / θ²
  T d;  // (1/2 - b) / θ²
};

// cosine, a and b from θ², for plain numbers, Duals, or another kind of number such as ceres::Jet.
template <typename T>
OCCATOR_INLINE void RotationCoefficients(const T& t, T* cosine, T* a, T* b) {
  if constexpr (std::is_floating_point_v<T>) {
    const Rodrigues<T> r(t);
    *cosine = r.cosine;
    *a = r.a;
    *b = r.b;
  } else if constexpr (std::is_floating_point_v<ScalarOf<T>>) {
    const Rodrigues<ScalarOf<T>> r(t.a);
    *cosine = ChainRule(r.cosine, -r.a / 2, t);
    *a = ChainRule(r.a, (r.c - r.b) / 2, t);
    *b = ChainRule(r.b, r.d - r.c / 2, t);
  } else {
    if (t < T(1e-8)) {
      *a = T(1) - t / T(6);
      *b = T(0.5) - t / T(24);
    } else {
      const T angle = sqrt(t);
      const T half_sine = sin(angle * T(0.5));
      *a = sin(angle) / angle;
      *b = T(2) * half_sine * half_sine / t;
    }
    *cosine = T(1) - t * *b;
  }
}

// diagonal I + skew [w]× + outer w wᵀ.
template <typename T>
OCCATOR_INLINE void RodriguesMatrix(const T& diagonal, const T& skew, const T& outer, const T* w,
                                    T (&m)[3][3]) {
  OCCATOR_UNROLL
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const T scaled = outer * w[i];
    const T symmetric = scaled * w[j];
    const T antisymmetric = skew * w[(i + 2) % 3];
    m[i][i] = diagonal + scaled * w[i];
    m[i][j] = symmetric - antisymmetric;
    m[j][i] = symmetric + antisymmetric;
  }
}

}  // namespace occator::internal

#endif  // OCCATOR_RESIDUALS_RODRIGUES_H_
