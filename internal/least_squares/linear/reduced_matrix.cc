#include "internal/least_squares/linear/reduced_matrix.h"

#include <algorithm>
#include <numeric>

#include "internal/base/parallel.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

// F without its cells if no row has two, which spares a pass over the rows of a scene.
CellMatrix RowsThatMayPair(const SolverDevice& device, const JacobianLayout& layout) {
  return layout.longest_row > 1 && !device.is_host() ? layout.f : CellMatrix{};
}

}  // namespace

ReducedMatrix::ReducedMatrix(SolverDevice& device, const JacobianLayout& layout)
    : layout_(layout),
      arena_(device),
      coupling_(LayOutCoupling()),
      f_sums_(device, layout, RowsThatMayPair(device, layout), /*with_squares=*/false,
              /*by_slabs=*/false),
      coupling_sums_(device, layout, coupling_, /*with_squares=*/true, /*by_slabs=*/true) {
  if (device.is_host()) by_columns_.emplace(device, layout);
  LayOutBlocks();
  coupling_values_ = arena_.Allocate<double>(coupling_sums_.largest_slab_values());
}

CellMatrix ReducedMatrix::LayOutCoupling() {
  if (layout_.num_groups == 0 || arena_.device().is_host()) return {};
  SolverDevice& device = arena_.device();
  const Queue& queue = arena_.queue();
  TableBuilder builder(device);
  KeySort& sort = builder.StartSort(layout_.f.num_cells);
  ForEach(queue, sort.count,
          KeyRuns{layout_.entry_groups, sort.keys.data(), sort.items.data(), layout_.num_groups});
  sort.Sort(queue, BitsFor(layout_.num_groups));
  int* row_cells = arena_.Allocate<int>(layout_.num_groups + 1);
  builder.FindStartsOfKeys(layout_.num_groups, row_cells);
  const auto [num_cells] = device.Read(row_cells + layout_.num_groups);

  int* entries = arena_.Allocate<int>(num_cells);
  auto* cells = arena_.Allocate<CellMatrix::Cell>(num_cells + 1);
  int* offsets = builder.Allocate<int>(num_cells + 1);
  device.Reduce(num_cells, SizeCouplingCells{{device.StartTally()},
                                             layout_,
                                             sort.keys.data(),
                                             sort.items.data(),
                                             entries,
                                             cells,
                                             offsets});
  CheckedInt(static_cast<int64_t>(device.ReadTally().sums[0]));
  builder.SizesToOffsets(offsets, num_cells);
  ForEach(queue, num_cells + 1, PlaceCouplingCells{offsets, cells});
  coupling_entries_ = entries;
  return {row_cells, cells, layout_.num_groups, num_cells};
}

void ReducedMatrix::LayOutBlocks() {
  const ScopedTrace trace("find blocks");
  const int num_columns = layout_.num_kept;
  const BlockKeys block_keys = PairSums::KeysFor(layout_);
  column_offsets_.resize(num_columns + 1);
  arena_.queue().Copy(column_offsets_.data(), layout_.column_offsets, num_columns + 1);
  arena_.queue().Synchronize();
  const auto width = [&](int column) {
    return column_offsets_[column + 1] - column_offsets_[column];
  };
  if (by_columns_) {
    keys_ = by_columns_->FindBlocks(block_keys);
  } else {
    keys_.resize(num_columns);
    for (int column = 0; column < num_columns; ++column)
      keys_[column] = block_keys.Of(column, column);
    f_sums_.FindBlocks(keys_);
    coupling_sums_.FindBlocks(keys_);
  }

  std::vector<int> offsets(CheckedInt(SizeOf(keys_)));
  column_blocks_.assign(1, 0);
  column_starts_.assign(1, 0);
  for (int column = 0, block = 0; column < num_columns; ++column) {
    int64_t height = 0;
    for (; block < SizeOf(keys_) && block_keys.column(keys_[block]) == column; ++block) {
      offsets[block] = CheckedInt(column_starts_.back() + height);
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
    const BlockDirectory directory = {arena_.Upload(keys_), arena_.Upload(offsets), SizeOf(keys_),
                                      device_column_starts_};
    f_sums_.Locate(directory);
    coupling_sums_.Locate(directory);
  }
  values_ = arena_.Allocate<double>(num_entries());
}

BlockColumns ReducedMatrix::blocks() const {
  return {layout_.num_kept, column_offsets_.data(),     column_blocks_.data(),
          keys_.data(),     PairSums::KeysFor(layout_), column_starts_.data()};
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
  const BlockKeys block_keys = PairSums::KeysFor(layout_);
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
  auto* w = static_cast<T*>(coupling_values_);
  queue.Zero(values, num_entries());
  if (by_columns_) by_columns_->Add(equations, values);
  f_sums_.ForEachSlab([&](const PairSums::Slab&, const ProductSums& sums) {
    sums.Apply(queue, ProductOperands<T>{static_cast<const T*>(equations.jacobian().values), 0},
               ProductResult<T>{values, 1, 1});
  });
  constexpr int kLanesPerCell = 4;
  coupling_sums_.ForEachSlab([&](const PairSums::Slab& slab, const ProductSums& sums) {
    ForEachTeam(queue, slab.num_cells, kLanesPerCell,
                ComputeCoupling<T>{equations.coupling<T>(), coupling_.cells + slab.first_cell,
                                   coupling_entries_ + slab.first_cell, layout_.column_offsets, w,
                                   slab.first_value});
    sums.Apply(queue, ProductOperands<T>{w, 0}, ProductResult<T>{values, -1, 1});
  });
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
