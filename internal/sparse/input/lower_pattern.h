#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_LOWER_PATTERN_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_LOWER_PATTERN_H_

#include <vector>

#include "internal/base/buffer.h"

namespace occator::internal {

// The lower triangle of a symmetric matrix, by columns. The rows of a column ascend without
// repeats, and the first is the diagonal, which is always there.
struct LowerPattern {
  int num_rows() const { return static_cast<int>(offsets.size()) - 1; }
  int num_entries() const { return offsets.back(); }

  std::vector<int> offsets = {0};
  Buffer<int> rows;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_LOWER_PATTERN_H_
