#include "internal/io/matrix_market.h"

#include <gtest/gtest.h>

#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "internal/base/error.h"
#include "internal/io/float_rounding.h"
#include "tests/io/texts.h"
#include "tests/support/data.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

using test::Replaced;
using Indices = Buffer<int>;
using Entries = Buffer<double>;
using Values = std::vector<double>;

const char* const kClean =
    "%%MatrixMarket matrix coordinate real symmetric\n% A comment.\n2 2 3\n1 1 1000\n2 1 -1\n"
    "2 2 1.5\n";

CoordinateMatrix Square(const std::string& text) {
  return ReadSquareMatrix(test::ScratchFolder().Write("a.mtx", text));
}

Values Dense(const std::string& text, int num_rows) {
  return ReadRightHandSides(test::ScratchFolder().Write("b.mtx", "%%MatrixMarket " + text),
                            num_rows)
      .values;
}

TEST(MatrixMarketTest, ReadsTheSameHoweverItIsSaved) {
  std::vector<std::string> texts = test::Respellings(kClean);
  texts.insert(
      texts.end(),
      {kClean,
       Replaced(kClean, "MatrixMarket matrix coordinate real s",
                "matrixmarket MATRIX Coordinate REAL S"),
       Replaced(kClean, "-1\n", "-1 % coupling\n%\n"), Replaced(kClean, "2 2 3", "2 2 3 0 0"),
       Replaced(kClean, "2 1 -1", "1 2 -1"), Replaced(kClean, "2 1 -1", "2.000e+00 +1 -1"),
       "%%MatrixMarket matrix array real symmetric\n2 2\n1000\n-1\n1.5\n"});
  for (const std::string& text : texts) {
    SCOPED_TRACE(text);
    const CoordinateMatrix matrix = Square(text);
    EXPECT_EQ(matrix.num_rows, 2);
    EXPECT_TRUE(matrix.symmetric);
    EXPECT_EQ(matrix.rows, (Indices{0, 1, 1}));
    EXPECT_EQ(matrix.columns, (Indices{0, 0, 1}));
    EXPECT_EQ(matrix.values, (Entries{1000, -1, 1.5}));
  }
}

TEST(MatrixMarketTest, KeepsRepeatsAndZerosOfAGeneralMatrix) {
  const CoordinateMatrix matrix =
      Square("%%MatrixMarket matrix coordinate integer general\n2 2 3\n1 2 0\n2 2 4\n2 2 5\n");
  EXPECT_FALSE(matrix.symmetric);
  EXPECT_EQ(matrix.rows, (Indices{0, 1, 1}));
  EXPECT_EQ(matrix.values, (Entries{0, 4, 5}));
}

