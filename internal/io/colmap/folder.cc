#include "internal/io/colmap/folder.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/io/colmap/formats.h"
#include "internal/io/output_folder.h"

namespace occator::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::array<ColmapFormat, 2> kFormats = {ColmapFormat::kBinary, ColmapFormat::kText};
constexpr std::array<std::string_view, 3> kRequiredStems = {"cameras", "images", "points3D"};
constexpr std::array<std::string_view, 2> kRigStems = {"rigs", "frames"};

template <typename Stems>
size_t CountFiles(const fs::path& folder, const Stems& stems, ColmapFormat format) {
  return std::count_if(stems.begin(), stems.end(), [&](std::string_view stem) {
    std::error_code missing;
    return fs::exists(folder / ColmapFileName(stem, format), missing);
  });
}

bool HasModel(const fs::path& folder, ColmapFormat format) {
  return CountFiles(folder, kRequiredStems, format) == kRequiredStems.size();
}

std::optional<ColmapFormat> FormatIn(const fs::path& folder) {
  for (const ColmapFormat format : kFormats) {
    if (HasModel(folder, format)) return format;
  }
  return std::nullopt;
}

ColmapFormat RequireFormatIn(const fs::path& folder) {
  if (const std::optional<ColmapFormat> format = FormatIn(folder)) return *format;
  for (const ColmapFormat format : kFormats) {
    // The readers name the file that is missing.
    if (CountFiles(folder, kRequiredStems, format) == kRequiredStems.size() - 1) return format;
  }
  std::string hint;
  for (const char* inner : {"sparse/0", "sparse", "0"}) {
    if (FormatIn(folder / inner)) hint = "; there is one in " + (folder / inner).string();
  }
  Fail(StatusCode::kInvalidInput, folder.string(),
       ": is a folder, but has no COLMAP model (cameras, images and points3D, as .bin or .txt)",
       hint);
}

}  // namespace

bool NamesColmapFolder(const std::string& path) {
  std::error_code missing;
  if (fs::is_directory(path, missing)) return true;
  const fs::path file = path;
  const bool has_its_name = std::find(kRequiredStems.begin(), kRequiredStems.end(),
                                      file.stem().string()) != kRequiredStems.end() &&
                            (file.extension() == ".bin" || file.extension() == ".txt");
  Require(!has_its_name || !FormatIn(file.parent_path()), path,
          ": is one file of a COLMAP model; give its folder");
  return false;
}

ColmapModel ReadColmapModel(const std::string& folder, int num_threads, ColmapSink* sink) {
  ColmapModel model;
  model.folder = folder;
  model.format = RequireFormatIn(folder);
  model.has_rig_files = CountFiles(folder, kRigStems, model.format) > 0;
  const bool binary = model.format == ColmapFormat::kBinary;
  const ColmapFormat other = binary ? ColmapFormat::kText : ColmapFormat::kBinary;
  Require(
      model.has_rig_files || CountFiles(folder, kRigStems, other) == 0 || HasModel(folder, other),
      folder, ": its rigs and frames are not in the format of ",
      ColmapFileName("images", model.format), "; convert the whole model to one");
  (binary ? ReadColmapBinary : ReadColmapText)(ResolveNumThreads(num_threads), &model, sink);
  return model;
}

void WriteColmapModel(const ColmapModel& model, const std::string& folder, int num_threads,
                      ColmapSource* source) {
  OutputFolder output(folder);
  for (const ColmapFormat format : kFormats) {
    if (format != model.format && !HasModel(folder, format) &&
        CountFiles(folder, kRigStems, format) == 0)
      continue;
    if (format == ColmapFormat::kBinary) {
      WriteColmapBinary(model, source, &output);
    } else {
      WriteColmapText(model, source, num_threads, &output);
    }
    if (model.has_rig_files) continue;
    // COLMAP would take the poses from the frames of the old model.
    for (const std::string_view stem : kRigStems) output.Remove(ColmapFileName(stem, format));
  }
  output.Commit();
}

void RequireWritableColmapFolder(const std::string& folder) {
  OutputFolder trial(folder);
  for (const ColmapFormat format : kFormats) {
    if (!HasModel(folder, format)) continue;
    for (const std::string_view stem : kRequiredStems) trial.Remove(ColmapFileName(stem, format));
  }
}

}  // namespace occator::internal
