#include "internal/io/matrix_market.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {
namespace {

struct Header {
  // A single column, whose size and entries leave the column out.
  bool vector = false;
  bool coordinate = false;
  bool symmetric = false;
  int num_rows = 0;
  int num_columns = 1;
  int64_t num_entries = 0;
};

// Takes a word of the banner, and returns it as it is spelled among the choices.
std::string_view Keyword(TextReader* reader, std::string_view what,
                         std::initializer_list<std::string_view> choices) {
  const std::string_view word = reader->Word(what);
  for (const std::string_view choice : choices) {
    if (SameWord(word, choice)) return choice;
  }
  reader->Reject("expected ", what, ", but found ", Quote(word));
}

Header ReadBanner(TextReader* reader) {
  constexpr std::string_view kBanner =
      "a banner such as %%MatrixMarket matrix coordinate real general";
  if (!reader->FindField()) reader->Reject("the file is empty");
  Keyword(reader, kBanner, {"%%MatrixMarket", "%MatrixMarket"});
  Header header;
  header.vector = Keyword(reader, "matrix or vector", {"matrix", "vector"}) == "vector";
  header.coordinate = Keyword(reader, "coordinate or array", {"coordinate", "array"}) != "array";
  const std::string_view field =
      Keyword(reader, "real or integer",
              {"real", "double", "integer", "unsigned-integer", "complex", "pattern"});
  if (field == "complex") reader->Reject("the matrix is complex; Occator solves real systems");
  if (field == "pattern") reader->Reject("the matrix is only a pattern, with no values");
  const std::string_view symmetry = Keyword(
      reader, "general or symmetric", {"general", "symmetric", "hermitian", "skew-symmetric"});
  if (symmetry == "skew-symmetric") {
    reader->Reject("the matrix is skew-symmetric; Occator reads general and symmetric matrices");
  }
  header.symmetric = symmetry != "general";
  reader->set_comment_mark('%');
  reader->EndLine("the banner");
  return header;
}

Header ReadHeader(TextReader* reader) {
  Header header = ReadBanner(reader);
  if (!reader->FindField()) reader->Reject("the file ends before the size of the matrix");
  header.num_rows = reader->Count("the number of rows");
  if (!header.vector) header.num_columns = reader->Count("the number of columns");
  const int64_t n = header.num_rows;
  if (header.coordinate) {
    header.num_entries = reader->Count("the number of entries");
  } else {
    header.num_entries = header.symmetric ? n * (n + 1) / 2 : n * header.num_columns;
  }
  reader->EndLine("the size of the matrix");
  if (header.symmetric && n != header.num_columns) {
    reader->Reject("a rectangular matrix, ", n, " x ", header.num_columns, ", cannot be symmetric");
  }
  if (header.num_entries > kMaxCount) {
    reader->Reject("the number of entries is ", header.num_entries, ", and the limit is ",
                   kMaxCount);
  }
  return header;
}

int ReadIndex(TextReader* reader, std::string_view what, int size) {
  const int64_t index = reader->Integer(what);
  if (index == 0) reader->Reject(what, " 0; Matrix Market counts from 1");
  if (index < 0 || index > size) reader->Reject(what, " ", index, " is outside 1 to ", size);
  return static_cast<int>(index - 1);
}

// Calls take(row, column, value) for each entry that the file lists.
template <typename Take>
void ReadEntries(TextReader* reader, const Header& header, const Take& take) {
  int row = 0;
  int column = 0;
  for (int64_t entry = 0; entry < header.num_entries; ++entry) {
    if (!reader->FindField()) {
      reader->Reject("the file ends after ", entry, " of its ", header.num_entries, " entries");
    }
    if (header.coordinate) {
      row = ReadIndex(reader, "row index", header.num_rows);
      if (!header.vector) column = ReadIndex(reader, "column index", header.num_columns);
    } else if (entry > 0 && ++row == header.num_rows) {
      ++column;
      row = header.symmetric ? column : 0;
    }
    take(row, column, reader->Number("a value"));
    reader->EndLine("the entry's value; each entry has a line of its own");
  }
  if (reader->FindField()) {
    reader->Reject("more entries than the ", header.num_entries, " that the header gives");
  }
}

// A symmetric file may list each pair on either side of the diagonal. If it lists both sides, some
// programs add them and others take one.
void FoldIntoLowerTriangle(const std::string& path, CoordinateMatrix* matrix) {
  std::vector<int>& rows = matrix->rows;
  std::vector<int>& columns = matrix->columns;
  std::vector<std::pair<int, int>> mirrored;
  for (int64_t i = 0; i < SizeOf(rows); ++i) {
    if (rows[i] < columns[i]) mirrored.emplace_back(columns[i], rows[i]);
  }
  std::sort(mirrored.begin(), mirrored.end());
  for (int64_t i = 0; i < SizeOf(rows); ++i) {
    if (rows[i] < columns[i]) {
      std::swap(rows[i], columns[i]);
    } else if (std::binary_search(mirrored.begin(), mirrored.end(),
                                  std::pair(rows[i], columns[i]))) {
      Fail(StatusCode::kInvalidInput, path, ": has both entry (", rows[i] + 1, ", ", columns[i] + 1,
           ") and its mirror image, but a symmetric file lists one triangle; remove the other, or "
           "change the banner to general");
    }
  }
}

CoordinateMatrix ReadTriplets(TextReader* reader, const Header& header) {
  CoordinateMatrix matrix;
  matrix.num_rows = header.num_rows;
  matrix.symmetric = header.symmetric;
  ReadEntries(reader, header, [&](int row, int column, double value) {
    matrix.rows.push_back(row);
    matrix.columns.push_back(column);
    matrix.values.push_back(value);
  });
  if (header.symmetric) FoldIntoLowerTriangle(reader->path(), &matrix);
  return matrix;
}

}  // namespace

