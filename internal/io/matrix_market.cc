#include "internal/io/matrix_market.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/foreign_formats.h"
#include "internal/io/plain_table.h"
#include "internal/io/records.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {
namespace {

struct Header {
  // A single column, whose entries leave the column out.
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

TextReader OpenAtFirstField(const std::string& path, int num_threads) {
  TextReader reader(path, num_threads);
  RefuseForeignFormat(reader);
  if (!reader.FindField()) reader.Reject("the file is empty");
  return reader;
}

Header ReadBanner(TextReader* reader) {
  constexpr std::string_view kBanner =
      "a banner such as %%MatrixMarket matrix coordinate real general";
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

// The rest of the size line of a file in coordinate layout.
void ReadCoordinateSize(TextReader* reader, Header* header) {
  if (header->vector) {
    // Lis gives only the length, and lists every entry.
    header->num_entries =
        reader->AtEndOfLine() ? header->num_rows : reader->Count("the number of entries");
    if (reader->AtEndOfLine()) return;
    // Three numbers: it is laid out as a matrix after all.
    header->vector = false;
    header->num_columns = static_cast<int>(header->num_entries);
  } else {
    header->num_columns = reader->Count("the number of columns");
  }
  header->num_entries = reader->Count("the number of entries");
  if (reader->AtEndOfLine()) return;
  // Lis adds two flags, for whether b and x follow the entries.
  const bool has_b = reader->Integer("the end of the line") != 0;
  if (reader->AtEndOfLine())
    reader->Reject("expected rows, columns and entries, but found four numbers");
  const bool has_x = reader->Integer("the end of the line") != 0;
  if (has_b || has_x) {
    reader->Reject(
        "a size of five numbers is Lis's extended format, with vectors after the matrix; keep "
        "the first three, and move the right-hand side to a file of its own");
  }
}

// The same for the array layout. Some programs leave out the columns of a single one, and others
// add the number of entries.
void ReadArraySize(TextReader* reader, Header* header) {
  const int64_t n = header->num_rows;
  if (!reader->AtEndOfLine()) header->num_columns = reader->Count("the number of columns");
  header->num_entries = header->symmetric ? n * (n + 1) / 2 : n * header->num_columns;
  if (reader->AtEndOfLine()) return;
  const int64_t stated = reader->Integer("the end of the line");
  if (stated != header->num_entries) {
    reader->Reject("the size gives ", stated, " entries, but an array of ", n, " x ",
                   header->num_columns, " lists ", header->num_entries,
                   "; if the entries have indices, the banner must say coordinate");
  }
}

Header ReadHeader(TextReader* reader) {
  Header header = ReadBanner(reader);
  if (!reader->FindField()) reader->Reject("the file ends before the size of the matrix");
  header.num_rows = reader->Count("the number of rows");
  (header.coordinate ? ReadCoordinateSize : ReadArraySize)(reader, &header);
  reader->EndLine("the size of the matrix");
  const int64_t n = header.num_rows;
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

double ReadValue(TextReader* reader) {
  const double value = reader->Number("a value");
  reader->EndLine("the entry's value; each entry has a line of its own");
  return value;
}

void RequireAllEntries(TextReader* reader, const Header& header, int64_t found) {
  if (found < header.num_entries) {
    reader->Reject("the file ends after ", found, " of its ", header.num_entries, " entries");
  }
  if (reader->FindField()) {
    reader->Reject("more entries than the ", header.num_entries, " that the header gives");
  }
}

template <typename Vector>
void ReadArrayValues(TextReader* reader, const Header& header, Vector* values) {
  const int64_t found = ReadRecords(
      reader, header.num_entries, /*min_bytes=*/2, ReadValue,
      [=](int64_t size) { values->resize(size); },
      [=](int64_t i, double value) { (*values)[i] = value; });
  RequireAllEntries(reader, header, found);
}

void ReadArrayEntries(TextReader* reader, const Header& header, CoordinateMatrix* matrix) {
  ReadArrayValues(reader, header, &matrix->values);
  matrix->rows.reserve(header.num_entries);
  matrix->columns.reserve(header.num_entries);
  for (int column = 0; column < header.num_columns; ++column) {
    for (int row = header.symmetric ? column : 0; row < header.num_rows; ++row) {
      matrix->rows.push_back(row);
      matrix->columns.push_back(column);
    }
  }
}

void ReadCoordinateEntries(TextReader* reader, const Header& header, CoordinateMatrix* matrix) {
  struct Entry {
    int row;
    int column;
    double value;
  };
  const auto parse = [&](TextReader* text) {
    const int row = ReadIndex(text, "row index", header.num_rows);
    const int column = header.vector ? 0 : ReadIndex(text, "column index", header.num_columns);
    return Entry{row, column, ReadValue(text)};
  };
  const int64_t found = ReadRecords(
      reader, header.num_entries, /*min_bytes=*/4, parse,
      [=](int64_t size) {
        matrix->rows.resize(size);
        matrix->columns.resize(size);
        matrix->values.resize(size);
      },
      [=](int64_t i, const Entry& entry) {
        matrix->rows[i] = entry.row;
        matrix->columns[i] = entry.column;
        matrix->values[i] = entry.value;
      });
  RequireAllEntries(reader, header, found);
}

// A symmetric file may list each pair on either side of the diagonal. If it lists both sides, some
// programs add them and others take one.
void MoveToLowerTriangle(const std::string& path, CoordinateMatrix* matrix) {
  Buffer<int>& rows = matrix->rows;
  Buffer<int>& columns = matrix->columns;
  if (std::equal(rows.begin(), rows.end(), columns.begin(), std::greater_equal<>())) return;
  if (std::equal(rows.begin(), rows.end(), columns.begin(), std::less_equal<>())) {
    return rows.swap(columns);
  }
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
  (header.coordinate ? ReadCoordinateEntries : ReadArrayEntries)(reader, header, &matrix);
  if (header.symmetric) MoveToLowerTriangle(reader->path(), &matrix);
  return matrix;
}

}  // namespace

CoordinateMatrix ReadSquareMatrix(const std::string& path, int num_threads) {
  TextReader reader = OpenAtFirstField(path, num_threads);
  const Header header = ReadHeader(&reader);
  if (header.num_rows != header.num_columns) {
    reader.Reject("the matrix is rectangular, ", header.num_rows, " x ", header.num_columns,
                  "; it must be square");
  }
  return ReadTriplets(&reader, header);
}

ArrayMatrix ReadRightHandSides(const std::string& path, int num_rows, int num_threads) {
  TextReader reader = OpenAtFirstField(path, num_threads);
  const std::string_view first = reader.PeekWord();
  if (!StartsWithWord(first, "%%") && !StartsWithWord(first, "%MatrixMarket")) {
    return ReadPlainTable(&reader, num_rows);
  }
  const Header header = ReadHeader(&reader);
  if (header.num_rows != num_rows) {
    reader.Reject("the right-hand side is ", header.num_rows, " x ", header.num_columns,
                  ", but the matrix has ", num_rows, " rows");
  }
  ArrayMatrix matrix{num_rows, header.num_columns, {}};
  if (!header.coordinate && !header.symmetric) {
    ReadArrayValues(&reader, header, &matrix.values);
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

void WriteMatrixMarket(const ArrayMatrix& matrix, const std::string& path, int num_threads) {
  TextWriter writer(path, num_threads);
  writer.Word("%%MatrixMarket matrix array real general").EndLine();
  writer.Integer(matrix.num_rows).Integer(matrix.num_columns).EndLine();
  WriteRecords(&writer, SizeOf(matrix.values), /*grain=*/5000,
               [&](int64_t i, TextWriter* text) { text->Number(matrix.values[i]).EndLine(); });
  writer.Commit();
}

}  // namespace occator::internal
