#include "internal/least_squares/linear/product_sums.h"

namespace occator::internal {

ProductSums::ProductSums(const TermLists& lists, Arena& arena, TableBuilder& builder) {
  if (lists.num_blocks == 0) return;
  SolverDevice& device = arena.device();
  const int64_t count = lists.num_blocks;
  int* offsets = builder.Allocate<int>(3 * count + 1);
  device.Reduce(count, CountPieces{{device.StartTally()}, lists, offsets});
  builder.SizesToOffsets(offsets, CheckedInt(3 * count));
  const auto ends = device.Read(offsets + count, offsets + 2 * count, offsets + 3 * count);
  const double tiles = device.ReadTally().sums[0];

  table_.blocks = lists.blocks;
  table_.terms = lists.terms;
  table_.num_terms = lists.num_terms;
  table_.num_pieces = ends[0];
  table_.num_splits = ends[1] - ends[0];
  auto* pieces = arena.Allocate<ProductPiece>(table_.num_pieces);
  auto* splits = arena.Allocate<SplitBlock>(table_.num_splits);
  table_.partials = arena.Allocate<double>(ends[2] - ends[1]);
  ForEach(arena.queue(), count, ListPieces{lists, offsets, pieces, splits});
  table_.pieces = pieces;
  table_.splits = splits;
  constexpr int kLargestTeam = 32;
  while (table_.team_size < kLargestTeam && table_.team_size < tiles / table_.num_pieces) {
    table_.team_size *= 2;
  }
}

ProductSums ColumnSums(const JacobianLayout& layout, Arena& arena) {
  auto* blocks = arena.Allocate<ProductBlock>(layout.num_kept);
  ForEach(arena.queue(), layout.num_kept,
          DescribeDiagonalBlocks{layout.column_offsets, layout.diagonal_offsets, blocks});
  TableBuilder builder(arena.device());
  return {{blocks, layout.column_entries, layout.entries, layout.num_kept, layout.f.num_cells},
          arena,
          builder};
}

}  // namespace occator::internal
