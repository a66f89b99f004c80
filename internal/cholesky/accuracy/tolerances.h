#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_TOLERANCES_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_TOLERANCES_H_

#include <type_traits>

namespace occator::internal {

// The backward error that a direct solve in T stays under, unless there is a warning.
template <typename T>
inline constexpr double kPromisedError = std::is_same_v<T, float> ? 1e-5 : 1e-14;

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_TOLERANCES_H_
