#include "internal/least_squares/linear/assembly/block_triangle.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "internal/base/parallel.h"
#include "internal/device/trace.h"

namespace occator::internal {

BlockTriangle::BlockTriangle(std::vector<int> column_offsets, std::vector<uint64_t> keys)
    : column_offsets_(std::move(column_offsets)),
      keys_(std::move(keys)),
      column_blocks_{0},
      column_starts_{0} {
  CheckedInt(SizeOf(keys_));
  const BlockKeys block_keys = KeysFor(num_columns());
  const auto width = [&](int column) {
    return column_offsets_[column + 1] - column_offsets_[column];
  };
  for (int column = 0, block = 0; column < num_columns(); ++column) {
    int64_t height = 0;
    for (; block < SizeOf(keys_) && block_keys.column(keys_[block]) == column; ++block) {
      height += width(block_keys.row(keys_[block]));
    }
    column_blocks_.push_back(block);
    for (int j = 0; j < width(column); ++j) {
      column_starts_.push_back(CheckedInt(column_starts_.back() + (height > 0 ? height - j : 0)));
    }
  }
}

BlockColumns BlockTriangle::blocks() const {
  return {num_columns(), column_offsets_.data(), column_blocks_.data(),
          keys_.data(),  KeysFor(num_columns()), column_starts_.data()};
}

std::vector<int> BlockTriangle::BlockSizes() const {
  std::vector<int> sizes(num_columns());
  std::transform(column_offsets_.begin() + 1, column_offsets_.end(), column_offsets_.begin(),
                 sizes.begin(), std::minus<>());
  return sizes;
}

SparsePatternView BlockTriangle::Pattern(Buffer<int>& rows, int num_threads) const {
  const ScopedTrace trace("expand pattern");
  constexpr int64_t kEntriesPerRange = 1 << 14;
  const BlockKeys block_keys = KeysFor(num_columns());
  rows.resize(num_entries());
  const int64_t grain = DivideUp(kEntriesPerRange * num_columns(), std::max(num_entries(), 1));
  ParallelFor(num_threads, num_columns(), grain, [&](int64_t column) {
    const int unknown = column_offsets_[column];
    int* const first = rows.data() + column_starts_[unknown];
    int* end = first;
    for (int block = column_blocks_[column]; block < column_blocks_[column + 1]; ++block) {
      const int row = block_keys.row(keys_[block]);
      for (int i = column_offsets_[row]; i < column_offsets_[row + 1]; ++i) *end++ = i;
    }
    for (int j = 1; end != first && unknown + j < column_offsets_[column + 1]; ++j) {
      std::copy(first + j, end, rows.data() + column_starts_[unknown + j]);
    }
  });
  return {SparseFormat::kCsc, num_unknowns(),  num_unknowns(), rows,
          column_starts_,     Triangle::kLower};
}

}  // namespace occator::internal
