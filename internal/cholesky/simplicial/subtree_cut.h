#ifndef OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SUBTREE_CUT_H_
#define OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SUBTREE_CUT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "internal/base/buffer.h"

namespace occator::internal {

// Cuts the top off an elimination tree, so that threads can sweep the subtrees below it. One thread
// has the rows of the top, and adds their terms in the order in which it would alone.
struct SubtreeCut {
  // For the pattern of L by columns, without its diagonal. Empty if the factor is small, if it
  // falls into small trees anyway, or if most of it would be in the top.
  static std::optional<SubtreeCut> Find(const std::vector<int>& offsets, const Buffer<int>& rows);

  int64_t bytes() const;

  // Where the parts start, and then the number of columns. Only rows of the top join them.
  std::vector<int> parts = {0};
  std::vector<uint8_t> is_top;
  // For each column, its first entry in a row of the top, or its end.
  Buffer<int> first_in_top;
  // The columns that are in the top or have entries there, ascending.
  std::vector<int> border;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SUBTREE_CUT_H_
