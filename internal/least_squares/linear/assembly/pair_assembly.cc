#include "internal/least_squares/linear/assembly/pair_assembly.h"

#include "internal/least_squares/linear/assembly/coupling_cells.h"

namespace occator::internal {
namespace {

// F without its cells if no row has two, which spares a pass over the rows of a scene.
CellMatrix RowsThatMayPair(const JacobianLayout& layout) {
  return layout.longest_row > 1 ? layout.f : CellMatrix{};
}

}  // namespace

PairAssembly::PairAssembly(Arena& arena, const JacobianLayout& layout)
    : layout_(layout),
      arena_(arena),
      coupling_(LayOutCoupling()),
      f_sums_(arena.device(), layout, RowsThatMayPair(layout), /*with_squares=*/false,
              /*by_slabs=*/false),
      coupling_sums_(arena.device(), layout, coupling_, /*with_squares=*/true, /*by_slabs=*/true) {}

CellMatrix PairAssembly::LayOutCoupling() {
  if (layout_.num_groups == 0) return {};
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

std::vector<uint64_t> PairAssembly::FindBlocks(const BlockKeys& block_keys) {
  std::vector<uint64_t> keys(layout_.num_kept);
  for (int column = 0; column < layout_.num_kept; ++column) {
    keys[column] = block_keys.Of(column, column);
  }
  f_sums_.FindBlocks(keys);
  coupling_sums_.FindBlocks(keys);
  return keys;
}

void PairAssembly::Locate(const BlockColumns& matrix, const std::vector<uint64_t>& keys,
                          const int* device_column_starts) {
  std::vector<int> offsets(keys.size());
  for (int column = 0; column < matrix.num_columns; ++column) {
    int offset = matrix.column_starts[matrix.column_offsets[column]];
    for (int block = matrix.column_blocks[column]; block < matrix.column_blocks[column + 1];
         ++block) {
      offsets[block] = offset;
      offset += matrix.width(matrix.RowOf(block));
    }
  }
  const BlockDirectory directory = {arena_.Upload(keys), arena_.Upload(offsets), SizeOf(keys),
                                    device_column_starts};
  f_sums_.Locate(directory);
  coupling_sums_.Locate(directory);
  coupling_values_ = arena_.Allocate<double>(coupling_sums_.largest_slab_values());
}

template <typename T>
void PairAssembly::Add(const NormalEquations& equations, T* values) {
  const Queue& queue = arena_.queue();
  auto* w = static_cast<T*>(coupling_values_);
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
}

template void PairAssembly::Add(const NormalEquations&, double*);
template void PairAssembly::Add(const NormalEquations&, float*);

}  // namespace occator::internal
