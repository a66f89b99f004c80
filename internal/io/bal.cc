#include "internal/io/bal.h"

#include <string_view>

#include "internal/base/integers.h"
#include "internal/io/records.h"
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

struct ObservationLine {
  int camera;
  int point;
  BalScene::Pixel pixel;
};

ObservationLine ReadObservation(TextReader* reader, int num_cameras, int num_points) {
  // A header that counts too many observations shows here, on the first line of the cameras.
  constexpr std::string_view kWhat = "an observation (camera, point, x, y)";
  const int64_t camera = reader->Integer(kWhat);
  const int64_t point = reader->Integer(kWhat);
  RequireIndex(*reader, "camera", camera, num_cameras);
  RequireIndex(*reader, "point", point, num_points);
  const double x = reader->Number(kWhat);
  const double y = reader->Number(kWhat);
  reader->EndLine(kWhat);
  return {static_cast<int>(camera), static_cast<int>(point), {x, y}};
}

void ReadObservations(TextReader* reader, int count, int num_cameras, int num_points,
                      BalScene* scene) {
  const int64_t found = ReadRecords(
      reader, count, /*min_bytes=*/8,
      [=](TextReader* text) { return ReadObservation(text, num_cameras, num_points); },
      [=](int64_t size) {
        scene->camera_indices.resize(size);
        scene->point_indices.resize(size);
        scene->pixels.resize(size);
      },
      [=](int64_t i, const ObservationLine& observation) {
        scene->camera_indices[i] = observation.camera;
        scene->point_indices[i] = observation.point;
        scene->pixels[i] = observation.pixel;
      });
  if (found < count)
    reader->Reject("the file ends after ", found, " of its ", count, " observations");
}

// Parameters come one to a line in the original files, and a block to a line in others.
template <typename Block>
BulkVector<Block> ReadBlocks(TextReader* reader, int count, std::string_view plural) {
  constexpr int64_t kSize = std::tuple_size_v<Block>;
  BulkVector<Block> blocks;
  const int64_t found = ReadRecords(
      reader, kSize * count, /*min_bytes=*/2,
      [](TextReader* text) { return text->Number("a parameter"); },
      [&](int64_t size) { blocks.resize(DivideUp(size, kSize)); },
      [&](int64_t i, double value) { blocks[i / kSize][i % kSize] = value; });
  if (found < kSize * count) {
    reader->Reject("the file ends after ", found / kSize, " of its ", count, " ", plural);
  }
  return blocks;
}

template <typename Block>
void WriteBlocks(const BulkVector<Block>& blocks, TextWriter* writer) {
  WriteRecords(writer, SizeOf(blocks), /*grain=*/1500, [&](int64_t i, TextWriter* text) {
    for (const double value : blocks[i]) text->Number(value).EndLine();
  });
}

}  // namespace

BalScene ReadBal(TextReader* reader) {
  const int num_cameras = reader->Count("the number of cameras");
  const int num_points = reader->Count("the number of points");
  if (reader->AtEndOfLine()) {
    reader->Reject(
        "expected the number of observations, but the line ends; a header of two numbers is "
        "Bundler's, which Occator does not read");
  }
  const int num_observations = reader->Count("the number of observations");
  if (!reader->AtEndOfLine()) {
    reader->Reject(
        "a header of four numbers marks another dialect of BAL; Occator reads the "
        "original, whose header gives cameras, points and observations");
  }
  BalScene scene;
  ReadObservations(reader, num_observations, num_cameras, num_points, &scene);
  scene.cameras = ReadBlocks<BalScene::Camera>(reader, num_cameras, "cameras");
  scene.points = ReadBlocks<BalScene::Point>(reader, num_points, "points");
  if (reader->FindField()) {
    reader->Reject("more data than the header's ", num_observations, " observations, ", num_cameras,
                   " cameras of 9 parameters and ", num_points, " points");
  }
  return scene;
}

void WriteBal(const BalScene& scene, const std::string& path, int num_threads) {
  TextWriter writer(path, num_threads);
  writer.Integer(SizeOf(scene.cameras)).Integer(SizeOf(scene.points));
  writer.Integer(scene.num_observations()).EndLine();
  WriteRecords(&writer, scene.num_observations(), /*grain=*/3000, [&](int64_t i, TextWriter* text) {
    text->Integer(scene.camera_indices[i]).Integer(scene.point_indices[i]);
    text->Numbers(scene.pixels[i].data(), 2).EndLine();
  });
  WriteBlocks(scene.cameras, &writer);
  WriteBlocks(scene.points, &writer);
  writer.Commit();
}

}  // namespace occator::internal
