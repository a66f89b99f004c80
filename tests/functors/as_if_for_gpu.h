// Without nvcc, lets functors claim code for a GPU all the same. A fake GPU runs the host's.

#ifndef OCCATOR_TESTS_FUNCTORS_AS_IF_FOR_GPU_H_
#define OCCATOR_TESTS_FUNCTORS_AS_IF_FOR_GPU_H_

#include "occator/residuals/functors.h"

#ifdef __CUDACC__

#define OCCATOR_AS_IF_FOR_GPU(Functor) static_assert(sizeof(Functor) > 0)

#else

#define OCCATOR_AS_IF_FOR_GPU(Functor)                                \
  template <>                                                         \
  inline constexpr bool occator::internal::kCompilesForGpu<Functor> = \
      occator::internal::kSuitsGpu<Functor>

namespace occator::internal {

template <typename Functor, typename Sizes>
Status LaunchResiduals(const ResidualRange& /*range*/, Stream /*stream*/) {
  return {StatusCode::kDeviceFailure, "there is no kernel"};
}
template <typename Functor>
Status LaunchLoss(const Functor& /*functor*/, const LossRange& /*range*/, Stream /*stream*/) {
  return {StatusCode::kDeviceFailure, "there is no kernel"};
}
template <typename Functor>
Status LaunchManifold(const Functor& /*functor*/, const ManifoldRange& /*range*/,
                      Stream /*stream*/) {
  return {StatusCode::kDeviceFailure, "there is no kernel"};
}

}  // namespace occator::internal

#endif

#endif  // OCCATOR_TESTS_FUNCTORS_AS_IF_FOR_GPU_H_
