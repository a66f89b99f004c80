// Lets a functor use Eigen's fixed-size matrices and quaternions of Duals.
// Under nvcc, Eigen itself needs --expt-relaxed-constexpr.

#ifndef OCCATOR_RESIDUALS_EIGEN_H_
#define OCCATOR_RESIDUALS_EIGEN_H_

#include <Eigen/Core>
#include <limits>

#include "occator/residuals/dual.h"

namespace Eigen {

template <typename T, int N>
struct NumTraits<occator::Dual<T, N>> {
  using Real = occator::Dual<T, N>;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;

  enum {
    IsComplex = 0,
    IsInteger = 0,
    IsSigned = 1,
    RequireInitialization = 1,
    // Low costs make Eigen unroll small products, which keeps them in registers.
    ReadCost = 1,
    AddCost = 1,
    MulCost = 3,
  };

  OCCATOR_INLINE static Real epsilon() { return std::numeric_limits<Real>::epsilon(); }
  OCCATOR_INLINE static Real dummy_precision() { return Real(NumTraits<T>::dummy_precision()); }
  OCCATOR_INLINE static Real highest() { return std::numeric_limits<Real>::max(); }
  OCCATOR_INLINE static Real lowest() { return std::numeric_limits<Real>::lowest(); }
  OCCATOR_INLINE static Real infinity() { return std::numeric_limits<Real>::infinity(); }
  OCCATOR_INLINE static Real quiet_NaN() { return std::numeric_limits<Real>::quiet_NaN(); }
  OCCATOR_INLINE static constexpr int digits() { return std::numeric_limits<T>::digits; }
  OCCATOR_INLINE static constexpr int digits10() { return std::numeric_limits<T>::digits10; }
  OCCATOR_INLINE static constexpr int max_digits10() {
    return std::numeric_limits<T>::max_digits10;
  }
  OCCATOR_INLINE static constexpr int min_exponent() {
    return std::numeric_limits<T>::min_exponent;
  }
  OCCATOR_INLINE static constexpr int max_exponent() {
    return std::numeric_limits<T>::max_exponent;
  }
};

// Matrices of plain numbers combine with matrices of Duals, without a cast.
template <typename T, int N, typename Operation>
struct ScalarBinaryOpTraits<occator::Dual<T, N>, double, Operation> {
  using ReturnType = occator::Dual<T, N>;
};
template <typename T, int N, typename Operation>
struct ScalarBinaryOpTraits<double, occator::Dual<T, N>, Operation> {
  using ReturnType = occator::Dual<T, N>;
};
template <typename T, int N, typename Operation>
struct ScalarBinaryOpTraits<occator::Dual<T, N>, float, Operation> {
  using ReturnType = occator::Dual<T, N>;
};
template <typename T, int N, typename Operation>
struct ScalarBinaryOpTraits<float, occator::Dual<T, N>, Operation> {
  using ReturnType = occator::Dual<T, N>;
};

}  // namespace Eigen

#endif  // OCCATOR_RESIDUALS_EIGEN_H_
