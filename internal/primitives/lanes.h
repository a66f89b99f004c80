// On a GPU a sparse row is shared by a group of neighbouring threads, its lanes.

#ifndef OCCATOR_INTERNAL_PRIMITIVES_LANES_H_
#define OCCATOR_INTERNAL_PRIMITIVES_LANES_H_

#include <cstdint>

namespace occator::internal {

inline constexpr int kBlockThreads = 256;
// The entries that a lane loads before it uses the first of them.
inline constexpr int kLoadsPerLane = 4;

// The fewest lanes, a power of two within a block, that load a row of this length in one go.
constexpr int LanesForRow(int64_t length) {
  int lanes = 1;
  while (lanes < kBlockThreads && int64_t{lanes} * kLoadsPerLane < length) lanes *= 2;
  return lanes;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_LANES_H_
