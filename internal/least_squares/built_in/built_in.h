// Makes the library's own functors as a user's are made. A list of the macros below, in namespace
// occator, is compiled twice: by a .cc file for the host, and by a .cu file for GPUs.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_BUILT_IN_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_BUILT_IN_H_

#include <memory>
#include <new>

#include "occator/residuals/functors.h"

namespace occator {

template <typename Functor>
std::unique_ptr<ResidualBatch> MakeBuiltInBatch(Span<const Functor> functors) {
  return std::unique_ptr<ResidualBatch>(
      new (std::nothrow) internal::FunctorBatch<Functor, OCCATOR_WITH_CUDA != 0>(functors));
}

template <typename Functor>
std::unique_ptr<Loss> MakeBuiltInLoss(const Functor& functor) {
  return std::unique_ptr<Loss>(new (std::nothrow)
                                   internal::FunctorLoss<Functor, OCCATOR_WITH_CUDA != 0>(functor));
}

template <typename Functor>
std::unique_ptr<Manifold> MakeBuiltInManifold(const Functor& functor) {
  return std::unique_ptr<Manifold>(
      new (std::nothrow) internal::FunctorManifold<Functor, OCCATOR_WITH_CUDA != 0>(functor));
}

}  // namespace occator

#ifdef __CUDACC__

#define OCCATOR_BUILT_IN_BATCH(Functor) \
  template Status internal::LaunchResiduals<Functor>(const ResidualRange&, Stream)
#define OCCATOR_BUILT_IN_LOSS(Functor) \
  template Status internal::LaunchLoss(const Functor&, const LossRange&, Stream)
#define OCCATOR_BUILT_IN_MANIFOLD(Functor) \
  template Status internal::LaunchManifold(const Functor&, const ManifoldRange&, Stream)

#else

#define OCCATOR_BUILT_IN_BATCH(Functor) \
  template std::unique_ptr<ResidualBatch> MakeBuiltInBatch(Span<const Functor>)
#define OCCATOR_BUILT_IN_LOSS(Functor) \
  template std::unique_ptr<Loss> MakeBuiltInLoss(const Functor&)
#define OCCATOR_BUILT_IN_MANIFOLD(Functor) \
  template std::unique_ptr<Manifold> MakeBuiltInManifold(const Functor&)

#endif

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_BUILT_IN_H_
