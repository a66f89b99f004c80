// The steps of LayOutJacobian, in their order. Each sort has its keys set by the step before it.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_LAYOUT_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_LAYOUT_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/problem/jacobian_layout.h"
#include "internal/least_squares/problem/tables.h"

namespace occator::internal {

// For each block: a key that sorts it into F, into E, or after both. In F, the replicated blocks
// come first, with the key 0. The sums are the columns of F,
// those of E, and the pairs in the groups. The maxima are the widths in F and in E.
struct ClassifyBlocks : TallySums<3> {
  enum Class { kKept, kEliminated, kUnused };

  OCCATOR_HOST_DEVICE void operator()(int64_t block, double* sums) const {
    const int count = pattern.counts[block];
    const Class kind =
        count == 0 ? kUnused : (elimination.Eliminates(block, count) ? kEliminated : kKept);
    keys[block] = kind == kKept && elimination.IsReplicated(block) ? 0 : kind + 1;
    items[block] = static_cast<int>(block);
    if (kind == kUnused) return;
    sums[0] += kind == kKept ? 1 : 0;
    sums[1] += kind == kKept ? 0 : 1;
    sums[2] += kind == kKept ? 0 : 0.5 * count * (count + 1.0);
    AtomicMax(&tally->maxima[kind], pattern.widths[block]);
  }

  BlockPattern pattern;
  Elimination elimination;
  uint64_t* keys;
  int* items;
};

// For each block in that order, which is its column if it has one.
struct SizeColumns {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int block = blocks[column];
    block_columns[block] = column < num_columns ? static_cast<int>(column) : -1;
    if (column >= num_columns) return;
    const int width = widths[block];
    SetSize(column_offsets, column, width);
    SetSize(diagonal_offsets, column, column < num_kept ? width * width : width * (width + 1) / 2);
  }

  const int* blocks;
  const int* widths;
  int* block_columns;
  int* column_offsets;
  int* diagonal_offsets;
  int num_kept;
  int num_columns;
};

// For each block.
struct PlaceBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    const int column = block_columns[block];
    block_starts[block] = column < 0 ? JacobianLayout::kNotStored : column_offsets[column];
  }

  const int* block_columns;
  const int* column_offsets;
  int* block_starts;
};

struct RowStep {
  // -1 for a cell that is not stored.
  OCCATOR_HOST_DEVICE int ColumnOf(int cell) const {
    const int block = pattern.cell_blocks[cell];
    return block == BlockPattern::kNoBlock ? -1 : block_columns[block];
  }

  BlockPattern pattern;
  const int* block_columns;
  int num_kept;
  int num_groups;
};

// For each row: its group as its key, or the number of groups if it has none.
struct KeyRows : RowStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    int group = num_groups;
    for (int cell = pattern.row_cells[row]; cell < pattern.row_cells[row + 1]; ++cell) {
      if (const int column = ColumnOf(cell); column >= num_kept) group = column - num_kept;
    }
    keys[row] = group;
    items[row] = static_cast<int>(row);
  }

  uint64_t* keys;
  int* items;
};

// The tables of the sorted rows.
struct SortedRows {
  // The row in the problem's order, and its group.
  int* rows;
  int* groups;
  int* row_offsets;
  int* row_cells;
  // The values in F of each row, and then those in E of each row.
  int* row_values;
};

// For each sorted row. maxima[0] is the most cells of F in one.
struct SizeRows : RowStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t place) const {
    const int row = items[place];
    int cells = 0;
    int f_width = 0;
    int e_width = 0;
    for (int cell = pattern.row_cells[row]; cell < pattern.row_cells[row + 1]; ++cell) {
      const int column = ColumnOf(cell);
      if (column < 0) continue;
      const int width = pattern.widths[pattern.cell_blocks[cell]];
      cells += column < num_kept ? 1 : 0;
      f_width += column < num_kept ? width : 0;
      e_width += column < num_kept ? 0 : width;
    }
    const int height = f_width + e_width > 0 ? pattern.heights[row] : 0;
    AtomicMax(&tally->maxima[0], cells);
    sorted.rows[place] = row;
    sorted.groups[place] = static_cast<int>(keys[place]);
    SetSize(sorted.row_offsets, place, height);
    SetSize(sorted.row_cells, place, cells);
    SetSize(sorted.row_values, place, height * f_width);
    SetSize(sorted.row_values, pattern.num_rows + place, height * e_width);
  }

  const uint64_t* keys;
  const int* items;
  SortedRows sorted;
  Tally* tally;
};

// For each group, and one more.
struct PlaceGroups {
  OCCATOR_HOST_DEVICE void operator()(int64_t group) const {
    const int row = group_rows[group];
    groups[group] = {sorted.row_offsets[row], sorted.row_cells[row],
                     sorted.row_values[num_rows + row], column_offsets[group],
                     diagonal_offsets[group]};
  }

  const int* group_rows;
  SortedRows sorted;
  // From the first column of E on.
  const int* column_offsets;
  const int* diagonal_offsets;
  JacobianLayout::Group* groups;
  int64_t num_rows;
};

// For each sorted row. Each cell of F gets its column as its key.
struct PlaceRows : RowStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t place) const {
    const int row = sorted.rows[place];
    const int height = sorted.row_offsets[place + 1] - sorted.row_offsets[place];
    row_starts[row] = height > 0 ? sorted.row_offsets[place] : JacobianLayout::kNotStored;
    int next = sorted.row_cells[place];
    int values = sorted.row_values[place];
    for (int cell = pattern.row_cells[row]; cell < pattern.row_cells[row + 1]; ++cell) {
      const int column = ColumnOf(cell);
      if (column < 0 || column >= num_kept) {
        cell_starts[cell] =
            column < 0 ? JacobianLayout::kNotStored : sorted.row_values[pattern.num_rows + place];
        continue;
      }
      cell_starts[cell] = values;
      cells[next] = {values, column};
      cell_rows[next] = static_cast<int>(place);
      keys[next] = column;
      items[next] = next;
      ++next;
      values += height * pattern.widths[pattern.cell_blocks[cell]];
    }
    if (place + 1 == pattern.num_rows) cells[next] = {values, -1};
  }

  SortedRows sorted;
  int* row_starts;
  int* cell_starts;
  CellMatrix::Cell* cells;
  int* cell_rows;
  uint64_t* keys;
  int* items;
};

// For each cell of F in the order of the columns.
struct ListEntries {
  OCCATOR_HOST_DEVICE void operator()(int64_t entry) const {
    const int cell = items[entry];
    const int row = cell_rows[cell];
    const int first = sorted.row_offsets[row];
    entries[entry] = {first, cells[cell].values, sorted.row_offsets[row + 1] - first};
    const int group = sorted.groups[row];
    const bool continues = entry > 0 && keys[entry - 1] == keys[entry] &&
                           sorted.groups[cell_rows[items[entry - 1]]] == group;
    entry_groups[entry] = group == num_groups ? JacobianLayout::kNoGroup
                                              : (continues ? JacobianLayout::kSameGroup : group);
    if (entry + 1 == num_entries) entry_groups[num_entries] = JacobianLayout::kNoGroup;
  }

  const uint64_t* keys;
  const int* items;
  const CellMatrix::Cell* cells;
  const int* cell_rows;
  SortedRows sorted;
  ProductTerm* entries;
  int* entry_groups;
  int num_entries;
  int num_groups;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_LAYOUT_KERNELS_H_
