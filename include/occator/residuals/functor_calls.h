// Calls a functor for one entry of a range, on the host or in a kernel. No part of the API.

#ifndef OCCATOR_RESIDUALS_FUNCTOR_CALLS_H_
#define OCCATOR_RESIDUALS_FUNCTOR_CALLS_H_

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "occator/residuals/dual.h"
#include "occator/residuals/host_device.h"
#include "occator/residuals/interfaces.h"

// In a kernel, nvcc would compile a call of host code to nothing, with no more than a warning.
#ifdef __NVCC__
#pragma nv_diag_error 20011, 20014
#endif

namespace occator::internal {

template <typename Functor>
inline constexpr int kNumArguments = sizeof(Functor::kParameterSizes) /
                                     sizeof(Functor::kParameterSizes[0]);

template <typename Functor, int kArgument>
inline constexpr int kSizeOf = Functor::kParameterSizes[kArgument];

// The sum of the sizes of the arguments before this one.
template <typename Functor, int kArgument>
inline constexpr int kOffsetOf =
    kOffsetOf<Functor, kArgument - 1> + kSizeOf<Functor, kArgument - 1>;
template <typename Functor>
inline constexpr int kOffsetOf<Functor, 0> = 0;

template <typename Functor, typename T, typename = void>
inline constexpr bool kHasAnalyticJacobians = false;
template <typename Functor, typename T>
inline constexpr bool kHasAnalyticJacobians<
    Functor, T,
    std::void_t<decltype(std::declval<const Functor&>().Evaluate(
        std::declval<const T* const*>(), std::declval<T*>(), std::declval<T* const*>()))>> = true;

// Evaluates residuals, with Jacobians of type T unless that is void.
template <typename Functor, typename T,
          typename Arguments = std::make_integer_sequence<int, kNumArguments<Functor>>>
class ResidualCall;

template <typename Functor, typename T, int... kArguments>
class ResidualCall<Functor, T, std::integer_sequence<int, kArguments...>> {
 public:
  explicit ResidualCall(const ResidualRange& range)
      : begin_(range.begin),
        functors_(static_cast<const Functor*>(range.measurements)),
        parameters_{range.parameters[kArguments]...},
        indices_{range.indices[kArguments]...},
        jacobians_{(range.jacobians ? static_cast<T*>(range.jacobians[kArguments]) : nullptr)...},
        residuals_(range.residuals) {}

  // For the entry begin + i.
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t entry = begin_ + i;
    const Functor& functor = functors_[entry];
    const double* const blocks[] = {parameters_[kArguments] + int64_t{indices_[kArguments][entry]} *
                                                                  kSizeOf<Functor, kArguments>...};
    double* residuals = residuals_ + i * kHeight;
    // What the functor leaves unset then counts as a failure.
    double values[kHeight];
    OCCATOR_UNROLL
    for (int row = 0; row < kHeight; ++row) values[row] = NAN;
    bool ok = true;
    if constexpr (!std::is_same_v<T, double>) ok = functor(blocks[kArguments]..., values);
    if constexpr (!std::is_void_v<T>) {
      T* const jacobians[] = {jacobians_[kArguments] +
                              i * (kHeight * kSizeOf<Functor, kArguments>)...};
      ok = Linearize(functor, blocks, values, jacobians) && ok;
    }
    OCCATOR_UNROLL
    for (int row = 0; row < kHeight; ++row) residuals[row] = ok ? values[row] : NAN;
  }

 private:
  static constexpr int kHeight = Functor::kNumResiduals;
  static constexpr int kCount = sizeof...(kArguments);
  static constexpr int kWidth = kOffsetOf<Functor, kCount>;

  template <int kArgument, typename Scalar>
  OCCATOR_INLINE static void Load(const double* block, Scalar* all) {
    constexpr int kFirst = kOffsetOf<Functor, kArgument>;
    OCCATOR_UNROLL
    for (int j = 0; j < kSizeOf<Functor, kArgument>; ++j) {
      if constexpr (std::is_arithmetic_v<Scalar>) {
        all[kFirst + j] = static_cast<Scalar>(block[j]);
      } else {
        all[kFirst + j] = Scalar(static_cast<T>(block[j]), kFirst + j);
      }
    }
  }

