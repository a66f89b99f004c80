#include "internal/least_squares/jacobian_layout.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "internal/base/parallel.h"
#include "internal/device/trace.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace {

constexpr int64_t kGrain = 2048;

// The indices from 0 up to `count`, in the order of their keys, and where each key's begin.
template <typename Key>
std::vector<int> SortByKey(int count, int num_keys, int num_threads, const Key& key,
                           Buffer<int>& order) {
  order.resize(count);
  return CountByKey<int>(num_keys, count, num_threads,
                         [&](int64_t begin, int64_t end, const auto& emit) {
                           for (int64_t i = begin; i < end; ++i) emit(key(i), static_cast<int>(i));
                         })
      .PlaceItems([&](int position, int index) { order[position] = index; });
}

// Completes a matrix that has its rows and the columns of its cells.
void PlaceCells(const JacobianLayout& layout, int num_threads, CellMatrix& matrix) {
  const auto for_each_cell = [&](int64_t begin, int64_t end, const auto& visit) {
    for (int row = static_cast<int>(begin); row < end; ++row) {
      for (int cell = matrix.row_cells[row]; cell < matrix.row_cells[row + 1]; ++cell) {
        visit(matrix.cell_columns[cell], row, cell);
      }
    }
  };
  matrix.cell_values.resize(matrix.cell_columns.size() + 1);
  ParallelRanges(num_threads, matrix.num_rows(), kGrain, [&](int64_t begin, int64_t end, int) {
    for_each_cell(begin, end, [&](int column, int row, int cell) {
      matrix.cell_values[cell] = CheckedInt(int64_t{matrix.height(row)} * layout.width(column));
    });
  });
  SizesToOffsets(matrix.cell_values);
  matrix.entries.resize(matrix.cell_columns.size());
  matrix.column_entries =
      CountByKey<int>(layout.num_kept, matrix.num_rows(), num_threads, for_each_cell)
          .PlaceItems([&](int position, int row, int cell) {
            matrix.entries[position] = {row, matrix.cell_values[cell]};
          });
}

// Flags the columns that are in a large part of the rows, as shared intrinsics are, from a sample.
std::vector<char> FindSharedColumns(const BlockPattern& pattern) {
  constexpr int kSamples = 255;
  std::vector<unsigned char> counts(pattern.num_columns());
  for (int64_t sample = 0; pattern.num_rows() > 0 && sample < kSamples; ++sample) {
    for (const int column : pattern.ColumnsOf(sample * pattern.num_rows() / kSamples))
      ++counts[column];
  }
  std::vector<char> shared(counts.size());
  std::transform(counts.begin(), counts.end(), shared.begin(),
                 [](int count) { return count > kSamples / 8; });
  return shared;
}

// Returns the new index of each of the pattern's columns.
Buffer<int> OrderColumns(const BlockPattern& pattern, const std::vector<char>& eliminated,
                         JacobianLayout& layout) {
  const int num_columns = pattern.num_columns();
  // One thread lists a column's products with all later ones, so the longest columns come last.
  const std::vector<char> shared = FindSharedColumns(pattern);
  const auto part = [&](int64_t column) -> int { return eliminated[column] ? 2 : shared[column]; };
  layout.num_kept = SortByKey(num_columns, 3, 1, part, layout.column_order)[2];
  Buffer<int> new_index(num_columns);
  layout.column_offsets.resize(num_columns + 1);
  layout.diagonal_offsets.resize(num_columns + 1);
  for (int column = 0; column < num_columns; ++column) {
    const int width = pattern.widths[layout.column_order[column]];
    new_index[layout.column_order[column]] = column;
    layout.column_offsets[column] = width;
    layout.diagonal_offsets[column] = CheckedInt(int64_t{width} * width);
  }
  SizesToOffsets(layout.column_offsets);
  SizesToOffsets(layout.diagonal_offsets);
  return new_index;
}

}  // namespace

int CheckedInt(int64_t number) {
  if (number > std::numeric_limits<int>::max()) throw TooLarge();
  return static_cast<int>(number);
}

