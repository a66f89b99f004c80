// Scenes in the format of "Bundle Adjustment in the Large". See docs/file-formats.md.

#ifndef OCCATOR_INTERNAL_IO_BAL_H_
#define OCCATOR_INTERNAL_IO_BAL_H_

#include <array>
#include <string>
#include <vector>

namespace occator::internal {

class TextReader;

struct BalScene {
  // An angle-axis rotation, a translation, the focal length and two terms of radial distortion.
  using Camera = std::array<double, 9>;
  using Point = std::array<double, 3>;
  struct Observation {
    int camera = 0;
    int point = 0;
    double x = 0;
    double y = 0;
  };

  std::vector<Camera> cameras;
  std::vector<Point> points;
  std::vector<Observation> observations;
};

// The reader is at the first field of the file.
BalScene ReadBal(TextReader* reader);
void WriteBal(const BalScene& scene, const std::string& path);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_BAL_H_