TEST(MatrixMarketTest, NamesTheLineAndTheCauseOfEachFault) {
  const std::vector<test::BadFile> files = {
      {"", "a.mtx:1: the file is empty"},
      {"2 2 1\n1 1 1\n", "a.mtx:1: expected a banner"},
      {"%%MatrixMarket matrix array real general\n", ":1: the file ends before the size"},
      {Replaced(kClean, " symmetric", ""), ":1: expected general or symmetric"},
      {Replaced(kClean, "real", "complex"), ":1: the matrix is complex"},
      {Replaced(kClean, "real", "pattern"), ":1: the matrix is only a pattern"},
      {Replaced(kClean, "symm", "skew-symm"), ":1: the matrix is skew-symmetric"},
      {Replaced(kClean, "2 2 3", "2 3 3"), ":3: a rectangular matrix"},
      {"%%MatrixMarket matrix array real general\n1 2\n1\n1\n", ":2: the matrix is rectangular"},
      {Replaced(kClean, "2 2 3", "2 2 -3"), ":3: the number of entries is negative"},
      {Replaced(kClean, "2 2 3", "2 2 1000000000000000000"), "the limit is 2147483647"},
      {Replaced(kClean, "2 2 3", "2 2 100000000000000000000"),
       ":3: \"100000000000000000000\" is too large"},
      {"%%MatrixMarket matrix array real general\n2000000000 2000000000\n",
       ":2: the number of entries"},
      {Replaced(kClean, "2 2 3", "2 2 2000000000"), ":6: the file ends after 3 of its 2000000000"},
      {Replaced(kClean, "2 2 3", "2 2 3 1 0"), ":3: a size of five numbers is Lis's"},
      {Replaced(kClean, "2 2 3", "2 2 3 1"), ":3: expected rows, columns and entries"},
      {Replaced(kClean, "2 2 3", "2 2 2"), ":6: more entries than the 2"},
      {Replaced(kClean, "1 1 1", "0 1 1"), "a.mtx:4: row index 0; Matrix Market counts from 1"},
      {Replaced(kClean, "2 1 -1", "2 3 -1"), ":5: column index 3 is outside 1 to 2"},
      {Replaced(kClean, "2 1 -1", "2 1.5 -1"),
       ":5: expected column index, but \"1.5\" is not a whole"},
      {Replaced(kClean, " -1", ""), ":5: expected a value, but the line ends"},
      {Replaced(kClean, "-1", "-1 0"), ":5: unexpected \"0\""},
      {Replaced(kClean, "-1", "+-1"), ":5: expected a value"},
      {Replaced(kClean, "-1",
                "\xE2\x88\x92"
                "1"),
       R"(found "\xe2\x88\x921")"},
      {Replaced(kClean, "1.5", "1,5"),
       ":6: expected a value, but found \"1,5\"; use a decimal point"},
      {Replaced(kClean, " -1", "\xC2\xA0-1"), "which has a no-break space"},
      {Replaced(kClean, "1.5", "1.5e"), ":6: expected a value"},
      {Replaced(kClean, "1.5", "NaN"), ":6: expected a value, but \"NaN\" is not finite"},
      {Replaced(kClean, "1.5", "-inf"), "is not finite"},
      {Replaced(kClean, "1.5", "1e310"), ":6: \"1e310\" is outside the range of a double"},
      {Replaced(kClean, "2 2 1.5", "1 2 -1"), "both entry (2, 1) and its mirror image"}};
  for (const test::BadFile& file : files) {
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { Square(file.text); }),
                                 StatusCode::kInvalidInput, file.message))
        << file.text;
  }
}

TEST(MatrixMarketTest, ReadsRightHandSidesInEveryLayout) {
  EXPECT_EQ(Dense("matrix array unsigned-integer general\n1 1\n7\n", 1), Values{7});
  EXPECT_EQ(Dense("matrix array integer general\n2 2\n1\n2\n3\n4\n", 2), (Values{1, 2, 3, 4}));
  EXPECT_EQ(Dense("matrix array real symmetric\n2 2\n1\n2\n4\n", 2), (Values{1, 2, 2, 4}));
  EXPECT_EQ(Dense("matrix coordinate real general\n2 2 2\n1 2 3\n1 2 4\n", 2),
            (Values{0, 0, 7, 0}));
  EXPECT_EQ(Dense("vector array real general\n2\n1\n2\n", 2), (Values{1, 2}));
  EXPECT_EQ(Dense("vector coordinate real general\n3 1\n2 5\n", 3), (Values{0, 5, 0}));
}

TEST(MatrixMarketTest, ReadsAColumnHoweverItsSizeIsGiven) {
  for (const char* start : {"matrix array real general\n3", "matrix array real general\n3 1 3",
                            "vector array real general\n3 1"}) {
    EXPECT_EQ(Dense(start + std::string("\n2\n4\n10\n"), 3), (Values{2, 4, 10})) << start;
  }
  EXPECT_EQ(Dense("vector coordinate real general\n3\n1 2\n2 4\n3 10\n", 3), (Values{2, 4, 10}));
  EXPECT_EQ(Dense("vector coordinate real general\n3 1 1\n2 1 4\n", 3), (Values{0, 4, 0}));
}

