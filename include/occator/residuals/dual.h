// Dual numbers, which differentiate a functor as it runs, on the CPU and on the GPU. They have the
// arithmetic, comparisons and functions of ceres::Jet.
//
//   occator::Dual<double, 2> x(3.0, 0), y(4.0, 1);
//   auto length = sqrt(x * x + y * y);  // length.a is 5, and length.v is {0.6, 0.8}.
//
// Call the functions without `std::`, or as occator::sqrt, which takes plain numbers too. A plain
// number that meets a Dual<float, N> is rounded to float first, so `2.0 * x` costs no double.

#ifndef OCCATOR_RESIDUALS_DUAL_H_
#define OCCATOR_RESIDUALS_DUAL_H_

#include <cmath>
#include <cstdlib>
#include <iosfwd>
#include <limits>
#include <type_traits>

#include "occator/residuals/host_device.h"

namespace occator {

// A value `a`, with its derivatives `v` by N variables. T is float or double.
template <typename T, int N>
struct Dual {
  using Scalar = T;
  static constexpr int DIMENSION = N;

  OCCATOR_INLINE constexpr Dual() {}
  // A constant.
  template <typename S, std::enable_if_t<std::is_arithmetic_v<S> || std::is_enum_v<S>, int> = 0>
  OCCATOR_INLINE constexpr explicit Dual(S value) : a(static_cast<T>(value)) {}
  // The variable number k.
  OCCATOR_INLINE Dual(T value, int k) : a(value) {
    OCCATOR_UNROLL
    for (int i = 0; i < N; ++i) v[i] = i == k ? T(1) : T(0);
  }

  template <typename Other>
  OCCATOR_INLINE Dual& operator+=(const Other& y) {
    return *this = *this + y;
  }
  template <typename Other>
  OCCATOR_INLINE Dual& operator-=(const Other& y) {
    return *this = *this - y;
  }
  template <typename Other>
  OCCATOR_INLINE Dual& operator*=(const Other& y) {
    return *this = *this * y;
  }
  template <typename Other>
  OCCATOR_INLINE Dual& operator/=(const Other& y) {
    return *this = *this / y;
  }

