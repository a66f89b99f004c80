#include "internal/least_squares/linear/assembly/reduced_matrix.h"

#include <algorithm>
#include <numeric>

#include "internal/base/parallel.h"
#include "internal/device/trace.h"

namespace occator::internal {
ReducedMatrix::ReducedMatrix(SolverDevice& device, const JacobianLayout& layout)
    : layout_(layout), arena_(device) {
  if (device.is_host()) {
    by_columns_.emplace(device, layout);
  } else {
    by_pairs_.emplace(arena_, layout);
  }
  LayOutBlocks();
}

void ReducedMatrix::LayOutBlocks() {
  const ScopedTrace trace("find blocks");
  const int num_columns = layout_.num_kept;
  const BlockKeys block_keys = BlockKeys::For(layout_);
  column_offsets_.resize(num_columns + 1);
  arena_.queue().Copy(column_offsets_.data(), layout_.column_offsets, num_columns + 1);
  arena_.queue().Synchronize();
  const auto width = [&](int column) {
    return column_offsets_[column + 1] - column_offsets_[column];
  };
  keys_ = by_columns_ ? by_columns_->FindBlocks(block_keys) : by_pairs_->FindBlocks(block_keys);
  CheckedInt(SizeOf(keys_));

  column_blocks_.assign(1, 0);
  column_starts_.assign(1, 0);
  for (int column = 0, block = 0; column < num_columns; ++column) {
    int64_t height = 0;
    for (; block < SizeOf(keys_) && block_keys.column(keys_[block]) == column; ++block) {
      height += width(block_keys.row(keys_[block]));
    }
    column_blocks_.push_back(block);
    for (int j = 0; j < width(column); ++j) {
      column_starts_.push_back(CheckedInt(column_starts_.back() + height - j));
    }
  }
  device_column_starts_ = arena_.Upload(column_starts_);
  if (by_columns_) {
    by_columns_->Locate(blocks());
  } else {
    by_pairs_->Locate(blocks(), keys_, device_column_starts_);
  }
  values_ = arena_.Allocate<double>(num_entries());
}

BlockColumns ReducedMatrix::blocks() const {
  return {layout_.num_kept, column_offsets_.data(),  column_blocks_.data(),
          keys_.data(),     BlockKeys::For(layout_), column_starts_.data()};
}

std::vector<int> ReducedMatrix::BlockSizes() const {
  std::vector<int> sizes(layout_.num_kept);
  std::transform(column_offsets_.begin() + 1, column_offsets_.end(), column_offsets_.begin(),
                 sizes.begin(), std::minus<>());
  return sizes;
}

SparsePatternView ReducedMatrix::Pattern(Buffer<int>& rows) const {
  const ScopedTrace trace("expand pattern");
  constexpr int64_t kEntriesPerRange = 1 << 14;
  const BlockKeys block_keys = BlockKeys::For(layout_);
  rows.resize(num_entries());
  const int64_t grain = DivideUp(kEntriesPerRange * layout_.num_kept, num_entries());
  ParallelFor(arena_.queue().num_threads(), layout_.num_kept, grain, [&](int64_t column) {
    const int unknown = column_offsets_[column];
    int* const first = rows.data() + column_starts_[unknown];
    int* end = first;
    for (int block = column_blocks_[column]; block < column_blocks_[column + 1]; ++block) {
      const int row = block_keys.row(keys_[block]);
      for (int i = column_offsets_[row]; i < column_offsets_[row + 1]; ++i) *end++ = i;
    }
    for (int j = 1; unknown + j < column_offsets_[column + 1]; ++j) {
      std::copy(first + j, end, rows.data() + column_starts_[unknown + j]);
    }
  });
  const int size = layout_.num_reduced_unknowns;
  return {SparseFormat::kCsc, size, size, rows, column_starts_, Triangle::kLower};
}

template <typename T>
Span<const T> ReducedMatrix::Assemble(const NormalEquations& equations) {
  const ScopedTrace trace("assemble");
  const Queue& queue = arena_.queue();
  auto* values = static_cast<T*>(values_);
  queue.Zero(values, num_entries());
  by_columns_ ? by_columns_->Add(equations, values) : by_pairs_->Add(equations, values);
  constexpr int kLanesPerColumn = 16;
  ForEachTeam(queue, layout_.num_kept, kLanesPerColumn,
              AddDiagonalBlocks<T>{{layout_.column_offsets, layout_.diagonal_offsets},
                                   static_cast<const T*>(equations.diagonal_blocks()),
                                   equations.damping(),
                                   device_column_starts_,
                                   values});
  return {values, num_entries()};
}

template Span<const double> ReducedMatrix::Assemble(const NormalEquations&);
template Span<const float> ReducedMatrix::Assemble(const NormalEquations&);

}  // namespace occator::internal
