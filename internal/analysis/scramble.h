#ifndef OCCATOR_INTERNAL_ANALYSIS_SCRAMBLE_H_
#define OCCATOR_INTERNAL_ANALYSIS_SCRAMBLE_H_

#include <cstdint>

namespace occator::internal {

// Pseudo-random bits that depend on `key` alone.
inline uint32_t Scramble(uint32_t key) {
  key = (key ^ key >> 16) * 0x45d9f3b;
  key = (key ^ key >> 16) * 0x45d9f3b;
  return key ^ key >> 16;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SCRAMBLE_H_