Values Plain(const std::string& text) {
  return ReadRightHandSides(test::ScratchFolder().Write("b.txt", text), 3).values;
}

TEST(MatrixMarketTest, ReadsRightHandSidesWithNoBanner) {
  std::vector<std::string> texts = test::Respellings("1.5 4\n1000 5\n3 6\n");
  texts.insert(texts.end(), {"# b\n1.5 4\n1000 5\n3 6 # last", "% b\n1.5 4\n1000 5\n3 6"});
  for (const std::string& text : texts) EXPECT_EQ(Plain(text), (Values{1.5, 1000, 3, 4, 5, 6}));
  EXPECT_EQ(Plain("1\n2\n3\n"), (Values{1, 2, 3}));
  EXPECT_EQ(Plain("2 4 10\n"), (Values{2, 4, 10}));
}

TEST(MatrixMarketTest, RefusesATableThatCouldMeanSomethingElse) {
  for (const test::BadFile& file :
       {test::BadFile{"3\n2\n4\n10\n",
                      "b.txt:4: the right-hand side is 4 x 1, but the matrix has 3"},
        {"3 1\n2\n4\n10\n", ":2: the number of values is 1 on this line and 2 on the first"},
        {"1 2\n2 4\n3 10\n", "may be row numbers"},
        {"0 0 2\n1 0 4\n2 0 10\n", "may be row numbers"},
        {"3 1 2\n1 1 5\n3 1 7\n", "may be a size"},
        {"% b\n%%MatrixMarket matrix array real general\n2\n4\n10\n", "must be the first line"},
        {"2,5\n4\n10\n", ":1: expected a value, but found \"2,5\""}}) {
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { Plain(file.text); }),
                                 StatusCode::kInvalidInput, file.message));
  }
}

TEST(MatrixMarketTest, AveragesOnlyWhatFloatsCouldHaveRounded) {
  CoordinateMatrix a;
  const auto average = [&](const std::string& below, const std::string& above) {
    a = Square("%%MatrixMarket matrix coordinate real general\n3 3 6\n1 1 4\n2 2 3\n3 3 1\n2 1 " +
               below + "\n1 2 " + above + "\n1 3 1e-20\n");
    return AverageFloatRounding("a", &a);
  };
  EXPECT_FALSE(average("1.2", "1.2"));
  EXPECT_FALSE(average("1.2", "1.2000000000000004"));
  EXPECT_FALSE(a.symmetric);
  // Six digits, as a C++ stream prints; a sum that cancels; and floats printed as doubles.
  EXPECT_TRUE(average("1.23456", "1.23457"));
  EXPECT_TRUE(average("-1.1920929e-07", "0"));
  EXPECT_TRUE(average("1.2000000476837158", "1.2000001668930054"));
  EXPECT_TRUE(a.symmetric);
  EXPECT_EQ(a.rows, (Indices{0, 1, 2, 1, 1, 2}));
  EXPECT_EQ(a.values[3] + a.values[4], (1.2000000476837158 + 1.2000001668930054) / 2);
  for (const char* above : {"1.201", "1.2000001234567891"}) {
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { average("1.2", above); }),
                                 StatusCode::kInvalidInput,
                                 "not symmetric: entry (2, 1) is 1.2 and"));
  }
}

TEST(MatrixMarketTest, RefusesRightHandSidesThatDoNotFit) {
  for (const test::BadFile& file :
       {test::BadFile{"matrix array real general\n1 2\n1\n2\n",
                      "is 1 x 2, but the matrix has 2 rows"},
        {"matrix array real general\n2 1000000000\n1\n", "ends after 1 of its 2000000000"},
        {"matrix array real general\n2 1 1\n1 1 5\n", "the banner must say coordinate"},
        {"vector coordinate real general\n2\n1 5\n", "ends after 1 of its 2 entries"},
        {"matrix coordinate real general\n2 2000000000 0\n", "the limit is 268435456"},
        {"vector coordinate real general\n2 2\n1 1e308\n1 1e308\n", "entry (1, 1) add up"}}) {
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { Dense(file.text, 2); }),
                                 StatusCode::kInvalidInput, file.message));
  }
}

