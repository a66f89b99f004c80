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

// This is an early form of the error that host_device.h turns on. It would come for functors that
// stay on the host too.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 20014
#endif

// In an installed header, nvcc says nothing if a function for both sides calls an unmarked functor.
// From one for the device alone, that is always an error.
#ifdef __CUDA_ARCH__
#define OCCATOR_CALLER __device__ __forceinline__
#else
#define OCCATOR_CALLER OCCATOR_INLINE
#endif

namespace occator::internal {

// For a functor that does not state its sizes itself. `Sizes` below is this, or the functor.
template <int kHeight, int... kSizes>
struct GivenSizes {
  static_assert(sizeof...(kSizes) > 0 && ((kSizes > 0) && ...), "give the size of each argument");
  static constexpr int kNumResiduals = kHeight;
  static constexpr int kParameterSizes[sizeof...(kSizes)] = {kSizes...};
};

// The same for one whose Evaluate, if it has any, is not to be called.
struct AlwaysAutomatic {};
template <int kHeight, int... kSizes>
struct AutomaticSizes : GivenSizes<kHeight, kSizes...>, AlwaysAutomatic {};

template <typename Sizes>
inline constexpr int kNumArguments = sizeof(Sizes::kParameterSizes) /
                                     sizeof(Sizes::kParameterSizes[0]);

template <typename Sizes, int kArgument>
inline constexpr int kSizeOf = Sizes::kParameterSizes[kArgument];

// The sum of the sizes of the arguments before this one.
template <typename Sizes, int kArgument>
inline constexpr int kOffsetOf = kOffsetOf<Sizes, kArgument - 1> + kSizeOf<Sizes, kArgument - 1>;
template <typename Sizes>
inline constexpr int kOffsetOf<Sizes, 0> = 0;

template <typename Functor, typename T, typename = void>
inline constexpr bool kHasEvaluate = false;
template <typename Functor, typename T>
inline constexpr bool
    kHasEvaluate<Functor, T,
                 std::void_t<decltype(std::declval<const Functor&>().Evaluate(
                     std::declval<const T* const*>(), std::declval<T*>(), std::declval<T**>()))>> =
        true;

template <int kArgument>
struct PlainArgument {
  using Type = const double*;
};

// Evaluates one residual block. Its derivatives are of type T.
template <typename Functor, typename Sizes, typename T,
          typename Arguments = std::make_integer_sequence<int, kNumArguments<Sizes>>>
class BlockCall;

template <typename Functor, typename Sizes, typename T, int... kArguments>
class BlockCall<Functor, Sizes, T, std::integer_sequence<int, kArguments...>> {
  static constexpr int kWidth = kOffsetOf<Sizes, sizeof...(kArguments)>;
  // The stack grows with the square of the number of derivatives, so many take several passes.
  static constexpr int kMostLanes = 24;
  static constexpr int kPasses = (kWidth + kMostLanes - 1) / kMostLanes;
  static constexpr int kLanes = (kWidth + kPasses - 1) / kPasses;
  template <typename S>
  static constexpr bool kIsAnalytic =
      kHasEvaluate<std::conditional_t<std::is_base_of_v<AlwaysAutomatic, Sizes>, Sizes, Functor>,
                   S>;

 public:
  using Number = Dual<T, kLanes>;

  OCCATOR_CALLER static bool Residuals(const Functor& functor, const double* const* blocks,
                                       double* values) {
    if constexpr (kIsAnalytic<double> &&
                  !std::is_invocable_v<const Functor&, typename PlainArgument<kArguments>::Type...,
                                       double*>) {
      return functor.Evaluate(blocks, values, static_cast<double**>(nullptr));
    } else {
      return functor(blocks[kArguments]..., values);
    }
  }

