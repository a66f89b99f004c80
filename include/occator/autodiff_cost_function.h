// A replacement for ceres::AutoDiffCostFunction. In a file that nvcc compiles, occator::Solve
// evaluates it on the GPU. Everywhere else, ceres::Solve included, it is an ordinary cost function.
//
//   new occator::AutoDiffCostFunction<Reprojection, 2, 9, 3>(new Reprojection(x, y))
//
// The functor's operator() is marked OCCATOR_HOST_DEVICE, and gets an occator::Dual for a
// ceres::Jet. docs/ceres-gpu.md says which residual blocks stay on the CPU.

#ifndef OCCATOR_AUTODIFF_COST_FUNCTION_H_
#define OCCATOR_AUTODIFF_COST_FUNCTION_H_

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "ceres/types.h"
#include "occator/residuals/eigen.h"
#include "occator/residuals/functor_cost_function.h"
#include "occator/residuals/functors.h"

// For functors that write ceres::sqrt(x).
namespace ceres {
using occator::abs, occator::acos, occator::asin, occator::atan, occator::atan2, occator::cbrt,
    occator::ceil, occator::copysign, occator::cos, occator::cosh, occator::erf, occator::erfc,
    occator::exp, occator::exp2, occator::expm1, occator::fdim, occator::floor, occator::fma,
    occator::fmax, occator::fmin, occator::hypot, occator::isfinite, occator::isinf, occator::isnan,
    occator::isnormal, occator::log, occator::log10, occator::log1p, occator::log2, occator::pow,
    occator::signbit, occator::sin, occator::sinh, occator::sqrt, occator::tan, occator::tanh;
}  // namespace ceres

namespace occator {

// The constructors are Ceres's. They are templates so that files which nvcc compiles, and those
// which it does not, each keep their own.
template <typename Functor, int kNumResiduals, int... kParameterSizes>
class AutoDiffCostFunction final : public internal::FunctorCostFunction {
 public:
  template <bool kOnGpu = internal::kCompilesForGpu<Functor>>
  explicit AutoDiffCostFunction(Functor* functor,
                                ceres::Ownership ownership = ceres::TAKE_OWNERSHIP)
      : AutoDiffCostFunction(KindIf<kOnGpu>(), functor, kNumResiduals, ownership) {
    static_assert(!kIsDynamic, "with ceres::DYNAMIC, give the number of residuals");
  }
  template <bool kOnGpu = internal::kCompilesForGpu<Functor>>
  explicit AutoDiffCostFunction(std::unique_ptr<Functor> functor)
      : AutoDiffCostFunction(KindIf<kOnGpu>(), functor.release(), kNumResiduals,
                             ceres::TAKE_OWNERSHIP) {
    static_assert(!kIsDynamic, "with ceres::DYNAMIC, give the number of residuals");
  }
  // From the arguments of the functor's constructor.
  template <typename... Arguments, bool kOnGpu = internal::kCompilesForGpu<Functor>,
            typename = std::enable_if_t<kNumResiduals != ceres::DYNAMIC &&
                                        std::is_constructible_v<Functor, Arguments&&...>>>
  explicit AutoDiffCostFunction(Arguments&&... arguments)
      : AutoDiffCostFunction(KindIf<kOnGpu>(), new Functor(std::forward<Arguments>(arguments)...),
                             kNumResiduals, ceres::TAKE_OWNERSHIP) {}
  // For ceres::DYNAMIC, which stays on the CPU.
  AutoDiffCostFunction(Functor* functor, int num_residuals,
                       ceres::Ownership ownership = ceres::TAKE_OWNERSHIP)
      : AutoDiffCostFunction(KindIf<false>(), functor, num_residuals, ownership) {
    static_assert(kIsDynamic, "the number of residuals is an argument only with ceres::DYNAMIC");
  }
  AutoDiffCostFunction(std::unique_ptr<Functor> functor, int num_residuals)
      : AutoDiffCostFunction(functor.release(), num_residuals) {}

  AutoDiffCostFunction(AutoDiffCostFunction&& other) noexcept
      : FunctorCostFunction(other.gpu_kind(), other.functor_address()),
        owned_(std::move(other.owned_)) {
    set_num_residuals(other.num_residuals());
    mutable_parameter_block_sizes()->swap(*other.mutable_parameter_block_sizes());
  }

  __attribute__((flatten)) bool Evaluate(const double* const* parameters, double* residuals,
                                         double** jacobians) const override {
    // See CallOnHost.
#ifdef __CUDA_ARCH__
    return false;
#else
    using Call = internal::BlockCall<Functor, Sizes, double>;
    if (jacobians == nullptr) return Call::Residuals(functor(), parameters, residuals);
    if constexpr (kIsDynamic) {
      std::vector<typename Call::Number> results(num_residuals());
      return Call::Differentiate(functor(), parameters, num_residuals(), results.data(), residuals,
                                 jacobians);
    } else {
      return Call::Linearize(functor(), parameters, residuals, jacobians);
    }
#endif
  }

  const Functor& functor() const { return *static_cast<const Functor*>(functor_address()); }

 private:
  static constexpr bool kIsDynamic = kNumResiduals == ceres::DYNAMIC;
  using Sizes = internal::AutomaticSizes<kNumResiduals, kParameterSizes...>;

  // Keeps the next constructor apart from those of the functor.
  struct Kind {
    const internal::FunctorKind* on_gpu;
  };

  template <bool kOnGpu>
  static Kind KindIf() {
    if constexpr (kOnGpu) {
      static constexpr internal::FunctorKind kKind = {sizeof(Functor),
                                                      internal::kFollowsHostPointers<Functor>,
                                                      &internal::LaunchResiduals<Functor, Sizes>};
      return {&kKind};
    } else {
      return {nullptr};
    }
  }

  AutoDiffCostFunction(Kind kind, Functor* functor, int num_residuals, ceres::Ownership ownership)
      : FunctorCostFunction(kind.on_gpu, functor),
        owned_(ownership == ceres::TAKE_OWNERSHIP ? functor : nullptr) {
    set_num_residuals(num_residuals);
    *mutable_parameter_block_sizes() = {kParameterSizes...};
  }

  std::unique_ptr<Functor> owned_;
};

}  // namespace occator

#endif  // OCCATOR_AUTODIFF_COST_FUNCTION_H_
