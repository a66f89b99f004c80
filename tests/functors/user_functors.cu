#include "tests/functors/as_if_for_gpu.h"
#include "tests/functors/user_functors.h"

OCCATOR_AS_IF_FOR_GPU(occator::test::Decay);
OCCATOR_AS_IF_FOR_GPU(occator::test::AnalyticDecay);
OCCATOR_AS_IF_FOR_GPU(occator::test::PointingDecay);
OCCATOR_AS_IF_FOR_GPU(occator::test::LabelledDecay);
OCCATOR_AS_IF_FOR_GPU(occator::test::NamedDecay);
OCCATOR_AS_IF_FOR_GPU(occator::test::HostDecay);
OCCATOR_AS_IF_FOR_GPU(occator::test::OwningDecay);
OCCATOR_AS_IF_FOR_GPU(occator::test::MiscompiledDecay);
OCCATOR_AS_IF_FOR_GPU(occator::test::Wide);
OCCATOR_AS_IF_FOR_GPU(occator::test::OwnLoss);
OCCATOR_AS_IF_FOR_GPU(occator::test::OwnManifold);

namespace occator::test {

template <typename Functor>
BatchId AddDecays(Problem& problem, Span<const Functor> functors, const Argument& curves) {
  return problem.AddResiduals<1, 2>(functors, curves);
}
template BatchId AddDecays(Problem&, Span<const Decay>, const Argument&);
template BatchId AddDecays(Problem&, Span<const AnalyticDecay>, const Argument&);
template BatchId AddDecays(Problem&, Span<const PointingDecay>, const Argument&);
template BatchId AddDecays(Problem&, Span<const LabelledDecay>, const Argument&);
template BatchId AddDecays(Problem&, Span<const NamedDecay>, const Argument&);
template BatchId AddDecays(Problem&, Span<const HostDecay>, const Argument&);
template BatchId AddDecays(Problem&, Span<const OwningDecay>, const Argument&);
template BatchId AddDecays(Problem&, Span<const MiscompiledDecay>, const Argument&);

BatchId AddWide(Problem& problem, Span<const Wide> functors, const Argument& a, const Argument& b) {
  return problem.AddResiduals(functors, a, b);
}

std::unique_ptr<Loss> MakeOwnLoss(const double* factor) { return MakeLoss(OwnLoss{factor}); }

std::unique_ptr<Manifold> MakeOwnManifold() { return MakeManifold(OwnManifold()); }

}  // namespace occator::test