  // Sets `values` too if T is double.
  OCCATOR_CALLER static bool Linearize(const Functor& functor, const double* const* blocks,
                                       [[maybe_unused]] double* values, T** jacobians) {
    if constexpr (std::is_same_v<T, double> && kIsAnalytic<T>) {
      return functor.Evaluate(blocks, values, jacobians);
    } else if constexpr (kIsAnalytic<T>) {
      T x[kWidth];
      T rounded[Sizes::kNumResiduals];
      (Load<kArguments>(blocks[kArguments], 0, x), ...);
      const T* const arguments[] = {x + kOffsetOf<Sizes, kArguments>...};
      return functor.Evaluate(arguments, rounded, jacobians);
    } else {
      Number results[Sizes::kNumResiduals];
      return Differentiate(functor, blocks, Sizes::kNumResiduals, results, values, jacobians);
    }
  }

  // The same with dual numbers, of which `results` has room for `height`. A Jacobian may be null.
  OCCATOR_CALLER static bool Differentiate(const Functor& functor, const double* const* blocks,
                                           int height, Number* results,
                                           [[maybe_unused]] double* values, T* const* jacobians) {
    bool ok = true;
    for (int first = 0; first < kWidth; first += kLanes) {
      Number x[kWidth];
      (Load<kArguments>(blocks[kArguments], first, x), ...);
      OCCATOR_UNROLL
      for (int row = 0; row < height; ++row) results[row].a = NAN;
      const Number* const arguments = x;
      ok = functor((arguments + kOffsetOf<Sizes, kArguments>)..., results) && ok;
      (Store<kArguments>(results, height, first, jacobians[kArguments]), ...);
    }
    if constexpr (std::is_same_v<T, double>) {
      OCCATOR_UNROLL
      for (int row = 0; row < height; ++row) values[row] = results[row].a;
    }
    return ok;
  }

 private:
  // Lane 0 is the derivative by the parameter number `first`.
  template <int kArgument, typename Scalar>
  OCCATOR_CALLER static void Load(const double* block, [[maybe_unused]] int first, Scalar* all) {
    constexpr int kOffset = kOffsetOf<Sizes, kArgument>;
    OCCATOR_UNROLL
    for (int j = 0; j < kSizeOf<Sizes, kArgument>; ++j) {
      if constexpr (std::is_arithmetic_v<Scalar>) {
        all[kOffset + j] = static_cast<Scalar>(block[j]);
      } else {
        all[kOffset + j] = Scalar(static_cast<T>(block[j]), kOffset + j - first);
      }
    }
  }

  template <int kArgument>
  OCCATOR_CALLER static void Store(const Number* results, int height, int first, T* jacobian) {
    constexpr int kSize = kSizeOf<Sizes, kArgument>;
    if (jacobian == nullptr) return;
    OCCATOR_UNROLL
    for (int row = 0; row < height; ++row) {
      OCCATOR_UNROLL
      for (int j = 0; j < kSize; ++j) {
        const int lane = kOffsetOf<Sizes, kArgument> + j - first;
        if (lane >= 0 && lane < kLanes) jacobian[row * kSize + j] = results[row].v[lane];
      }
    }
  }
};

// Evaluates the entries of a range, with Jacobians of type T unless that is void.
template <typename Functor, typename Sizes, typename T,
          typename Arguments = std::make_integer_sequence<int, kNumArguments<Sizes>>>
class ResidualCall;

template <typename Functor, typename Sizes, typename T, int... kArguments>
class ResidualCall<Functor, Sizes, T, std::integer_sequence<int, kArguments...>> {
 public:
  explicit ResidualCall(const ResidualRange& range)
      : begin_(range.begin),
        functors_(static_cast<const Functor*>(range.measurements)),
        parameters_{range.parameters[kArguments]...},
        indices_{range.indices[kArguments]...},
        jacobians_{(range.jacobians ? static_cast<T*>(range.jacobians[kArguments]) : nullptr)...},
        residuals_(range.residuals) {}

  // For the entry begin + i.
  OCCATOR_CALLER void operator()(int64_t i) const {
    if constexpr (std::is_void_v<T>) {
      Evaluate(i, nullptr);
    } else {
      T* jacobians[] = {jacobians_[kArguments] + i * kCellSize<kArguments>...};
      Evaluate(i, jacobians);
    }
  }

#ifdef __CUDACC__
  // The values of an entry's Jacobians, made odd so that those of a warp lie in different banks.
  static constexpr int kStagedValues =
      (Sizes::kNumResiduals * (kSizeOf<Sizes, kArguments> + ...)) | 1;

