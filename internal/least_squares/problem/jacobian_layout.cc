#include "internal/least_squares/problem/jacobian_layout.h"

#include <algorithm>
#include <tuple>

#include "internal/base/communicator.h"
#include "internal/device/trace.h"
#include "internal/least_squares/problem/layout_kernels.h"

namespace occator::internal {
namespace {

// No sum in the tables can overflow if these do not.
void RequireSmallOffsets(const ProblemDescription& problem) {
  CheckedInt(problem.num_jacobian_values());
  CheckedInt(problem.num_residuals());
  CheckedInt(2 * problem.num_rows());
  int64_t squares = 0;
  for (const ParameterArray& array : problem.arrays) {
    const int64_t size = array.tangent_size;
    squares = CheckedInt(squares + array.num_blocks() * CheckedInt(size * size));
  }
}

int CommonHeight(const ProblemDescription& problem) {
  const int height = problem.batches.front().shape.num_residuals;
  for (const Batch& batch : problem.batches) {
    if (batch.shape.num_residuals != height) return 0;
  }
  return height;
}

class LayoutBuilder {
 public:
  LayoutBuilder(const DeviceProblem& problem, Arena& arena)
      : problem_(problem),
        arena_(arena),
        queue_(arena.queue()),
        scratch_(arena.device()),
        pattern_(FindBlockPattern(problem, scratch_)) {}

  JacobianLayout Build(const EliminationRule& rule) {
    layout_.common_height = CommonHeight(problem_.description());
    NumberColumns(ChooseElimination(problem_, pattern_, rule, scratch_));
    if (layout_.num_kept + layout_.num_groups == 0) return WithNothingStored();
    SortRows();
    SortCellsByColumns();
    AddUpTotals();
    return layout_;
  }

 private:
  RowStep row_step() const {
    return {pattern_, block_columns_, layout_.num_kept, layout_.num_groups};
  }

  void NumberColumns(const Elimination& elimination) {
    SolverDevice& device = arena_.device();
    const int num_blocks = pattern_.num_blocks;
    // The largest of the three sorts, so that the arrays do not have to grow.
    scratch_.StartSort(std::max(num_blocks, pattern_.num_rows));
    KeySort& sort = scratch_.StartSort(num_blocks);
    device.Reduce(
        num_blocks,
        ClassifyBlocks{
            {device.StartTally()}, pattern_, elimination, sort.keys.data(), sort.items.data()});
    sort.Sort(queue_, BitsFor(ClassifyBlocks::kUnused + 1));
    const Tally tally = device.ReadTally();
    layout_.num_kept = static_cast<int>(tally.sums[0]);
    layout_.num_groups = static_cast<int>(tally.sums[1]);
    layout_.num_pairs = tally.sums[2];
    layout_.widest_kept = static_cast<int>(tally.maxima[ClassifyBlocks::kKept]);
    layout_.widest_group = static_cast<int>(tally.maxima[ClassifyBlocks::kEliminated]);

    const int num_columns = layout_.num_kept + layout_.num_groups;
    int* column_offsets = arena_.Allocate<int>(num_columns + 1);
    int* diagonal_offsets = arena_.Allocate<int>(num_columns + 1);
    int* block_starts = arena_.Allocate<int>(num_blocks);
    block_columns_ = scratch_.Allocate<int>(num_blocks);
    ForEach(queue_, num_blocks,
            SizeColumns{sort.items.data(), pattern_.widths, block_columns_, column_offsets,
                        diagonal_offsets, layout_.num_kept, num_columns});
    scratch_.SizesToOffsets(column_offsets, num_columns);
    scratch_.SizesToOffsets(diagonal_offsets, num_columns);
    ForEach(queue_, num_blocks, PlaceBlocks{block_columns_, column_offsets, block_starts});
    layout_.column_offsets = column_offsets;
    layout_.diagonal_offsets = diagonal_offsets;
    layout_.block_starts = block_starts;
    if (device.ranks() != nullptr) CountReplicated();
  }

  // After the sort of the blocks.
  void CountReplicated() {
    SolverDevice& device = arena_.device();
    int* starts = scratch_.Allocate<int>(2);
    scratch_.FindStartsOfKeys(1, starts);
    const int count = layout_.num_replicated = device.Read(starts + 1)[0];
    std::tie(layout_.num_replicated_unknowns, layout_.num_replicated_diagonal_values) =
        std::tuple_cat(
            device.Read(layout_.column_offsets + count, layout_.diagonal_offsets + count));
    if (!device.counts_replicated())
      layout_.first_counted_unknown = layout_.num_replicated_unknowns;
  }

  void AddUpTotals() {
    const SolverDevice& device = arena_.device();
    const int skipped = layout_.first_counted_unknown;
    const LayoutTotals own = {
        layout_.num_kept - (device.counts_replicated() ? 0 : layout_.num_replicated),
        layout_.num_groups,
        layout_.num_unknowns - skipped,
        layout_.num_reduced_unknowns - skipped,
        layout_.num_values,
        layout_.f.num_cells,
        layout_.num_pairs};
    LayoutTotals& totals = layout_.totals;
    for (const LayoutTotals& part :
         device.ranks() != nullptr ? device.ranks()->AllGather(own) : std::vector{own}) {
      totals.num_kept += part.num_kept;
      totals.num_groups += part.num_groups;
      totals.num_unknowns += part.num_unknowns;
      totals.num_reduced_unknowns += part.num_reduced_unknowns;
      totals.num_values += part.num_values;
      totals.num_kept_cells += part.num_kept_cells;
      totals.num_pairs += part.num_pairs;
    }
  }

