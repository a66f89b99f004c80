// Gives each input to the reader that --reader names: mtx, bal, g2o, colmap-text or colmap-binary.
// It may refuse the input, with a message that names the file. What it accepts is in range, and
// reads back the same after it is written.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/colmap/links.h"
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

// The input is the files of a model, with a separator between them.
void FuzzColmap(std::string_view text, ColmapFormat format, const test::ScratchFolder& folder) {
  constexpr std::string_view kSeparator = "====\n";
  constexpr std::array<const char*, 5> kStems = {"cameras", "images", "points3D", "rigs", "frames"};
  for (const char* stem : kStems) {
    const std::string name = ColmapFileName(stem, format);
    std::filesystem::remove(folder.Path(name));
    if (text.empty()) continue;
    const std::string_view bytes = text.substr(0, text.find(kSeparator));
    folder.Write(name, std::string(bytes));
    text.remove_prefix(std::min(text.size(), bytes.size() + kSeparator.size()));
  }
  ColmapModel model;
  const Status status = CatchAsStatus([&] {
    model = ReadColmapModel(folder.Path(""));
    LinkColmapModel(model);
  });
  if (!status.ok()) return Check(status.message().find(folder.Path("")) == 0, status.message());
  // Comments are left out, since one that moves up with a NUL in it makes the file look binary.
  model.comments.clear();
  const test::ScratchFolder first;
  const test::ScratchFolder second;
  WriteColmapModel(model, first.Path(""));
  WriteColmapModel(ReadColmapModel(first.Path("")), second.Path(""));
  const test::ScratchFolder& expected = format == ColmapFormat::kBinary ? folder : second;
  for (const std::string& name : first.List()) {
    Check(first.Read(name) == expected.Read(name), name + " changed");
  }
}

void ChooseReader(std::string_view argument) {
  for (const char* name : {"mtx", "bal", "g2o", "colmap-text", "colmap-binary"}) {
    if (argument == std::string("--reader=") + name) reader = name;
  }
  Check(!reader.empty(), "the first argument must name a reader, as in --reader=mtx");
}

void Fuzz(const std::string& text) {
  static const test::ScratchFolder folder;
  if (reader == "mtx") return FuzzMatrices(folder.Write("input", text));
  if (reader == "colmap-text") return FuzzColmap(text, ColmapFormat::kText, folder);
  if (reader == "colmap-binary") return FuzzColmap(text, ColmapFormat::kBinary, folder);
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
