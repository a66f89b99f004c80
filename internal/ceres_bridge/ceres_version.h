// What differs between the versions of Ceres that Occator supports.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_CERES_VERSION_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_CERES_VERSION_H_

#include "ceres/version.h"

#define OCCATOR_CERES_IS_2_1 (CERES_VERSION_MAJOR == 2 && CERES_VERSION_MINOR == 1)

namespace occator::internal {

// Whether Ceres calls Manifold::Plus from several threads at once. Where it does not, programs may
// rely on that. Every version calls Manifold::PlusJacobian on the calling thread alone.
constexpr bool kCeresCallsPlusConcurrently = !OCCATOR_CERES_IS_2_1;

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_CERES_VERSION_H_
