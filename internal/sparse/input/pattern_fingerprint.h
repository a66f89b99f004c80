#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_PATTERN_FINGERPRINT_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_PATTERN_FINGERPRINT_H_

#include <cstdint>

#include "internal/device/array.h"
#include "internal/device/for_each.h"
#include "internal/primitives/integer_atomics.h"
#include "internal/sparse/input/host_pattern.h"
#include "occator/views.h"

namespace occator::internal {

// 128 bits that depend on every index of an array and on its position, but not on its width. The
// terms are added, so threads can take them in any order.
struct IndexHash {
  OCCATOR_HOST_DEVICE void Add(int64_t position, int64_t index) {
    AtomicWord bits = static_cast<AtomicWord>(position + 1) * 0x9e3779b97f4a7c15 + index;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    low += bits ^ bits >> 31;
    high += (bits >> 32) * bits;
  }
  OCCATOR_HOST_DEVICE void AddAtomicallyTo(IndexHash* total) const {
    AtomicAdd(&total->low, low);
    AtomicAdd(&total->high, high);
  }
  bool operator==(const IndexHash& other) const { return low == other.low && high == other.high; }

  AtomicWord low = 0;
  AtomicWord high = 0;
};

// Each of `stride` threads hashes every stride-th index.
template <typename Index>
struct HashIndices {
  Span<const Index> indices;
  int64_t stride;
  IndexHash* total;

  OCCATOR_HOST_DEVICE void operator()(int64_t thread) const {
    IndexHash hash;
    for (int64_t k = thread; k < indices.size(); k += stride) hash.Add(k, indices[k]);
    hash.AddAtomicallyTo(total);
  }
};

// Recognizes a pattern without keeping its indices.
class PatternFingerprint {
 public:
  PatternFingerprint(const HostPattern& pattern, Triangle triangle, int num_threads);

  // Whether the view has the same format and indices. Waits for `stream` if they are on a GPU.
  bool Matches(const SparsePatternView& view, Stream stream);

 private:
  IndexHash Hash(IndexSpan array, Stream stream);
  template <typename Index>
  IndexHash Hash(Span<const Index> indices, Stream stream);

  int num_threads_;
  // Without data.
  SparsePatternView shape_;
  IndexHash rows_;
  IndexHash columns_;
  int total_device_ = kHost;
  Array<IndexHash> total_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_PATTERN_FINGERPRINT_H_
