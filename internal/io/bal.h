// Scenes in the format of "Bundle Adjustment in the Large". See docs/file-formats.md.

#ifndef OCCATOR_INTERNAL_IO_BAL_H_
#define OCCATOR_INTERNAL_IO_BAL_H_

#include <array>
#include <cstdint>
#include <string>

#include "internal/base/buffer.h"
#include "internal/base/integers.h"

namespace occator::internal {

class TextReader;

// Plain arrays, which occator::Problem takes as they are.
struct BalScene {
  // An angle-axis rotation, a translation, the focal length and two terms of radial distortion.
  using Camera = std::array<double, 9>;
  using Point = std::array<double, 3>;
  using Pixel = std::array<double, 2>;

  int64_t num_observations() const { return SizeOf(pixels); }
  void AddObservation(int camera, int point, const Pixel& pixel) {
    camera_indices.push_back(camera);
    point_indices.push_back(point);
    pixels.push_back(pixel);
  }

  Buffer<Camera> cameras;
  Buffer<Point> points;
  // These three have an element for each observation.
  Buffer<int> camera_indices;
  Buffer<int> point_indices;
  Buffer<Pixel> pixels;
};

// The reader is at the first field of the file.
BalScene ReadBal(TextReader* reader);
void WriteBal(const BalScene& scene, const std::string& path, int num_threads = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_BAL_H_
