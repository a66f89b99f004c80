// Turns a functor into a residual batch, a loss or a manifold: for the host under any compiler, and
// for the GPU too under nvcc. The library does the same for its own functors, so they run on the
// GPU whatever compiles the caller.
//
// A residual functor holds one measurement:
//
//   struct Distance {
//     static constexpr int kNumResiduals = 1;
//     static constexpr int kParameterSizes[] = {2, 2};
//     template <typename T>
//     OCCATOR_HOST_DEVICE bool operator()(const T* a, const T* b, T* residuals) const {
//       residuals[0] = hypot(a[0] - b[0], a[1] - b[1]) - length;
//       return true;
//     }
//     double length;
//   };
//
// T is double, or a Dual that gives the derivatives. Analytic ones are used instead if it has
//
//   OCCATOR_HOST_DEVICE bool Evaluate(const double* const* parameters, double* residuals,
//                                     double* const* jacobians) const;
//
// which sets every Jacobian, by rows. Without an operator(), it gets a null `jacobians` when only
// residuals are wanted. In mixed precision the derivatives are computed in float if the functor has
// `static constexpr bool kFloatJacobians = true`, and else rounded to float.
//
// docs/own-residuals.md says which functors stay on the CPU.

#ifndef OCCATOR_RESIDUALS_FUNCTORS_H_
#define OCCATOR_RESIDUALS_FUNCTORS_H_

#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

#include "occator/residuals/functor_calls.h"
#include "occator/residuals/interfaces.h"

namespace occator {

// These are in the library, for each functor whose member type BuiltIn is the functor itself.
template <typename Functor>
std::unique_ptr<ResidualBatch> MakeBuiltInBatch(Span<const Functor> functors);
template <typename Functor>
std::unique_ptr<Loss> MakeBuiltInLoss(const Functor& functor);
template <typename Functor>
std::unique_ptr<Manifold> MakeBuiltInManifold(const Functor& functor);

// Where a functor that was compiled for both sides can run, given what its pointers point to.
FunctionTraits TraitsOfFunctor(Span<const char> bytes, bool follows_host_pointers);

namespace internal {

template <typename Functor, typename = void>
inline constexpr bool kIsBuiltIn = false;
template <typename Functor>
inline constexpr bool kIsBuiltIn<Functor, std::void_t<typename Functor::BuiltIn>> =
    std::is_same_v<Functor, typename Functor::BuiltIn>;

template <typename Functor, typename = void>
inline constexpr bool kHasFloatJacobians = false;
template <typename Functor>
inline constexpr bool kHasFloatJacobians<Functor, std::void_t<decltype(Functor::kFloatJacobians)>> =
    Functor::kFloatJacobians;

template <typename Functor, typename = void>
inline constexpr bool kHasIsValid = false;
template <typename Functor>
inline constexpr bool kHasIsValid<Functor, std::void_t<decltype(&Functor::IsValid)>> = true;

// A functor with a destructor, such as one that holds a std::vector, owns host memory.
template <typename Functor, typename = void>
inline constexpr bool kSuitsGpu = std::is_trivially_destructible_v<Functor>;
template <typename Functor>
inline constexpr bool kSuitsGpu<Functor, std::void_t<decltype(Functor::kRunsOnGpu)>> =
    Functor::kRunsOnGpu;

template <typename Functor, typename = void>
inline constexpr bool kFollowsHostPointers = true;
template <typename Functor>
inline constexpr bool kFollowsHostPointers<Functor, std::void_t<decltype(Functor::kRunsOnGpu)>> =
    !Functor::kRunsOnGpu;

// For a loss or a manifold.
template <bool kOnGpu, typename Functor>
FunctionTraits TraitsOf(const Functor& functor) {
  if constexpr (kOnGpu && !kIsBuiltIn<Functor>) {
    return TraitsOfFunctor({reinterpret_cast<const char*>(&functor), sizeof(Functor)},
                           kFollowsHostPointers<Functor>);
  } else {
    return {/*runs_on_host=*/true, kOnGpu, /*thread_safe=*/true, /*needs_check=*/false,
            /*divisible=*/true};
  }
}

// With everything inlined, dual numbers take half the time. nvcc's pass for the GPU must not see
// the call, or it would reject the host code in a functor that stays on the host.
template <typename Call>
__attribute__((flatten)) void CallOnHost(const Call& call, int64_t count) {
#ifndef __CUDA_ARCH__
  for (int64_t i = 0; i < count; ++i) call(i);
#endif
}

// Queue the calls of a range on a GPU. Only nvcc sees their definitions.
template <typename Functor, typename Sizes = Functor>
Status LaunchResiduals(const ResidualRange& range, Stream stream);
template <typename Functor>
Status LaunchLoss(const Functor& functor, const LossRange& range, Stream stream);
template <typename Functor>
Status LaunchManifold(const Functor& functor, const ManifoldRange& range, Stream stream);

template <typename Functor, bool kOnGpu, typename Sizes = Functor>
class FunctorBatch final : public ResidualBatch {
 public:
  explicit FunctorBatch(Span<const Functor> functors) : functors_(functors) {}

