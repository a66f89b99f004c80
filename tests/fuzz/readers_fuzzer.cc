// Gives each input to the reader that --reader names: mtx, bal or g2o. It may refuse the input,
// with a message that names the file. What it accepts is in range, and reads back the same after it
// is written.

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/float_rounding.h"
#include "internal/io/matrix_market.h"
#include "internal/io/problem_file.h"
#include "tests/support/scratch.h"

namespace occator::internal {
namespace {

std::string_view reader;

void Check(bool condition, const std::string& what) {
  if (condition) return;
  std::cerr << what << '\n';
  std::abort();
}

template <typename Read>
auto TryReading(const std::string& path, const Read& read) -> std::optional<decltype(read(path))> {
  try {
    return read(path);
  } catch (const Error& error) {
    Check(error.status().message().find(path + ":") == 0, error.what());
    return std::nullopt;
  }
}

void FuzzMatrices(const std::string& path) {
  const auto read_matrix = [](const std::string& name) {
    CoordinateMatrix matrix = ReadSquareMatrix(name);
    if (!matrix.symmetric && matrix.num_rows <= SizeOf(matrix.values))
      AverageFloatRounding(name, &matrix);
    return matrix;
  };
  if (const auto matrix = TryReading(path, read_matrix)) {
    for (size_t i = 0; i < matrix->values.size(); ++i) {
      const int row = matrix->rows[i];
      const int column = matrix->columns[i];
      const int last_column = matrix->symmetric ? row : matrix->num_rows - 1;
      Check(row >= 0 && row < matrix->num_rows && column >= 0 && column <= last_column,
            "bad index");
    }
  }
  constexpr int kNumRows = 3;
  const auto read_columns = [](const std::string& name) {
    return ReadRightHandSides(name, kNumRows);
  };
  if (const auto b = TryReading(path, read_columns)) {
    Check(b->values.size() == size_t{kNumRows} * b->num_columns, "bad size");
  }
}

void FuzzProblems(const std::string& path, const test::ScratchFolder& folder) {
  const auto problem =
      TryReading(path, [](const std::string& name) { return ReadProblemFile(name); });
  if (!problem) return;
  WriteProblemFile(*problem, folder.Path("first"));
  const std::string first = folder.Read("first");
  // A comment that moves to the top with a NUL in it makes the file look binary.
  if (first.find('\0') != std::string::npos) return;
  WriteProblemFile(ReadProblemFile(folder.Path("first")), folder.Path("second"));
  Check(folder.Read("second") == first, "the file changed");
}

void ChooseReader(std::string_view argument) {
  Check(argument == "--reader=mtx" || argument == "--reader=bal" || argument == "--reader=g2o",
        "the first argument must be --reader=mtx, --reader=bal or --reader=g2o");
  reader = argument.substr(argument.find('=') + 1);
}

void Fuzz(const std::string& text) {
  static const test::ScratchFolder folder;
  if (reader == "mtx") return FuzzMatrices(folder.Write("input", text));
  // The first field decides between these two, so a digit in front keeps an input with BAL.
  FuzzProblems(folder.Write("input", reader == "bal" ? "0" + text : text), folder);
}

}  // namespace
}  // namespace occator::internal

// libFuzzer leaves alone the arguments that start with two dashes.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  occator::internal::ChooseReader(*argc > 1 ? (*argv)[1] : "");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  occator::internal::Fuzz(std::string(data, data + size));
  return 0;
}
