#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_SYMMETRIC_INPUT_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_SYMMETRIC_INPUT_H_

#include <cstdint>
#include <memory>

#include "internal/base/fork.h"
#include "internal/sparse/input/canonical_pattern.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/views.h"

namespace occator::internal {

class PatternFingerprint;

// The pattern of a caller's symmetric matrix, in any format and memory, as a LowerPattern.
// A ValueGatherer brings the values into the same form.
class SymmetricInput {
 public:
  // Checks the view, and fails with what is wrong with it. Device arrays are read in the order of
  // `stream`.
  SymmetricInput(const SparsePatternView& view, Stream stream, int num_threads);
  ~SymmetricInput();

  const LowerPattern& pattern() const { return canonical_.lower; }
  const CanonicalPattern& canonical() const { return canonical_; }
  // The length of the caller's array of values.
  int64_t num_values() const { return num_values_; }
  // Whether the view has the same entries in the same order. Waits for `stream` if it is on a GPU.
  bool HasPattern(const SparsePatternView& view, Stream stream) const;

 private:
  int64_t num_values_ = 0;
  CanonicalPattern canonical_;
  // The fingerprint keeps a buffer on the device that it last read.
  mutable ForkSafeMutex fingerprint_mutex_;
  std::unique_ptr<PatternFingerprint> fingerprint_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_SYMMETRIC_INPUT_H_