  Shape shape() const override {
    Shape shape;
    shape.runs_on_gpu = kOnGpu;
    shape.divisible = kOnGpu || std::is_trivially_copyable_v<Functor>;
    shape.num_entries = functors_.size();
    shape.num_residuals = Sizes::kNumResiduals;
    shape.parameter_sizes = {Sizes::kParameterSizes, kNumArguments<Sizes>};
    shape.measurements = {reinterpret_cast<const char*>(functors_.data()),
                          functors_.size() * int64_t{sizeof(Functor)}};
    // The host gains little from float, and would need its own copy of the code.
    shape.has_float_jacobians = kOnGpu && kHasFloatJacobians<Functor>;
    shape.needs_check = kOnGpu && !kIsBuiltIn<Functor>;
    shape.functor_size = shape.needs_check ? sizeof(Functor) : 0;
    shape.follows_host_pointers = kFollowsHostPointers<Functor>;
    return shape;
  }
  void EvaluateOnHost(const ResidualRange& range) const override {
    if (range.jacobians == nullptr) {
      CallOnHost(ResidualCall<Functor, Sizes, void>(range), range.end - range.begin);
    } else {
      CallOnHost(ResidualCall<Functor, Sizes, double>(range), range.end - range.begin);
    }
  }
  Status EvaluateOnGpu(const ResidualRange& range, Stream stream) const override {
    if constexpr (kOnGpu) return LaunchResiduals<Functor, Sizes>(range, stream);
    return ResidualBatch::EvaluateOnGpu(range, stream);
  }

 private:
  Span<const Functor> functors_;
};

template <typename Functor, bool kOnGpu>
class FunctorLoss final : public Loss {
 public:
  explicit FunctorLoss(const Functor& functor)
      : functor_(functor), traits_(TraitsOf<kOnGpu>(functor_)) {}

  FunctionTraits traits() const override { return traits_; }
  bool IsValid() const override {
    if constexpr (kHasIsValid<Functor>) return functor_.IsValid();
    return true;
  }
  void EvaluateOnHost(const LossRange& range) const override {
    CallOnHost(LossCall<const Functor&>{functor_, range.rho}, range.end - range.begin);
  }
  Status EvaluateOnGpu(const LossRange& range, Stream stream) const override {
    if constexpr (kOnGpu) return LaunchLoss(functor_, range, stream);
    return Loss::EvaluateOnGpu(range, stream);
  }

 private:
  Functor functor_;
  FunctionTraits traits_;
};

template <typename Functor, bool kOnGpu>
class FunctorManifold final : public Manifold {
 public:
  explicit FunctorManifold(const Functor& functor)
      : functor_(functor), traits_(TraitsOf<kOnGpu>(functor_)) {}

  Shape shape() const override { return {traits_, Functor::kSize, Functor::kTangentSize}; }
  void EvaluateOnHost(const ManifoldRange& range) const override {
    CallOnHost(ManifoldCall<const Functor&>{functor_, range}, range.end - range.begin);
  }
  Status EvaluateOnGpu(const ManifoldRange& range, Stream stream) const override {
    if constexpr (kOnGpu) return LaunchManifold(functor_, range, stream);
    return Manifold::EvaluateOnGpu(range, stream);
  }

