#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_CANONICAL_PATTERN_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_CANONICAL_PATTERN_H_

#include "internal/base/buffer.h"
#include "internal/sparse/input/host_pattern.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/views.h"

namespace occator::internal {

// A square pattern as its sorted lower triangle, and where each value there comes from.
struct CanonicalPattern {
  // Whether entry k of the caller's is entry k of `lower`. The tables are then empty.
  bool is_identity() const { return first_source.empty() && sources.empty(); }
  bool has_both_triangles() const { return has_below && has_above; }

  LowerPattern lower;
  // Whether the caller has entries that count on that side of the diagonal.
  bool has_below = false;
  bool has_above = false;
  // Entry e sums the caller's entries sources[first_source[e]] to sources[first_source[e + 1] - 1].
  // Without first_source, each has just one: sources[e]. Entry k above the diagonal is written ~k.
  Buffer<int> first_source;
  Buffer<int> sources;
};

// Missing diagonal entries are added, without a source. Where they would be most of the pattern,
// and many, it fails with kNotPositiveDefinite instead.
CanonicalPattern Canonicalize(const HostPattern& pattern, Triangle triangle, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_CANONICAL_PATTERN_H_
