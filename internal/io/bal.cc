#include "internal/io/bal.h"

#include <string_view>

#include "internal/base/integers.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {
namespace {

void RequireIndex(const TextReader& reader, std::string_view what, int64_t index, int count) {
  if (index < 0 || index >= count) {
    reader.Reject(what, " index ", index, " is not among the header's ", count,
                  "; BAL counts from 0");
  }
}

void ReadObservation(TextReader* reader, int num_cameras, int num_points, BalScene* scene) {
  // A header that counts too many observations shows here, on the first line of the cameras.
  constexpr std::string_view kWhat = "an observation (camera, point, x, y)";
  const int64_t camera = reader->Integer(kWhat);
  const int64_t point = reader->Integer(kWhat);
  RequireIndex(*reader, "camera", camera, num_cameras);
  RequireIndex(*reader, "point", point, num_points);
  const double x = reader->Number(kWhat);
  const double y = reader->Number(kWhat);
  reader->EndLine(kWhat);
  scene->AddObservation(static_cast<int>(camera), static_cast<int>(point), {x, y});
}

// Parameters come one to a line in the original files, and a block to a line in others.
template <typename Block>
BulkVector<Block> ReadBlocks(TextReader* reader, int count, std::string_view plural) {
  BulkVector<Block> blocks;
  while (SizeOf(blocks) < count) {
    Block block;
    for (double& value : block) {
      if (!reader->FindField()) {
        reader->Reject("the file ends after ", blocks.size(), " of its ", count, " ", plural);
      }
      value = reader->Number("a parameter");
    }
    blocks.push_back(block);
  }
  return blocks;
}

template <typename Block>
void WriteBlocks(const BulkVector<Block>& blocks, TextWriter* writer) {
  for (const Block& block : blocks) {
    for (const double value : block) writer->Number(value).EndLine();
  }
}

}  // namespace

BalScene ReadBal(TextReader* reader) {
  const int num_cameras = reader->Count("the number of cameras");
  const int num_points = reader->Count("the number of points");
  const int num_observations = reader->Count("the number of observations");
  if (!reader->AtEndOfLine()) {
    reader->Reject(
        "a header of four numbers marks another dialect of BAL; Occator reads the "
        "original, whose header gives cameras, points and observations");
  }
  BalScene scene;
  for (int i = 0; i < num_observations; ++i) {
    if (!reader->FindField()) {
      reader->Reject("the file ends after ", i, " of its ", num_observations, " observations");
    }
    ReadObservation(reader, num_cameras, num_points, &scene);
  }
  scene.cameras = ReadBlocks<BalScene::Camera>(reader, num_cameras, "cameras");
  scene.points = ReadBlocks<BalScene::Point>(reader, num_points, "points");
  if (reader->FindField()) {
    reader->Reject("more data than the header's ", num_observations, " observations, ", num_cameras,
                   " cameras of 9 parameters and ", num_points, " points");
  }
  return scene;
}

void WriteBal(const BalScene& scene, const std::string& path) {
  TextWriter writer(path);
  writer.Integer(SizeOf(scene.cameras)).Integer(SizeOf(scene.points));
  writer.Integer(scene.num_observations()).EndLine();
  for (int64_t i = 0; i < scene.num_observations(); ++i) {
    writer.Integer(scene.camera_indices[i]).Integer(scene.point_indices[i]);
    writer.Numbers(scene.pixels[i].data(), 2).EndLine();
  }
  WriteBlocks(scene.cameras, &writer);
  WriteBlocks(scene.points, &writer);
  writer.Commit();
}

}  // namespace occator::internal