  // The same for the `count` entries of a warp, from begin + first on. Each thread's Jacobians are
  // far from its neighbour's, so they pass through shared memory, and the warp stores them
  // together.
  __device__ void RunWarp(int64_t first, int count, T* stage) const {
    const int lane = threadIdx.x % warpSize;
    T* next = stage + lane * kStagedValues;
    T* jacobians[] = {(next += kCellSize<kArguments>)-kCellSize<kArguments>...};
    if (lane < count) Evaluate(first + lane, jacobians);
    __syncwarp();
    const auto store = [&](auto size, T* to) {
      for (int at = lane; at < count * decltype(size)::value; at += warpSize) {
        to[first * decltype(size)::value + at] =
            stage[at / decltype(size)::value * kStagedValues + at % decltype(size)::value];
      }
      stage += decltype(size)::value;
    };
    (store(std::integral_constant<int, kCellSize<kArguments>>(), jacobians_[kArguments]), ...);
  }
#endif

 private:
  static constexpr int kHeight = Sizes::kNumResiduals;
  static constexpr int kCount = sizeof...(kArguments);
  template <int kArgument>
  static constexpr int kCellSize = kHeight* kSizeOf<Sizes, kArgument>;

  OCCATOR_CALLER void Evaluate(int64_t i, [[maybe_unused]] T** jacobians) const {
    using Call = BlockCall<Functor, Sizes, std::conditional_t<std::is_void_v<T>, double, T>>;
    const int64_t entry = begin_ + i;
    const Functor& functor = functors_[entry];
    const double* const blocks[] = {parameters_[kArguments] + int64_t{indices_[kArguments][entry]} *
                                                                  kSizeOf<Sizes, kArguments>...};
    double* residuals = residuals_ + i * kHeight;
    // What the functor leaves unset then counts as a failure.
    double values[kHeight];
    OCCATOR_UNROLL
    for (int row = 0; row < kHeight; ++row) values[row] = NAN;
    bool ok = true;
    if constexpr (!std::is_same_v<T, double>) ok = Call::Residuals(functor, blocks, values);
    if constexpr (!std::is_void_v<T>)
      ok = Call::Linearize(functor, blocks, values, jacobians) && ok;
    OCCATOR_UNROLL
    for (int row = 0; row < kHeight; ++row) residuals[row] = ok ? values[row] : NAN;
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
  OCCATOR_CALLER void operator()(int64_t i) const { functor.Evaluate(rho[3 * i], rho + 3 * i); }

  Functor functor;
  double* rho;
};

template <typename Functor, typename = void>
inline constexpr bool kHasPlusJacobian = false;
template <typename Functor>
inline constexpr bool kHasPlusJacobian<Functor, std::void_t<decltype(&Functor::PlusJacobian)>> =
    true;

// `Held` is the functor, or a reference to it.
template <typename Held>
struct ManifoldCall {
  using Functor = std::decay_t<Held>;
  static constexpr int kSize = Functor::kSize;
  static constexpr int kTangentSize = Functor::kTangentSize;

  OCCATOR_CALLER void operator()(int64_t i) const {
    const double* x = range.x + i * kSize;
    double* result = range.result + i * (range.delta != nullptr ? kSize : kSize * kTangentSize);
    const bool ok = range.delta != nullptr ? functor.Plus(x, range.delta + i * kTangentSize, result)
                                           : Differentiate(x, result);
    if (!ok) result[0] = NAN;
  }

  OCCATOR_CALLER bool Differentiate(const double* x, double* jacobian) const {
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

  Held functor;
  ManifoldRange range;
};

}  // namespace occator::internal

#undef OCCATOR_CALLER

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

#endif  // OCCATOR_RESIDUALS_FUNCTOR_CALLS_H_