 private:
  Functor functor_;
  FunctionTraits traits_;
};

#ifdef __CUDACC__

inline constexpr int kCallThreads = 128;

template <typename Call>
__global__ void __launch_bounds__(kCallThreads) CallKernel(Call call, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * kCallThreads + threadIdx.x;
  if (i < count) call(i);
}

template <typename Call, typename T, int kThreads>
__global__ void __launch_bounds__(kThreads) StagedCallKernel(Call call, int64_t count) {
  __shared__ T stage[kThreads * Call::kStagedValues];
  const int warp_start = threadIdx.x / warpSize * warpSize;
  const int64_t first = int64_t{blockIdx.x} * kThreads + warp_start;
  if (first >= count) return;
  call.RunWarp(first, count - first < warpSize ? static_cast<int>(count - first) : warpSize,
               stage + warp_start * Call::kStagedValues);
}

template <typename Call>
Status LaunchCalls(void (*kernel)(Call, int64_t), int threads, const Call& call, int64_t count,
                   Stream stream) {
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(static_cast<unsigned>((count + threads - 1) / threads));
  config.blockDim = dim3(threads);
  config.stream = stream;
  const cudaError_t error = cudaLaunchKernelEx(&config, kernel, call, count);
  if (error == cudaSuccess) return {};
  cudaGetLastError();
  return {StatusCode::kDeviceFailure, cudaGetErrorString(error)};
}

template <typename Call>
Status CallOnGpu(const Call& call, int64_t count, Stream stream) {
  return LaunchCalls(CallKernel<Call>, kCallThreads, call, count, stream);
}

template <typename Functor, typename Sizes, typename T>
Status LinearizeOnGpu(const ResidualRange& range, Stream stream) {
  using Call = ResidualCall<Functor, Sizes, T>;
  // Every GPU gives a block this much shared memory without being asked.
  constexpr int kSharedBytes = 48 << 10;
  constexpr int kThreads = kCallThreads / 2;
  if constexpr (sizeof(T) * kThreads * Call::kStagedValues <= kSharedBytes) {
    return LaunchCalls(StagedCallKernel<Call, T, kThreads>, kThreads, Call(range),
                       range.end - range.begin, stream);
  } else {
    return CallOnGpu(Call(range), range.end - range.begin, stream);
  }
}

template <typename Functor, typename Sizes>
Status LaunchResiduals(const ResidualRange& range, Stream stream) {
  if (range.jacobians == nullptr) {
    return CallOnGpu(ResidualCall<Functor, Sizes, void>(range), range.end - range.begin, stream);
  }
  if constexpr (kHasFloatJacobians<Functor>) {
    if (range.float_jacobians) return LinearizeOnGpu<Functor, Sizes, float>(range, stream);
  }
  return LinearizeOnGpu<Functor, Sizes, double>(range, stream);
}

template <typename Functor>
Status LaunchLoss(const Functor& functor, const LossRange& range, Stream stream) {
  return CallOnGpu(LossCall<Functor>{functor, range.rho}, range.end - range.begin, stream);
}

template <typename Functor>
Status LaunchManifold(const Functor& functor, const ManifoldRange& range, Stream stream) {
  return CallOnGpu(ManifoldCall<Functor>{functor, range}, range.end - range.begin, stream);
}

template <typename Functor>
constexpr bool kCompilesForGpu = kSuitsGpu<Functor>;

#else

template <typename Functor>
constexpr bool kCompilesForGpu = false;

#endif

}  // namespace internal

// The functors stay the caller's, in host or GPU memory. All three return null for lack of memory.
template <typename Functor, bool kOnGpu = internal::kCompilesForGpu<Functor>,
          typename Sizes = Functor>
std::unique_ptr<ResidualBatch> MakeBatch(Span<const Functor> functors) {
  if constexpr (internal::kIsBuiltIn<Functor> && std::is_same_v<Sizes, Functor>) {
    return MakeBuiltInBatch(functors);
  } else {
    return std::unique_ptr<ResidualBatch>(
        new (std::nothrow) internal::FunctorBatch<Functor, kOnGpu, Sizes>(functors));
  }
}

template <typename Functor, bool kOnGpu = internal::kCompilesForGpu<Functor>>
std::unique_ptr<Loss> MakeLoss(const Functor& functor) {
  if constexpr (internal::kIsBuiltIn<Functor>) {
    return MakeBuiltInLoss(functor);
  } else {
    return std::unique_ptr<Loss>(new (std::nothrow)
                                     internal::FunctorLoss<Functor, kOnGpu>(functor));
  }
}

template <typename Functor, bool kOnGpu = internal::kCompilesForGpu<Functor>>
std::unique_ptr<Manifold> MakeManifold(const Functor& functor) {
  if constexpr (internal::kIsBuiltIn<Functor>) {
    return MakeBuiltInManifold(functor);
  } else {
    return std::unique_ptr<Manifold>(new (std::nothrow)
                                         internal::FunctorManifold<Functor, kOnGpu>(functor));
  }
}

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_FUNCTORS_H_
