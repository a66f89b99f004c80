#include "internal/least_squares/linear/assembly/pair_assembly.h"

#include "internal/least_squares/linear/assembly/coupling_cells.h"

namespace occator::internal {
namespace {

// F without its cells if no row has two, which spares a pass over the rows of a scene.
CellMatrix RowsThatMayPair(const JacobianLayout& layout) {
  return layout.longest_row > 1 ? layout.f : CellMatrix{};
}

}  // namespace

CouplingLayout LayOutCoupling(const JacobianLayout& layout, Arena& arena) {
  if (layout.num_groups == 0) return {};
  SolverDevice& device = arena.device();
  const Queue& queue = arena.queue();
  TableBuilder builder(device);
  KeySort& sort = builder.StartSort(layout.f.num_cells);
  ForEach(queue, sort.count,
          KeyRuns{layout.entry_groups, sort.keys.data(), sort.items.data(), layout.num_groups});
  sort.Sort(queue, BitsFor(layout.num_groups));
  int* row_cells = arena.Allocate<int>(layout.num_groups + 1);
  builder.FindStartsOfKeys(layout.num_groups, row_cells);
  const auto [num_cells] = device.Read(row_cells + layout.num_groups);

  int* entries = arena.Allocate<int>(num_cells);
  auto* cells = arena.Allocate<CellMatrix::Cell>(num_cells + 1);
  int* offsets = builder.Allocate<int>(num_cells + 1);
  device.Reduce(num_cells, SizeCouplingCells{{device.StartTally()},
                                             layout,
                                             sort.keys.data(),
                                             sort.items.data(),
                                             entries,
                                             cells,
                                             offsets});
  const int num_values = CheckedInt(static_cast<int64_t>(device.ReadTally().sums[0]));
  builder.SizesToOffsets(offsets, num_cells);
  ForEach(queue, num_cells + 1, PlaceCouplingCells{offsets, cells});
  return {{row_cells, cells, layout.num_groups, num_cells}, entries, num_values};
}

PairAssembly::PairAssembly(Arena& arena, const JacobianLayout& layout)
    : layout_(layout),
      arena_(arena),
      coupling_(LayOutCoupling(layout, arena)),
      f_sums_(arena.device(), layout, RowsThatMayPair(layout), /*with_squares=*/false,
              /*by_slabs=*/false),
      coupling_sums_(arena.device(), layout, coupling_.cells, /*with_squares=*/true,
                     /*by_slabs=*/true) {}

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
                ComputeCoupling<T>{equations.coupling<T>(), coupling_.cells.cells + slab.first_cell,
                                   coupling_.entries + slab.first_cell, layout_.column_offsets, w,
                                   slab.first_value});
    sums.Apply(queue, ProductOperands<T>{w, 0}, ProductResult<T>{values, -1, 1});
  });
}

template void PairAssembly::Add(const NormalEquations&, double*);
template void PairAssembly::Add(const NormalEquations&, float*);

}  // namespace occator::internal
