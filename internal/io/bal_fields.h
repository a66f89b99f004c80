// The parts of a BAL file, for reading and writing it as a whole or on several ranks.

#ifndef OCCATOR_INTERNAL_IO_BAL_FIELDS_H_
#define OCCATOR_INTERNAL_IO_BAL_FIELDS_H_

#include <cstdint>
#include <string_view>

#include "internal/io/bal.h"
#include "internal/io/records.h"

namespace occator::internal {

struct BalHeader {
  int num_cameras = 0;
  int num_points = 0;
  int num_observations = 0;
};

struct BalLine {
  int camera;
  int point;
  BalScene::Pixel pixel;
};

BalHeader ReadBalHeader(TextReader* reader);
void WriteBalHeader(const BalHeader& header, TextWriter* writer);

inline BalLine ReadBalLine(TextReader* reader, const BalHeader& header) {
  const auto require_index = [&](std::string_view what, int64_t index, int count) {
    if (index >= 0 && index < count) return;
    reader->Reject(what, " index ", index, " is not among the header's ", count,
                   "; BAL counts from 0");
  };
  // A header that counts too many observations shows here, on the first line of the cameras.
  constexpr std::string_view kWhat = "an observation (camera, point, x, y)";
  const int64_t camera = reader->Integer(kWhat);
  const int64_t point = reader->Integer(kWhat);
  require_index("camera", camera, header.num_cameras);
  require_index("point", point, header.num_points);
  const double x = reader->Number(kWhat);
  const double y = reader->Number(kWhat);
  reader->EndLine(kWhat);
  return {static_cast<int>(camera), static_cast<int>(point), {x, y}};
}

inline void WriteBalLine(const BalLine& line, TextWriter* text) {
  text->Integer(line.camera).Integer(line.point).Numbers(line.pixel.data(), 2).EndLine();
}

// Parameters come one to a line in the original files, and a block to a line in others.
inline double ReadBalParameter(TextReader* reader) { return reader->Number("a parameter"); }

template <typename Block>
void WriteBalBlock(const Block& block, TextWriter* text) {
  for (const double value : block) text->Number(value).EndLine();
}

Buffer<BalScene::Camera> ReadBalCameras(TextReader* reader, const BalHeader& header);
void WriteBalCameras(const Buffer<BalScene::Camera>& cameras, TextWriter* writer);

// Fail if the file ended too early, or goes on.
void RequireBalCount(const TextReader& reader, int64_t found, int count, std::string_view plural);
void RequireBalEnd(TextReader* reader, const BalHeader& header);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_BAL_FIELDS_H_
