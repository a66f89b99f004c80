#include "internal/sparse/input/symmetric_input.h"

#include <mutex>

#include "internal/sparse/input/host_pattern.h"
#include "internal/sparse/input/pattern_fingerprint.h"
#include "internal/sparse/operands.h"

namespace occator::internal {

SymmetricInput::SymmetricInput(const SparsePatternView& view, Stream stream, int num_threads) {
  RequireSquare(view.num_rows, view.num_columns);
  const HostPattern pattern(view, stream, num_threads);
  num_values_ = pattern.num_entries();
  canonical_ = Canonicalize(pattern, view.triangle, num_threads);
  fingerprint_ = std::make_unique<PatternFingerprint>(pattern, view.triangle, num_threads);
}

SymmetricInput::~SymmetricInput() = default;

bool SymmetricInput::HasPattern(const SparsePatternView& view, Stream stream) const {
  const std::lock_guard lock(fingerprint_mutex_);
  return fingerprint_->Matches(view, stream);
}

}  // namespace occator::internal
