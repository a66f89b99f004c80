#include "internal/sparse/matrices/index_check.h"

#include "internal/base/error.h"
#include "internal/sparse/operands.h"

namespace occator::internal {

RowIndex CheckRowIndex(const Queue& queue, int64_t num_rows, int64_t num_columns,
                       Span<const int> offsets, Span<const int> columns) {
  const RowIndex index = {CheckedCount(num_rows, "rows"), CheckedCount(num_columns, "columns"),
                          CheckedCount(columns.size(), "entries"), offsets.data(), columns.data()};
  RequireArray(queue, offsets.data(), offsets.size(), num_rows + 1, "the array of row offsets");
  RequireArray(queue, columns.data(), columns.size(), columns.size(), "the array of columns");

  FirstFault fault(queue);
  ForEach(queue, offsets.size(), FindBadOffset{index, fault.word()});
  if (const auto row = fault.Take(queue)) {
    Fail(StatusCode::kInvalidInput, "row offset ", *row, " is ",
         DownloadElement(queue, index.offsets + *row), "; offsets go from 0 to the ",
         index.num_entries, " entries, and never decrease");
  }
  ForEach(queue, columns.size(), FindBadColumn{index, fault.word()});
  if (const auto entry = fault.Take(queue)) {
    const int column = DownloadElement(queue, index.columns + *entry);
    Require(column >= 0 && column < num_columns, "entry ", *entry, " has column index ", column,
            ", out of range for ", num_columns, " columns that count from 0");
    Fail(StatusCode::kInvalidInput, "entry ", *entry, " has column index ", column,
         ", but the columns of a row must ascend without repeats");
  }
  return index;
}

}  // namespace occator::internal
