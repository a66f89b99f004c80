#ifndef OCCATOR_INTERNAL_IO_FLATTEN_H_
#define OCCATOR_INTERNAL_IO_FLATTEN_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "occator/views.h"

namespace occator::internal {

// The numbers of all blocks, one block after another.
template <size_t N, typename Allocator>
Span<double> Flatten(std::vector<std::array<double, N>, Allocator>* blocks) {
  return {reinterpret_cast<double*>(blocks->data()), static_cast<int64_t>(N * blocks->size())};
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_FLATTEN_H_
