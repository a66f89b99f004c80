// Where the columns of one supernode's block are, for the host and for kernels.
//
// A high block is a rectangle, with zeros above the diagonal. In a low one those would be up to
// half of what a solve reads, so it is packed: columns 2k and 2k + 1 both start in row 2k. Either
// way, an even row is at an even offset.

#ifndef OCCATOR_INTERNAL_ANALYSIS_STORED_COLUMNS_H_
#define OCCATOR_INTERNAL_ANALYSIS_STORED_COLUMNS_H_

#include <cstdint>

namespace occator::internal {

inline constexpr int kMostPackedRows = 64;

constexpr bool IsPacked(int height) { return height <= kMostPackedRows; }

// Where row 0 of column j of a packed block would be, were it stored.
constexpr int PackedColumnOffset(int stride, int j) { return j * stride - (j * j >> 1); }

struct StoredColumns {
  constexpr int first_row(int j) const { return IsPacked(height) ? j & ~1 : 0; }
  // Entry (i, j) is at offset(j) + i, for i from first_row(j) on.
  constexpr int64_t offset(int j) const {
    const int packed = IsPacked(height) ? j : 0;
    return int64_t{j} * stride - (packed * packed >> 1);
  }
  constexpr int64_t size(int width) const { return offset(width - 1) + stride; }

  int stride;
  int height;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_STORED_COLUMNS_H_
