#include "internal/least_squares/product_sums.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

// Few enough that a piece's operands stay in the first cache while the host goes over its tiles.
constexpr int kTermsPerPiece = 48;

// A block for each column of the matrix, with a term for each of the column's cells.
template <typename Block, typename Left>
ProductSums ColumnSums(Workspace& workspace, const JacobianLayout& layout, const CellMatrix& matrix,
                       const Block& block, const Left& left) {
  const auto list = [&](int column, int, ProductListing& listing) {
    const int first = matrix.column_entries[column];
    const int count = matrix.column_entries[column + 1] - first;
    TermCursor cursor = {count};
    listing.Add(block(column), cursor);
    if (!listing.filling()) return;
    for (int i = 0; i < count; ++i) {
      const CellMatrix::Entry& entry = matrix.entries[first + i];
      cursor.next[i] = {left(entry), entry.values, matrix.height(entry.row)};
    }
  };
  return {workspace, layout.num_kept, SizeOf(matrix.entries), list};
}

}  // namespace

void ProductListing::Add(const ProductBlock& block, TermCursor& cursor) {
  const int num_terms = std::exchange(cursor.count, 0);
  if (num_terms == 0) return;
  const auto first_term = static_cast<int>(next_.terms);
  next_.terms += num_terms;
  next_.tile_terms += int64_t{num_terms} * DivideUp(block.height, kProductTile) *
                      DivideUp(block.width, kProductTile);
  if (num_terms <= kTermsPerPiece) {
    if (filling()) pieces_[next_.pieces] = {block, first_term, num_terms};
    ++next_.pieces;
  } else {
    // For a block shared by all residuals, the root balances summing a piece and joining them.
    // A wide block takes longer pieces, lest their partial sums dwarf their operands.
    const int length = std::max({kTermsPerPiece, static_cast<int>(std::sqrt(num_terms)),
                                 std::min(block.height, block.width) / 2});
    const int num_pieces = DivideUp(num_terms, length);
    if (filling()) splits_[next_.splits] = {block, next_.partials, num_pieces};
    ++next_.splits;
    for (int done = 0; done < num_terms; done += length) {
      const ProductBlock partial = {next_.partials, block.width, block.height, block.width,
                                    ProductBlock::kPartial};
      if (filling()) {
        pieces_[next_.pieces] = {partial, first_term + done, std::min(length, num_terms - done)};
      }
      ++next_.pieces;
      next_.partials += int64_t{block.height} * block.width;
    }
  }
  if (filling()) cursor.next = terms_ + first_term;
}

int64_t GrainForCells(int64_t count, int64_t num_cells) {
  constexpr int64_t kCellsPerRange = 1024;
  return 1 + count * kCellsPerRange / (1 + num_cells);
}

ProductSums::ProductSums(Workspace& workspace, int num_sources, int64_t num_cells,
                         const ListBlocks& list) {
  const ScopedTrace trace("list products");
  const int64_t grain = GrainForCells(num_sources, num_cells);
  std::vector<ProductListing> listings(DivideUp(num_sources, grain));
  const auto list_range = [&](int64_t begin, int64_t end, int thread) {
    ProductListing listing = listings[begin / grain];
    for (auto source = static_cast<int>(begin); source < end; ++source) {
      list(source, thread, listing);
    }
    listings[begin / grain] = listing;
  };
  ParallelRanges(workspace.num_threads(), num_sources, grain, list_range);

  ProductListing::Counts total;
  for (ProductListing& listing : listings) {
    const ProductListing::Counts counts = std::exchange(listing.next_, total);
    total = {total.pieces + counts.pieces, total.terms + counts.terms, total.splits + counts.splits,
             total.partials + counts.partials, total.tile_terms + counts.tile_terms};
  }
  if (total.terms == 0) return;
  Buffer<ProductTerm> terms(CheckedInt(total.terms));
  Buffer<ProductPiece> pieces(total.pieces);
  Buffer<SplitBlock> splits(total.splits);
  for (ProductListing& listing : listings) {
    listing.pieces_ = pieces.data();
    listing.terms_ = terms.data();
    listing.splits_ = splits.data();
  }
  ParallelRanges(workspace.num_threads(), num_sources, grain, list_range);

  table_ = {workspace.Adopt(std::move(pieces)), workspace.Adopt(std::move(terms)),
            workspace.Allocate<double>(total.partials), total.pieces, total.terms};
  constexpr int kLargestTeam = 32;
  while (table_.team_size < kLargestTeam && table_.team_size * total.pieces < total.tile_terms) {
    table_.team_size *= 2;
  }
  splits_ = workspace.Adopt(std::move(splits));
  num_splits_ = total.splits;
}

void ProductSums::Apply(const Queue& queue, const ProductOperands& operands) const {
  if (table_.num_pieces == 0) return;
  Dispatch(queue, [&](const auto& q) { SumPieces(q, table_, operands); });
  ForEach(queue, num_splits_ * JoinSplitBlocks::kThreadsPerBlock,
          JoinSplitBlocks{splits_, table_.partials, operands});
}

ProductSums DiagonalBlockSums(Workspace& workspace, const JacobianLayout& layout,
                              const CellMatrix& matrix) {
  const auto block = [&](int column) {
    const int width = layout.width(column);
    return ProductBlock{layout.diagonal_offsets[column], width, width, width, ProductBlock::kDense};
  };
  return ColumnSums(workspace, layout, matrix, block,
                    [](const CellMatrix::Entry& entry) { return entry.values; });
}

ProductSums TransposeSums(Workspace& workspace, const JacobianLayout& layout) {
  const auto block = [&](int column) {
    const int width = layout.width(column);
    return ProductBlock{layout.column_offsets[column], width, 1, width, ProductBlock::kDense};
  };
  return ColumnSums(workspace, layout, layout.f, block, [&](const CellMatrix::Entry& entry) {
    return layout.f.row_offsets[entry.row];
  });
}

ProductSums CouplingSums(Workspace& workspace, const JacobianLayout& layout,
                         const CellMatrix& coupling) {
  const CellMatrix& f = layout.f;
  std::vector<std::vector<TermCursor>> thread_cursors(workspace.num_threads());
  const auto list = [&](int group, int thread, ProductListing& listing) {
    std::vector<TermCursor>& cursors = thread_cursors[thread];
    cursors.resize(layout.num_kept);
    const int first_row = layout.group_rows[group];
    const int end_row = layout.group_rows[group + 1];
    for (int cell = f.row_cells[first_row]; cell < f.row_cells[end_row]; ++cell) {
      ++cursors[f.cell_columns[cell]].count;
    }
    for (int cell = coupling.row_cells[group]; cell < coupling.row_cells[group + 1]; ++cell) {
      const int width = layout.width(coupling.cell_columns[cell]);
      listing.Add(
          {coupling.cell_values[cell], width, coupling.height(group), width, ProductBlock::kDense},
          cursors[coupling.cell_columns[cell]]);
    }
    if (!listing.filling()) return;
    for (int row = first_row; row < end_row; ++row) {
      for (int cell = f.row_cells[row]; cell < f.row_cells[row + 1]; ++cell) {
        *cursors[f.cell_columns[cell]].next++ = {layout.e_values[row], f.cell_values[cell],
                                                 f.height(row)};
      }
    }
  };
  return {workspace, layout.num_eliminated(), SizeOf(f.entries), list};
}

}  // namespace occator::internal