  template <int kArgument, typename Number>
  OCCATOR_INLINE static void Store(const Number* results, T* jacobian) {
    constexpr int kSize = kSizeOf<Functor, kArgument>;
    OCCATOR_UNROLL
    for (int row = 0; row < kHeight; ++row) {
      OCCATOR_UNROLL
      for (int j = 0; j < kSize; ++j) {
        jacobian[row * kSize + j] = results[row].v[kOffsetOf<Functor, kArgument> + j];
      }
    }
  }

  // Sets `values` too if T is double.
  OCCATOR_INLINE static bool Linearize(const Functor& functor, const double* const* blocks,
                                       [[maybe_unused]] double* values, T* const* jacobians) {
    if constexpr (std::is_same_v<T, double> && kHasAnalyticJacobians<Functor, double>) {
      return functor.Evaluate(blocks, values, jacobians);
    } else if constexpr (kHasAnalyticJacobians<Functor, T>) {
      T x[kWidth];
      T rounded[kHeight];
      (Load<kArguments>(blocks[kArguments], x), ...);
      const T* const arguments[] = {x + kOffsetOf<Functor, kArguments>...};
      return functor.Evaluate(arguments, rounded, jacobians);
    } else {
      using Number = Dual<T, kWidth>;
      Number x[kWidth];
      Number results[kHeight];
      (Load<kArguments>(blocks[kArguments], x), ...);
      OCCATOR_UNROLL
      for (int row = 0; row < kHeight; ++row) results[row].a = NAN;
      const Number* const arguments = x;
      const bool ok = functor((arguments + kOffsetOf<Functor, kArguments>)..., results);
      (Store<kArguments>(results, jacobians[kArguments]), ...);
      if constexpr (std::is_same_v<T, double>) {
        OCCATOR_UNROLL
        for (int row = 0; row < kHeight; ++row) values[row] = results[row].a;
      }
      return ok;
    }
  }

  int64_t begin_;
  const Functor* functors_;
  const double* parameters_[kCount];
  const int* indices_[kCount];
  T* jacobians_[kCount];
  double* residuals_;
};

template <typename Functor>
struct LossCall {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    functor.Evaluate(rho[3 * i], rho + 3 * i);
  }

  Functor functor;
  double* rho;
};

template <typename Functor, typename = void>
inline constexpr bool kHasPlusJacobian = false;
template <typename Functor>
inline constexpr bool kHasPlusJacobian<Functor, std::void_t<decltype(&Functor::PlusJacobian)>> =
    true;

template <typename Functor>
struct ManifoldCall {
  static constexpr int kSize = Functor::kSize;
  static constexpr int kTangentSize = Functor::kTangentSize;

  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const double* x = range.x + i * kSize;
    double* result = range.result + i * (range.delta != nullptr ? kSize : kSize * kTangentSize);
    const bool ok = range.delta != nullptr ? functor.Plus(x, range.delta + i * kTangentSize, result)
                                           : Differentiate(x, result);
    if (!ok) result[0] = NAN;
  }

  OCCATOR_HOST_DEVICE bool Differentiate(const double* x, double* jacobian) const {
    if constexpr (kHasPlusJacobian<Functor>) {
      return functor.PlusJacobian(x, jacobian);
    } else {
      using Number = Dual<double, kTangentSize>;
      Number start[kSize];
      Number delta[kTangentSize];
      Number moved[kSize];
      for (int i = 0; i < kSize; ++i) start[i] = Number(x[i]);
      for (int j = 0; j < kTangentSize; ++j) delta[j] = Number(0, j);
      const bool ok = functor.Plus(start, delta, moved);
      for (int i = 0; i < kSize; ++i) {
        for (int j = 0; j < kTangentSize; ++j) jacobian[i * kTangentSize + j] = moved[i].v[j];
      }
      return ok;
    }
  }

  Functor functor;
  ManifoldRange range;
};

}  // namespace occator::internal

#endif  // OCCATOR_RESIDUALS_FUNCTOR_CALLS_H_
