#include "internal/least_squares/reduced_matrix.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

// Calls visit(entry, cell) for each of a column's cells and each cell that shares a row with it,
// from the column `first` on.
template <typename Visit>
void ForEachPair(const CellMatrix& matrix, int column, int first, const Visit& visit) {
  if (first + 1 == SizeOf(matrix.column_entries)) return;
  for (int i = matrix.column_entries[column]; i < matrix.column_entries[column + 1]; ++i) {
    const CellMatrix::Entry entry = matrix.entries[i];
    const int begin = matrix.row_cells[entry.row];
    for (int cell = matrix.row_cells[entry.row + 1] - 1; cell >= begin; --cell) {
      if (matrix.cell_columns[cell] >= first) {
        visit(entry, cell);
      } else if (matrix.sorted) {
        break;
      }
    }
  }
}

}  // namespace

ReducedMatrix::ReducedMatrix(Workspace& workspace, const JacobianLayout& layout)
    : ReducedMatrix(workspace, layout, LayOutCoupling(layout, workspace.num_threads())) {}

ReducedMatrix::ReducedMatrix(Workspace& workspace, const JacobianLayout& layout,
                             const CellMatrix& coupling)
    : layout_(layout), queue_(workspace.queue()), coupling_(workspace, layout, coupling) {
  FindBlocks(coupling);
  f_sums_ = PairSums(workspace, layout.f, /*with_diagonal=*/false);
  coupling_sums_ = PairSums(workspace, coupling, /*with_diagonal=*/true);
  device_column_starts_ = workspace.Mirror(column_starts_);
  values_ = workspace.Allocate<double>(column_starts_.back());
}

void ReducedMatrix::FindBlocks(const CellMatrix& coupling) {
  const ScopedTrace trace("find blocks");
  const int num_columns = layout_.num_kept;
  block_rows_.resize(num_columns);
  column_starts_.resize(layout_.num_reduced_unknowns() + 1);
  std::vector<std::vector<int>> last_seen(queue_.num_threads());
  const auto find = [&](int64_t begin, int64_t end, int thread) {
    std::vector<int>& seen_by = last_seen[thread];
    seen_by.resize(num_columns, -1);
    std::vector<int> rows;
    for (auto column = static_cast<int>(begin); column < end; ++column) {
      rows.assign(1, column);
      for (const CellMatrix* matrix : {&layout_.f, &coupling}) {
        ForEachPair(*matrix, column, column + 1, [&](const CellMatrix::Entry&, int cell) {
          const int row = matrix->cell_columns[cell];
          if (std::exchange(seen_by[row], column) != column) rows.push_back(row);
        });
      }
      std::sort(rows.begin(), rows.end());
      int height = 0;
      for (const int row : rows) height += layout_.width(row);
      for (int j = 0; j < layout_.width(column); ++j) {
        column_starts_[layout_.column_offsets[column] + j] = height - j;
      }
      block_rows_[column] = rows;
    }
  };
  ParallelRanges(queue_.num_threads(), num_columns,
                 GrainForCells(num_columns, SizeOf(layout_.f.entries)), find);
  SizesToOffsets(column_starts_);
}

ProductSums ReducedMatrix::PairSums(Workspace& workspace, const CellMatrix& matrix,
                                    bool with_diagonal) const {
  std::vector<std::vector<TermCursor>> thread_cursors(workspace.num_threads());
  const auto list = [&](int column, int thread, ProductListing& listing) {
    std::vector<TermCursor>& cursors = thread_cursors[thread];
    cursors.resize(layout_.num_kept);
    const int first = with_diagonal ? column : column + 1;
    ForEachPair(matrix, column, first, [&](const CellMatrix::Entry&, int cell) {
      ++cursors[matrix.cell_columns[cell]].count;
    });
    const int unknown = layout_.column_offsets[column];
    const int height = column_starts_[unknown + 1] - column_starts_[unknown];
    int offset = column_starts_[unknown];
    for (const int row : block_rows_[column]) {
      const auto storage = row == column ? ProductBlock::kTriangle : ProductBlock::kTrapezoid;
      listing.Add({offset, height, layout_.width(column), layout_.width(row), storage},
                  cursors[row]);
      offset += layout_.width(row);
    }
    if (!listing.filling()) return;
    ForEachPair(matrix, column, first, [&](const CellMatrix::Entry& entry, int cell) {
      *cursors[matrix.cell_columns[cell]].next++ = {entry.values, matrix.cell_values[cell],
                                                    matrix.height(entry.row)};
    });
  };
  return {workspace, layout_.num_kept, SizeOf(matrix.entries), list};
}

SparsePatternView ReducedMatrix::Pattern(Buffer<int>& rows) const {
  const ScopedTrace trace("expand pattern");
  rows.resize(column_starts_.back());
  const int64_t grain = GrainForCells(layout_.num_kept, SizeOf(rows) / 16);
  ParallelFor(queue_.num_threads(), layout_.num_kept, grain, [&](int64_t column) {
    const int unknown = layout_.column_offsets[column];
    int* const first = rows.data() + column_starts_[unknown];
    int* end = first;
    for (const int row : block_rows_[column]) {
      std::iota(end, end + layout_.width(row), layout_.column_offsets[row]);
      end += layout_.width(row);
    }
    for (int j = 1; j < layout_.width(static_cast<int>(column)); ++j) {
      std::copy(first + j, end, rows.data() + column_starts_[unknown + j]);
    }
  });
  const int size = layout_.num_reduced_unknowns();
  return {SparseFormat::kCsc, size, size, rows, column_starts_, Triangle::kLower};
}

Span<const double> ReducedMatrix::Assemble(const NormalEquations& equations) const {
  const double* f = equations.jacobian().f;
  const double* w = coupling_.Compute(equations);
  queue_.Zero(values_, column_starts_.back());
  f_sums_.Apply(queue_, {f, f, values_});
  coupling_sums_.Apply(queue_, {w, w, values_, -1, /*accumulate=*/true});
  ForEachBlock(queue_, layout_.num_kept,
               AddDiagonalBlocks{equations.view(), equations.diagonal_blocks(), equations.damping(),
                                 device_column_starts_, values_});
  return {values_, column_starts_.back()};
}

}  // namespace occator::internal