CoordinateMatrix ReadSquareMatrix(const std::string& path) {
  TextReader reader(path);
  const Header header = ReadHeader(&reader);
  if (header.num_rows != header.num_columns) {
    reader.Reject("the matrix is rectangular, ", header.num_rows, " x ", header.num_columns,
                  "; it must be square");
  }
  return ReadTriplets(&reader, header);
}

ArrayMatrix ReadRightHandSides(const std::string& path, int num_rows) {
  TextReader reader(path);
  const Header header = ReadHeader(&reader);
  if (header.num_rows != num_rows) {
    reader.Reject("the right-hand side is ", header.num_rows, " x ", header.num_columns,
                  ", but the matrix has ", num_rows, " rows");
  }
  ArrayMatrix matrix{num_rows, header.num_columns, {}};
  if (!header.coordinate && !header.symmetric) {
    ReadEntries(&reader, header, [&](int, int, double value) { matrix.values.push_back(value); });
    return matrix;
  }
  const int64_t n = num_rows;
  if (n * header.num_columns > kMaxExpandedValues) {
    reader.Reject("the right-hand side expands to ", n * header.num_columns,
                  " values, and the limit is ", kMaxExpandedValues, "; save it as a general array");
  }
  const CoordinateMatrix entries = ReadTriplets(&reader, header);
  matrix.values.resize(n * header.num_columns);
  for (int64_t i = 0; i < SizeOf(entries.values); ++i) {
    const int row = entries.rows[i];
    const int column = entries.columns[i];
    const double sum = matrix.values[row + n * column] += entries.values[i];
    Require(std::isfinite(sum), path, ": the repeats of entry (", row + 1, ", ", column + 1,
            ") add up to more than a double holds");
    if (header.symmetric) matrix.values[column + n * row] = sum;
  }
  return matrix;
}

void WriteMatrixMarket(const ArrayMatrix& matrix, const std::string& path) {
  TextWriter writer(path);
  writer.Word("%%MatrixMarket matrix array real general").EndLine();
  writer.Integer(matrix.num_rows).Integer(matrix.num_columns).EndLine();
  for (const double value : matrix.values) writer.Number(value).EndLine();
  writer.Commit();
}

}  // namespace occator::internal
