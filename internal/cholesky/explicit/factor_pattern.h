#ifndef OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_FACTOR_PATTERN_H_
#define OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_FACTOR_PATTERN_H_

#include <cstdint>
#include <vector>

#include "internal/sparse/input/lower_pattern.h"
#include "occator/views.h"

namespace occator::internal {

// The entries of L that are not zero by structure, by columns.
struct FactorPattern {
  int num_rows() const { return static_cast<int>(offsets.size()) - 1; }
  // Ascending from the diagonal.
  Span<const int> column(int64_t j) const {
    return {rows.data() + offsets[j], offsets[j + 1] - offsets[j]};
  }

  std::vector<int64_t> offsets = {0};
  std::vector<int> rows;
};

// Row k of L is row order[k] of A. `expected_entries` only reserves memory.
FactorPattern FindFactorPattern(const LowerPattern& pattern, const std::vector<int>& order,
                                int64_t expected_entries);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_FACTOR_PATTERN_H_
