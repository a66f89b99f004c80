#include "internal/least_squares/linear/assembly/reduced_matrix.h"

#include <utility>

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
  const BlockKeys block_keys = BlockKeys::For(layout_);
  std::vector<int> column_offsets(layout_.num_kept + 1);
  arena_.queue().Copy(column_offsets.data(), layout_.column_offsets, SizeOf(column_offsets));
  arena_.queue().Synchronize();
  triangle_ =
      BlockTriangle(std::move(column_offsets), by_columns_ ? by_columns_->FindBlocks(block_keys)
                                                           : by_pairs_->FindBlocks(block_keys));
  device_column_starts_ = arena_.Upload(triangle_.column_starts());
  if (by_columns_) {
    by_columns_->Locate(blocks());
  } else {
    by_pairs_->Locate(blocks(), triangle_.keys(), device_column_starts_);
  }
  values_ = arena_.Allocate<double>(num_entries());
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
                                   static_cast<const T*>(equations.own_diagonal_blocks()),
                                   equations.own_damping(),
                                   device_column_starts_,
                                   values});
  return {values, num_entries()};
}

template Span<const double> ReducedMatrix::Assemble(const NormalEquations&);
template Span<const float> ReducedMatrix::Assemble(const NormalEquations&);

}  // namespace occator::internal
