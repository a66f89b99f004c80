#include "internal/io/plain_table.h"

#include <string>
#include <utility>
#include <vector>

#include "internal/base/integers.h"
#include "internal/io/text_reader.h"

namespace occator::internal {
namespace {

constexpr const char* kAskForBanner = "; add a Matrix Market banner and size to say what it is";

// Whether the table could be a sparse format that has no banner.
void RequireOnlyValues(const TextReader& reader, const ArrayMatrix& table) {
  const int64_t n = table.num_rows;
  if (n < 2 || table.num_columns < 2) return;
  const std::vector<double>& values = table.values;
  bool counts_rows = values[0] == 0 || values[0] == 1;
  for (int64_t row = 1; row < n; ++row) counts_rows &= values[row] == values[row - 1] + 1;
  Require(!counts_rows, reader.path(), ": the first column may be row numbers or a right-hand side",
          kAskForBanner);
  Require(
      table.num_columns != 3 || values[0] != table.num_rows || values[2 * n] != table.num_rows - 1,
      reader.path(), ": the first line may be a size or a row of values", kAskForBanner);
}

}  // namespace

ArrayMatrix ReadPlainTable(TextReader* reader, int num_rows) {
  std::vector<std::string> comments;
  reader->set_comment_mark(reader->PeekWord()[0] == '%' ? '%' : '#');
  reader->KeepComments(&comments);
  std::vector<double> by_rows;
  int64_t num_lines = 0;
  int64_t width = 0;
  for (; reader->FindField(); ++num_lines) {
    while (!reader->AtEndOfLine()) by_rows.push_back(reader->Number("a value"));
    if (num_lines == 0) width = SizeOf(by_rows);
    const int64_t found = SizeOf(by_rows) - num_lines * width;
    if (found != width) {
      reader->Reject("the number of values is ", found, " on this line and ", width,
                     " on the first; a file with no Matrix Market banner on its first line is a "
                     "table of values");
    }
  }
  reader->KeepComments(nullptr);
  for (const std::string& comment : comments) {
    Require(!StartsWithWord(comment, "%%MatrixMarket"), reader->path(),
            ": the Matrix Market banner must be the first line");
  }
  if (num_lines == 1 && width == num_rows) return {num_rows, 1, std::move(by_rows)};
  if (num_lines != num_rows) {
    reader->Reject("the right-hand side is ", num_lines, " x ", width, ", but the matrix has ",
                   num_rows, " rows");
  }
  ArrayMatrix table{num_rows, static_cast<int>(width), std::vector<double>(by_rows.size())};
  for (int64_t row = 0; row < num_rows; ++row) {
    for (int64_t column = 0; column < width; ++column) {
      table.values[row + num_rows * column] = by_rows[row * width + column];
    }
  }
  RequireOnlyValues(*reader, table);
  return table;
}

}  // namespace occator::internal
