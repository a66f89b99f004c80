#include "internal/cholesky/simplicial/subtree_cut.h"

#include <algorithm>

#include "internal/base/integers.h"

namespace occator::internal {

std::optional<SubtreeCut> SubtreeCut::Find(const std::vector<int>& offsets,
                                           const Buffer<int>& rows) {
  // Work is counted in entries. Smaller subtrees would leave more to the top.
  constexpr int64_t kColumnCost = 4;
  constexpr int64_t kLeastPart = 1 << 13;
  constexpr int kSubtrees = 12;
  const auto size = static_cast<int>(offsets.size()) - 1;
  const auto work_before = [&](int column) { return offsets[column] + kColumnCost * column; };
  const int64_t limit = work_before(size) / kSubtrees;
  if (limit < kLeastPart) return std::nullopt;

  SubtreeCut cut;
  cut.is_top.resize(size);
  std::vector<int64_t> below(size, 0);
  int64_t top_work = 0;
  for (int j = 0; j < size; ++j) {
    const int64_t own = work_before(j + 1) - work_before(j);
    if (offsets[j] < offsets[j + 1]) below[rows[offsets[j]]] += below[j] + own;
    cut.is_top[j] = below[j] + own > limit;
    if (cut.is_top[j] != 0) top_work += own;
  }
  if (top_work == 0 || top_work > work_before(size) / 2) return std::nullopt;

  cut.first_in_top.resize(size);
  // The last row outside the top in which the columns so far have an entry.
  int reach = 0;
  for (int j = 0; j < size; ++j) {
    if (reach < j &&
        work_before(j) - work_before(cut.parts.back()) >= std::max(kLeastPart, limit / 4))
      cut.parts.push_back(j);
    int end = offsets[j + 1];
    while (end > offsets[j] && cut.is_top[rows[end - 1]] != 0) --end;
    cut.first_in_top[j] = end;
    if (end > offsets[j]) reach = std::max(reach, rows[end - 1]);
    if (end < offsets[j + 1] || cut.is_top[j] != 0) cut.border.push_back(j);
    if (end < offsets[j + 1] && cut.is_top[j] == 0) top_work += kColumnCost + offsets[j + 1] - end;
  }
  cut.parts.push_back(size);
  if (top_work > work_before(size) / 2) return std::nullopt;
  return cut;
}

int64_t SubtreeCut::bytes() const {
  return SizeOf(is_top) +
         (SizeOf(parts) + SizeOf(first_in_top) + SizeOf(border)) * int64_t{sizeof(int)};
}

}  // namespace occator::internal
