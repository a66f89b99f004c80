#include "internal/io/foreign_formats.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "internal/io/text_reader.h"

namespace occator::internal {
namespace {

// The first lines that are not blank, without their indentation.
std::vector<std::string_view> FirstLines(std::string_view text) {
  constexpr size_t kMaxLines = 100;
  std::vector<std::string_view> lines;
  for (size_t begin = 0; lines.size() < kMaxLines;) {
    begin = text.find_first_not_of(" \t\r\n", begin);
    if (begin == std::string_view::npos) break;
    lines.push_back(text.substr(begin, text.find_first_of("\r\n", begin) - begin));
    begin += lines.back().size();
  }
  return lines;
}

std::string_view FirstWord(std::string_view line) {
  return line.substr(0, line.find_first_of(" \t"));
}

// A title, which may be blank, and a line of counts come first. Then come the type of the matrix,
// such as RSA, and a line of Fortran's formats, such as (16I5).
bool IsRutherfordBoeing(const std::vector<std::string_view>& lines) {
  for (size_t i = 1; i <= 2 && i + 1 < lines.size(); ++i) {
    const std::string_view type = FirstWord(lines[i]);
    if (type.size() == 3 && type.find_first_of("RCIPQrcipq") == 0 && lines[i + 1][0] == '(') {
      return true;
    }
  }
  return false;
}

bool IsToroOrIsam(const std::vector<std::string_view>& lines) {
  constexpr std::array<std::string_view, 9> kTags = {
      "VERTEX", "VERTEX2", "VERTEX3", "EDGE", "EDGE2", "EDGE3", "EQUIV", "ODOMETRY", "LANDMARK"};
  const auto record = std::find_if(lines.begin(), lines.end(),
                                   [](std::string_view line) { return line[0] != '#'; });
  return record != lines.end() && std::any_of(kTags.begin(), kTags.end(), [&](auto tag) {
           return SameWord(FirstWord(*record), tag);
         });
}

}  // namespace

void RefuseForeignFormat(const TextReader& reader) {
  const std::vector<std::string_view> lines = FirstLines(reader.TextAhead());
  if (lines.empty()) return;
  const auto starts = [&](std::string_view text) { return StartsWithWord(lines[0], text); };
  const auto refuse = [&](std::string_view format, std::string_view substitute) {
    reader.Reject("this is ", format, ", which Occator does not read; convert it to ", substitute);
  };
  if (IsRutherfordBoeing(lines)) {
    refuse("a Rutherford-Boeing or Harwell-Boeing file", "Matrix Market");
  }
  if (IsToroOrIsam(lines)) {
    refuse("a TORO or iSAM graph",
           "g2o, which has other tags and may order the information matrix differently");
  }
  if (starts("# Bundle file")) refuse("a Bundler file", "BAL or a COLMAP model");
  if (starts("NVM_V3")) refuse("a VisualSFM (NVM) file", "BAL or a COLMAP model");
  if (FirstWord(lines[0]) == "ply") {
    reader.Reject("this is a PLY file, which Occator writes but does not read");
  }
}

}  // namespace occator::internal
