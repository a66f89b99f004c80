#ifndef OCCATOR_INTERNAL_BASE_INTEGERS_H_
#define OCCATOR_INTERNAL_BASE_INTEGERS_H_

#include <cstdint>

namespace occator::internal {

template <typename A, typename B>
constexpr auto DivideUp(A value, B divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename A, typename B>
constexpr auto RoundUp(A value, B multiple) {
  return DivideUp(value, multiple) * multiple;
}

// A container's size as a signed number.
template <typename Container>
constexpr int64_t SizeOf(const Container& container) {
  return static_cast<int64_t>(container.size());
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_INTEGERS_H_
