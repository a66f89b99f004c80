#include "internal/io/bal.h"

#include <string_view>

#include "internal/io/bal_fields.h"

namespace occator::internal {
namespace {

void ReadObservations(TextReader* reader, const BalHeader& header, BalScene* scene) {
  const int64_t found = ReadRecords(
      reader, header.num_observations, /*min_bytes=*/8,
      [=](TextReader* text) { return ReadBalLine(text, header); },
      [=](int64_t size) {
        scene->camera_indices.resize(size);
        scene->point_indices.resize(size);
        scene->pixels.resize(size);
      },
      [=](int64_t i, const BalLine& observation) {
        scene->camera_indices[i] = observation.camera;
        scene->point_indices[i] = observation.point;
        scene->pixels[i] = observation.pixel;
      });
  RequireBalCount(*reader, found, header.num_observations, "observations");
}

template <typename Block>
Buffer<Block> ReadBlocks(TextReader* reader, int count, std::string_view plural) {
  constexpr int64_t kSize = std::tuple_size_v<Block>;
  Buffer<Block> blocks;
  const int64_t found = ReadRecords(
      reader, kSize * count, /*min_bytes=*/2,
      [](TextReader* text) { return ReadBalParameter(text); },
      [&](int64_t size) { blocks.resize(DivideUp(size, kSize)); },
      [&](int64_t i, double value) { blocks[i / kSize][i % kSize] = value; });
  RequireBalCount(*reader, found / kSize, count, plural);
  return blocks;
}

template <typename Block>
void WriteBlocks(const Buffer<Block>& blocks, TextWriter* writer) {
  WriteRecords(writer, SizeOf(blocks), /*grain=*/1500,
               [&](int64_t i, TextWriter* text) { WriteBalBlock(blocks[i], text); });
}

}  // namespace

BalHeader ReadBalHeader(TextReader* reader) {
  BalHeader header;
  header.num_cameras = reader->Count("the number of cameras");
  header.num_points = reader->Count("the number of points");
  if (reader->AtEndOfLine()) {
    reader->Reject(
        "expected the number of observations, but the line ends; a header of two numbers is "
        "Bundler's, which Occator does not read");
  }
  header.num_observations = reader->Count("the number of observations");
  if (!reader->AtEndOfLine()) {
    reader->Reject(
        "a header of four numbers marks another dialect of BAL; Occator reads the "
        "original, whose header gives cameras, points and observations");
  }
  return header;
}

void WriteBalHeader(const BalHeader& header, TextWriter* writer) {
  writer->Integer(header.num_cameras).Integer(header.num_points);
  writer->Integer(header.num_observations).EndLine();
}

Buffer<BalScene::Camera> ReadBalCameras(TextReader* reader, const BalHeader& header) {
  return ReadBlocks<BalScene::Camera>(reader, header.num_cameras, "cameras");
}

void WriteBalCameras(const Buffer<BalScene::Camera>& cameras, TextWriter* writer) {
  WriteBlocks(cameras, writer);
}

void RequireBalCount(const TextReader& reader, int64_t found, int count, std::string_view plural) {
  if (found < count) reader.Reject("the file ends after ", found, " of its ", count, " ", plural);
}

void RequireBalEnd(TextReader* reader, const BalHeader& header) {
  if (!reader->FindField()) return;
  reader->Reject("more data than the header's ", header.num_observations, " observations, ",
                 header.num_cameras, " cameras of 9 parameters and ", header.num_points, " points");
}

BalScene ReadBal(TextReader* reader) {
  const BalHeader header = ReadBalHeader(reader);
  BalScene scene;
  ReadObservations(reader, header, &scene);
  scene.cameras = ReadBalCameras(reader, header);
  scene.points = ReadBlocks<BalScene::Point>(reader, header.num_points, "points");
  RequireBalEnd(reader, header);
  return scene;
}

void WriteBal(const BalScene& scene, const std::string& path, int num_threads) {
  TextWriter writer(path, num_threads);
  WriteBalHeader({static_cast<int>(scene.cameras.size()), static_cast<int>(scene.points.size()),
                  static_cast<int>(scene.num_observations())},
                 &writer);
  WriteRecords(&writer, scene.num_observations(), /*grain=*/3000, [&](int64_t i, TextWriter* text) {
    WriteBalLine({scene.camera_indices[i], scene.point_indices[i], scene.pixels[i]}, text);
  });
  WriteBalCameras(scene.cameras, &writer);
  WriteBlocks(scene.points, &writer);
  writer.Commit();
}

}  // namespace occator::internal