  JacobianLayout WithNothingStored() {
    int* row_starts = arena_.Allocate<int>(pattern_.num_rows);
    static_assert(JacobianLayout::kNotStored == -1);
    queue_.FillBytes(row_starts, 0xff, pattern_.num_rows);
    layout_.row_starts = row_starts;
    return layout_;
  }

  void SortRows() {
    const int num_rows = pattern_.num_rows;
    const int num_kept = layout_.num_kept;
    const int num_groups = layout_.num_groups;
    KeySort& sort = scratch_.StartSort(num_rows);
    ForEach(queue_, num_rows, KeyRows{row_step(), sort.keys.data(), sort.items.data()});
    if (num_groups > 0) sort.Sort(queue_, BitsFor(num_groups));
    int* group_rows = scratch_.Allocate<int>(num_groups + 1);
    scratch_.FindStartsOfKeys(num_groups, group_rows);

    sorted_ = {scratch_.Allocate<int>(num_rows), scratch_.Allocate<int>(num_rows),
               arena_.Allocate<int>(num_rows + 1), arena_.Allocate<int>(num_rows + 1),
               scratch_.Allocate<int>(2 * num_rows + 1)};
    ForEach(queue_, num_rows,
            SizeRows{row_step(), sort.keys.data(), sort.items.data(), sorted_,
                     arena_.device().StartTally()});
    scratch_.SizesToOffsets(sorted_.row_offsets, num_rows);
    scratch_.SizesToOffsets(sorted_.row_cells, num_rows);
    scratch_.SizesToOffsets(sorted_.row_values, 2 * num_rows);
    auto* groups = arena_.Allocate<JacobianLayout::Group>(num_groups + 1);
    ForEach(queue_, num_groups + 1,
            PlaceGroups{group_rows, sorted_, layout_.column_offsets + num_kept,
                        layout_.diagonal_offsets + num_kept, groups, num_rows});
    layout_.row_offsets = sorted_.row_offsets;
    layout_.groups = groups;
    layout_.f = {sorted_.row_cells, nullptr, num_rows, 0};

    const JacobianLayout::Group* end = groups + num_groups;
    const auto totals = arena_.device().Read(
        sorted_.row_offsets + num_rows, sorted_.row_cells + num_rows, &end->first_residual,
        &end->first_value, &end->first_unknown, &end->diagonal_block, &groups->first_unknown,
        &groups->diagonal_block, group_rows + num_groups);
    std::tie(layout_.num_residuals, layout_.f.num_cells, layout_.num_grouped_residuals,
             layout_.num_values, layout_.num_unknowns, layout_.num_diagonal_values,
             layout_.num_reduced_unknowns, layout_.num_kept_diagonal_values,
             layout_.num_grouped_rows) = std::tuple_cat(totals);
    layout_.longest_row = static_cast<int>(arena_.device().ReadTally().maxima[0]);
  }

  void SortCellsByColumns() {
    const int num_cells = layout_.f.num_cells;
    KeySort& sort = scratch_.StartSort(num_cells);
    int* row_starts = arena_.Allocate<int>(pattern_.num_rows);
    int* cell_starts = arena_.Allocate<int>(problem_.num_cells());
    auto* cells = arena_.Allocate<CellMatrix::Cell>(num_cells + 1);
    int* cell_rows = scratch_.Allocate<int>(num_cells);
    ForEach(queue_, pattern_.num_rows,
            PlaceRows{row_step(), sorted_, row_starts, cell_starts, cells, cell_rows,
                      sort.keys.data(), sort.items.data()});
    sort.Sort(queue_, BitsFor(layout_.num_kept - 1));

    int* column_entries = arena_.Allocate<int>(layout_.num_kept + 1);
    auto* entries = arena_.Allocate<ProductTerm>(num_cells);
    int* entry_groups = arena_.Allocate<int>(num_cells + 1);
    scratch_.FindStartsOfKeys(layout_.num_kept, column_entries);
    ForEach(queue_, num_cells,
            ListEntries{sort.keys.data(), sort.items.data(), cells, cell_rows, sorted_, entries,
                        entry_groups, num_cells, layout_.num_groups});
    layout_.row_starts = row_starts;
    layout_.cell_starts = cell_starts;
    layout_.f.cells = cells;
    layout_.column_entries = column_entries;
    layout_.entries = entries;
    layout_.entry_groups = entry_groups;
  }

  const DeviceProblem& problem_;
  Arena& arena_;
  Queue queue_;
  TableBuilder scratch_;
  BlockPattern pattern_;
  int* block_columns_ = nullptr;
  SortedRows sorted_ = {};
  JacobianLayout layout_ = {};
};

}  // namespace

JacobianLayout LayOutJacobian(const DeviceProblem& problem, const EliminationRule& rule,
                              Arena& arena) {
  const ScopedTrace trace("lay out Jacobian");
  RequireSmallOffsets(problem.description());
  return LayoutBuilder(problem, arena).Build(rule);
}

}  // namespace occator::internal