  T a = 0;
  T v[N] = {};
};

namespace internal {

template <typename T>
struct ScalarTrait {
  using Type = T;
};
template <typename T, int N>
struct ScalarTrait<Dual<T, N>> {
  using Type = T;
};

// The Dual among two operands, of which one may be a plain number. Nothing for other types.
template <typename X, typename Y, typename = void>
struct DualOperands {};
template <typename T, int N>
struct DualOperands<Dual<T, N>, Dual<T, N>> {
  using Type = Dual<T, N>;
};
template <typename T, int N, typename S>
struct DualOperands<Dual<T, N>, S, std::enable_if_t<std::is_arithmetic_v<S>>> {
  using Type = Dual<T, N>;
};
template <typename T, int N, typename S>
struct DualOperands<S, Dual<T, N>, std::enable_if_t<std::is_arithmetic_v<S>>> {
  using Type = Dual<T, N>;
};
template <typename X, typename Y>
using DualOf = typename DualOperands<X, Y>::Type;

// f(x), given its value and its derivative.
template <typename T, int N>
OCCATOR_INLINE Dual<T, N> ChainRule(T value, T slope, const Dual<T, N>& x) {
  Dual<T, N> f(value);
  OCCATOR_UNROLL
  for (int i = 0; i < N; ++i) f.v[i] = slope * x.v[i];
  return f;
}

// f(x, y), given its value and its partial derivatives. That by a plain number is not used.
template <typename T, typename X, typename Y, typename D = DualOf<X, Y>>
OCCATOR_INLINE D ChainRule(T value, [[maybe_unused]] T by_x, [[maybe_unused]] const X& x,
                           [[maybe_unused]] T by_y, [[maybe_unused]] const Y& y) {
  D f(value);
  OCCATOR_UNROLL
  for (int i = 0; i < D::DIMENSION; ++i) {
    if constexpr (std::is_arithmetic_v<X>) {
      f.v[i] = by_y * y.v[i];
    } else if constexpr (std::is_arithmetic_v<Y>) {
      f.v[i] = by_x * x.v[i];
    } else {
      f.v[i] = by_x * x.v[i] + by_y * y.v[i];
    }
  }
  return f;
}

}  // namespace internal

// float or double: T itself, or the type of a Dual's value.
template <typename T>
using ScalarOf = typename internal::ScalarTrait<T>::Type;

// The value of a Dual, or the plain number itself.
template <typename S, std::enable_if_t<std::is_arithmetic_v<S>, int> = 0>
OCCATOR_INLINE S ValueOf(S x) {
  return x;
}
template <typename T, int N>
OCCATOR_INLINE T ValueOf(const Dual<T, N>& x) {
  return x.a;
}

// Defines a function of x and y, of which at least one is a Dual. D is that Dual, T is its scalar,
// and the statements see the two values as p and q.
#define OCCATOR_DUAL_BINARY(Result, name, ...)                           \
  template <typename X, typename Y, typename D = internal::DualOf<X, Y>> \
  OCCATOR_INLINE Result name(const X& x, const Y& y) {                   \
    using T = typename D::Scalar;                                        \
    const T p = static_cast<T>(ValueOf(x));                              \
    const T q = static_cast<T>(ValueOf(y));                              \
    __VA_ARGS__;                                                         \
  }

// Compilers drop the multiplications by 1 and -1.
OCCATOR_DUAL_BINARY(D, operator+, return internal::ChainRule(p + q, T(1), x, T(1), y))
OCCATOR_DUAL_BINARY(D, operator-, return internal::ChainRule(p - q, T(1), x, T(-1), y))
OCCATOR_DUAL_BINARY(D, operator*, return internal::ChainRule(p * q, q, x, p, y))
OCCATOR_DUAL_BINARY(D, operator/, const T inverse = 1 / q; const T ratio = p * inverse;
                    return internal::ChainRule(ratio, inverse, x, -ratio* inverse, y))

template <typename T, int N>
OCCATOR_INLINE Dual<T, N> operator+(const Dual<T, N>& x) {
  return x;
}
template <typename T, int N>
OCCATOR_INLINE Dual<T, N> operator-(const Dual<T, N>& x) {
  return internal::ChainRule(-x.a, T(-1), x);
}

// Comparisons and classifications look at the value alone.
OCCATOR_DUAL_BINARY(bool, operator<, return p < q)
OCCATOR_DUAL_BINARY(bool, operator<=, return p <= q)
OCCATOR_DUAL_BINARY(bool, operator>, return p > q)
OCCATOR_DUAL_BINARY(bool, operator>=, return p >= q)
OCCATOR_DUAL_BINARY(bool, operator==, return p == q)
OCCATOR_DUAL_BINARY(bool, operator!=, return p != q)
OCCATOR_DUAL_BINARY(bool, isless, return p < q)
OCCATOR_DUAL_BINARY(bool, islessequal, return p <= q)
OCCATOR_DUAL_BINARY(bool, isgreater, return p > q)
OCCATOR_DUAL_BINARY(bool, isgreaterequal, return p >= q)
OCCATOR_DUAL_BINARY(bool, islessgreater, return p < q || p > q)
OCCATOR_DUAL_BINARY(bool, isunordered, return std::isnan(p) || std::isnan(q))

#define OCCATOR_DUAL_TEST(Result, name, ...)        \
  using std::name;                                  \
  template <typename T, int N>                      \
  OCCATOR_INLINE Result name(const Dual<T, N>& x) { \
    return __VA_ARGS__;                             \
  }

namespace internal {
template <typename T>
inline constexpr T kSmallestNormal = std::numeric_limits<T>::min();
}  // namespace internal

OCCATOR_DUAL_TEST(bool, isfinite, std::isfinite(x.a))
OCCATOR_DUAL_TEST(bool, isinf, std::isinf(x.a))
OCCATOR_DUAL_TEST(bool, isnan, std::isnan(x.a))
OCCATOR_DUAL_TEST(bool, signbit, std::signbit(x.a))
OCCATOR_DUAL_TEST(bool, isnormal, isfinite(x) && std::abs(x.a) >= internal::kSmallestNormal<T>)
OCCATOR_DUAL_TEST(int, fpclassify,
                  isnan(x)      ? FP_NAN
                  : isinf(x)    ? FP_INFINITE
                  : isnormal(x) ? FP_NORMAL
                  : x.a == 0    ? FP_ZERO
                                : FP_SUBNORMAL)

// Extends a function of <cmath>, given its derivative in terms of its argument p and its value f.
#define OCCATOR_DUAL_UNARY(name, ...)                              \
  using std::name;                                                 \
  template <typename T, int N>                                     \
  OCCATOR_INLINE Dual<T, N> name(const Dual<T, N>& x) {            \
    const T p = x.a;                                               \
    const T f = std::name(p);                                      \
    return internal::ChainRule(f, static_cast<T>(__VA_ARGS__), x); \
  }

// clang-format off
OCCATOR_DUAL_UNARY(abs, std::copysign(T(1), p))
OCCATOR_DUAL_UNARY(fabs, std::copysign(T(1), p))
OCCATOR_DUAL_UNARY(floor, 0)
OCCATOR_DUAL_UNARY(ceil, 0)
OCCATOR_DUAL_UNARY(sqrt, T(0.5) / f)
OCCATOR_DUAL_UNARY(cbrt, 1 / (3 * f * f))
OCCATOR_DUAL_UNARY(exp, f)
OCCATOR_DUAL_UNARY(exp2, f * T(0.6931471805599453))
OCCATOR_DUAL_UNARY(expm1, std::exp(p))
OCCATOR_DUAL_UNARY(log, 1 / p)
OCCATOR_DUAL_UNARY(log2, T(1.4426950408889634) / p)
OCCATOR_DUAL_UNARY(log10, T(0.4342944819032518) / p)
OCCATOR_DUAL_UNARY(log1p, 1 / (1 + p))
OCCATOR_DUAL_UNARY(sin, std::cos(p))
OCCATOR_DUAL_UNARY(cos, -std::sin(p))
OCCATOR_DUAL_UNARY(tan, 1 + f * f)
OCCATOR_DUAL_UNARY(asin, 1 / std::sqrt(1 - p * p))
OCCATOR_DUAL_UNARY(acos, -1 / std::sqrt(1 - p * p))
OCCATOR_DUAL_UNARY(atan, 1 / (1 + p * p))
OCCATOR_DUAL_UNARY(sinh, std::cosh(p))
OCCATOR_DUAL_UNARY(cosh, std::sinh(p))
OCCATOR_DUAL_UNARY(tanh, 1 - f * f)
OCCATOR_DUAL_UNARY(asinh, 1 / std::sqrt(p * p + 1))
OCCATOR_DUAL_UNARY(acosh, 1 / std::sqrt(p * p - 1))
OCCATOR_DUAL_UNARY(atanh, 1 / (1 - p * p))
OCCATOR_DUAL_UNARY(erf, T(1.1283791670955126) * std::exp(-p * p))
OCCATOR_DUAL_UNARY(erfc, T(-1.1283791670955126) * std::exp(-p * p))
// clang-format on

using std::atan2, std::copysign, std::fdim, std::fma, std::fmax, std::fmin, std::hypot, std::pow;
using std::isgreater, std::isgreaterequal, std::isless, std::islessequal, std::islessgreater,
    std::isunordered;

OCCATOR_DUAL_BINARY(D, atan2, const T scale = 1 / (p * p + q * q);
                    return internal::ChainRule(std::atan2(p, q), q* scale, x, -p* scale, y))
OCCATOR_DUAL_BINARY(D, hypot, const T f = std::hypot(p, q);
                    return internal::ChainRule(f, p / f, x, q / f, y))
OCCATOR_DUAL_BINARY(D, copysign, return std::signbit(p) == std::signbit(q) ? D(x) : -D(x))
OCCATOR_DUAL_BINARY(D, fdim, return p <= q ? D() : x - y)
// A NaN counts as missing. Of equal values, the derivatives are averaged, as in Ceres 2.2.
OCCATOR_DUAL_BINARY(D, fmax,
                    return p == q                   ? T(0.5) * x + T(0.5) * y
                           : p > q || std::isnan(q) ? D(x)
                                                    : D(y))
OCCATOR_DUAL_BINARY(D, fmin,
                    return p == q                   ? T(0.5) * x + T(0.5) * y
                           : p < q || std::isnan(q) ? D(x)
                                                    : D(y))

#undef OCCATOR_DUAL_BINARY
#undef OCCATOR_DUAL_TEST
#undef OCCATOR_DUAL_UNARY

// A base of 0 has a derivative for exponents from 1 on, and a negative base for a whole exponent
// that is constant.
template <typename X, typename Y, typename D = internal::DualOf<X, Y>>
OCCATOR_INLINE D pow(const X& x, const Y& y) {
  using T = typename D::Scalar;
  const T p = static_cast<T>(ValueOf(x));
  const T q = static_cast<T>(ValueOf(y));
  D f(std::pow(p, q));
  if constexpr (!std::is_arithmetic_v<X>) {
    f = internal::ChainRule(f.a, q == 0 ? T(0) : q * std::pow(p, q - 1), x);
  }
  if constexpr (!std::is_arithmetic_v<Y>) {
    const T by_y = p == 0 && q > 0 ? T(0) : f.a * std::log(p);
    OCCATOR_UNROLL
    for (int i = 0; i < D::DIMENSION; ++i) f.v[i] += y.v[i] == 0 ? T(0) : by_y * y.v[i];
  }
  return f;
}

template <typename T, int N>
OCCATOR_INLINE Dual<T, N> hypot(const Dual<T, N>& x, const Dual<T, N>& y, const Dual<T, N>& z) {
  const T f = std::hypot(std::hypot(x.a, y.a), z.a);
  return internal::ChainRule(f, x.a / f, x, y.a / f, y) + internal::ChainRule(T(0), z.a / f, z);
}

template <typename T, int N>
OCCATOR_INLINE Dual<T, N> fma(const Dual<T, N>& x, const Dual<T, N>& y, const Dual<T, N>& z) {
  Dual<T, N> f = x * y + z;
  f.a = std::fma(x.a, y.a, z.a);
  return f;
}

// The square, as std::norm gives it.
template <typename T, int N>
OCCATOR_INLINE Dual<T, N> norm(const Dual<T, N>& x) {
  return internal::ChainRule(x.a * x.a, 2 * x.a, x);
}

template <typename T, int N>
OCCATOR_INLINE Dual<T, N> lerp(const Dual<T, N>& x, const Dual<T, N>& y, const Dual<T, N>& t) {
  return (1 - t) * x + t * y;
}

template <typename T, int N>
OCCATOR_INLINE Dual<T, N> midpoint(const Dual<T, N>& x, const Dual<T, N>& y) {
  return T(0.5) * x + T(0.5) * y;
}

// Bessel functions of the first kind.
OCCATOR_INLINE double BesselJn(int n, double x) { return ::jn(n, x); }
OCCATOR_INLINE float BesselJn(int n, float x) { return ::jnf(n, x); }
template <typename T, int N>
OCCATOR_INLINE Dual<T, N> BesselJn(int n, const Dual<T, N>& x) {
  // CUDA's jn takes no negative order.
  const T slope = n == 0 ? -BesselJn(1, x.a) : (BesselJn(n - 1, x.a) - BesselJn(n + 1, x.a)) / 2;
  return internal::ChainRule(BesselJn(n, x.a), slope, x);
}
template <typename T, typename = std::enable_if_t<std::is_floating_point_v<ScalarOf<T>>>>
OCCATOR_INLINE T BesselJ0(const T& x) {
  return BesselJn(0, x);
}
template <typename T, typename = std::enable_if_t<std::is_floating_point_v<ScalarOf<T>>>>
OCCATOR_INLINE T BesselJ1(const T& x) {
  return BesselJn(1, x);
}

template <typename Char, typename Traits, typename T, int N>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out,
                                             const Dual<T, N>& x) {
  out << "[" << x.a << " ;";
  for (int i = 0; i < N; ++i) out << (i == 0 ? " " : ", ") << x.v[i];
  return out << "]";
}

}  // namespace occator

// Each limit is a constant first, because device code cannot call those of float and double.
#define OCCATOR_DUAL_LIMIT(name)                                    \
  static constexpr T name##_value = std::numeric_limits<T>::name(); \
  OCCATOR_INLINE static constexpr occator::Dual<T, N> name() {      \
    return occator::Dual<T, N>(name##_value);                       \
  }

template <typename T, int N>
struct std::numeric_limits<occator::Dual<T, N>> : std::numeric_limits<T> {
  OCCATOR_DUAL_LIMIT(min)
  OCCATOR_DUAL_LIMIT(max)
  OCCATOR_DUAL_LIMIT(lowest)
  OCCATOR_DUAL_LIMIT(epsilon)
  OCCATOR_DUAL_LIMIT(round_error)
  OCCATOR_DUAL_LIMIT(infinity)
  OCCATOR_DUAL_LIMIT(quiet_NaN)
  OCCATOR_DUAL_LIMIT(signaling_NaN)
  OCCATOR_DUAL_LIMIT(denorm_min)
};

#undef OCCATOR_DUAL_LIMIT

#endif  // OCCATOR_RESIDUALS_DUAL_H_