TEST(MatrixMarketTest, WritesWhatReadsBackToTheSameDoubles) {
  using Limits = std::numeric_limits<double>;
  std::mt19937_64 random(2);
  ArrayMatrix matrix{1000, 3, {Limits::max(), Limits::min(), Limits::denorm_min(), 0.1, 1e22}};
  while (matrix.values.size() < 3000) matrix.values.push_back(test::RandomDouble(&random));
  const test::ScratchFolder folder;
  WriteMatrixMarket(matrix, folder.Path("x.mtx"));
  const ArrayMatrix read = ReadRightHandSides(folder.Path("x.mtx"), 1000);
  EXPECT_EQ(read.num_columns, 3);
  EXPECT_EQ(read.values, matrix.values);
}

// A second reading of a file that is known to be valid, as a stream of numbers.
ArrayMatrix ReadWithIostreams(std::string text) {
  const std::string banner = text.substr(0, text.find('\n'));
  const auto says = [&](const char* word) { return banner.find(word) != std::string::npos; };
  const bool symmetric = says("symmetric") || says("hermitian");
  for (size_t at; (at = text.find('%')) != std::string::npos;)
    text.erase(at, text.find('\n', at) - at);
  std::istringstream numbers(text);
  ArrayMatrix matrix{0, 1, {}};
  numbers >> matrix.num_rows;
  if (!says("vector")) numbers >> matrix.num_columns;
  const int64_t n = matrix.num_rows;
  matrix.values.resize(n * matrix.num_columns);
  const auto add = [&](int64_t row, int64_t column) {
    double value = 0;
    numbers >> value;
    matrix.values[row + n * column] += value;
    if (symmetric && row != column) matrix.values[column + n * row] += value;
  };
  if (says("array")) {
    for (int column = 0; column < matrix.num_columns; ++column) {
      for (int row = symmetric ? column : 0; row < n; ++row) add(row, column);
    }
    return matrix;
  }
  int count = 0;
  for (numbers >> count; count > 0; --count) {
    int row = 1;
    int column = 1;
    numbers >> row;
    if (!says("vector")) numbers >> column;
    add(row - 1, column - 1);
  }
  return matrix;
}

TEST(MatrixMarketTest, ReadsEachPublicSampleOrNamesWhatItCannotSolve) {
  OCCATOR_SKIP_WITHOUT_DATA();
  const test::ScratchFolder folder;
  const std::string bytes = test::ReadAll(test::DataPath("mtx/format-samples.tar.xz"));
  ASSERT_EQ(test::RunProgram({"tar", "xf", folder.Write("all.tar", bytes), "-C", folder.Path("")})
                .exit_status,
            0);
  int num_read = 0;
  for (const std::string& name : folder.List()) {
    if (name == "all.tar") continue;
    SCOPED_TRACE(name);
    const std::string path = folder.Path(name);
    const std::string text = Replaced(test::ReadAll(path), "\r", "\n");
    const std::string banner = text.substr(0, text.find('\n'));
    std::string cause = text.find("1E310") != std::string::npos ? "range of a double" : "";
    for (const char* word : {"skew-symmetric", "pattern", "complex"}) {
      if (banner.find(word) != std::string::npos) cause = word;
    }
    if (cause.empty()) {
      const ArrayMatrix expected = ReadWithIostreams(text);
      EXPECT_EQ(ReadRightHandSides(path, expected.num_rows).values, expected.values);
      ++num_read;
    } else {
      const Status status = CatchAsStatus([&] { ReadSquareMatrix(path); });
      EXPECT_NE(status.message().find(cause, path.size()), std::string::npos) << status.message();
    }
  }
  EXPECT_EQ(num_read, 50);
}

}  // namespace
}  // namespace occator::internal