void SizesToOffsets(Buffer<int>& sizes) {
  sizes.back() = 0;
  int64_t total = 0;
  for (int& size : sizes) total += std::exchange(size, static_cast<int>(total));
  CheckedInt(total);
}

JacobianLayout LayOutJacobian(const BlockPattern& pattern, const std::vector<char>& eliminated,
                              int num_threads) {
  const ScopedTrace trace("lay out Jacobian");
  JacobianLayout layout;
  const Buffer<int> new_index = OrderColumns(pattern, eliminated, layout);
  const int num_rows = pattern.num_rows();
  const int no_group = layout.num_eliminated();
  const auto group_of = [&](int64_t row) {
    for (const int column : pattern.ColumnsOf(row)) {
      if (eliminated[column]) return new_index[column] - layout.num_kept;
    }
    return no_group;
  };
  layout.group_rows = SortByKey(num_rows, no_group + 1, num_threads, group_of, layout.row_order);
  layout.group_rows.pop_back();

  CellMatrix& f = layout.f;
  f.row_offsets.resize(num_rows + 1);
  f.row_cells.resize(num_rows + 1);
  layout.e_values.resize(num_rows + 1);
  ParallelFor(num_threads, num_rows, kGrain, [&](int64_t row) {
    const int source = layout.row_order[row];
    const int group = group_of(source);
    const int64_t e_width = group == no_group ? 0 : layout.width(layout.num_kept + group);
    f.row_offsets[row] = pattern.heights[source];
    f.row_cells[row] = static_cast<int>(pattern.ColumnsOf(source).size()) - (e_width ? 1 : 0);
    layout.e_values[row] = CheckedInt(pattern.heights[source] * e_width);
  });
  SizesToOffsets(f.row_offsets);
  SizesToOffsets(f.row_cells);
  SizesToOffsets(layout.e_values);

  f.cell_columns.resize(f.row_cells.back());
  ParallelFor(num_threads, num_rows, kGrain, [&](int64_t row) {
    int cell = f.row_cells[row];
    for (const int column : pattern.ColumnsOf(layout.row_order[row])) {
      if (!eliminated[column]) f.cell_columns[cell++] = new_index[column];
    }
  });
  PlaceCells(layout, num_threads, f);
  return layout;
}

CellMatrix LayOutCoupling(const JacobianLayout& layout, int num_threads) {
  const ScopedTrace trace("lay out coupling");
  const CellMatrix& f = layout.f;
  const int num_groups = layout.num_eliminated();
  const auto first_cell = [&](int64_t group) { return f.row_cells[layout.group_rows[group]]; };
  CellMatrix coupling;
  coupling.sorted = true;
  coupling.row_offsets.resize(num_groups + 1);
  coupling.row_cells.resize(num_groups + 1);
  // Each group's distinct columns, in order, where its cells of F start.
  Buffer<int> distinct(first_cell(num_groups));
  ParallelFor(num_threads, num_groups, kGrain / 4, [&](int64_t group) {
    int* const begin = distinct.data() + first_cell(group);
    int* const end = std::copy(f.cell_columns.data() + first_cell(group),
                               f.cell_columns.data() + first_cell(group + 1), begin);
    std::sort(begin, end);
    coupling.row_cells[group] = static_cast<int>(std::unique(begin, end) - begin);
    coupling.row_offsets[group] = layout.width(layout.num_kept + static_cast<int>(group));
  });
  SizesToOffsets(coupling.row_offsets);
  SizesToOffsets(coupling.row_cells);
  coupling.cell_columns.resize(coupling.row_cells.back());
  ParallelFor(num_threads, num_groups, kGrain, [&](int64_t group) {
    const int first = coupling.row_cells[group];
    std::copy_n(distinct.data() + first_cell(group), coupling.row_cells[group + 1] - first,
                coupling.cell_columns.data() + first);
  });
  PlaceCells(layout, num_threads, coupling);
  return coupling;
}

}  // namespace occator::internal
