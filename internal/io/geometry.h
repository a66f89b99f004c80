#ifndef OCCATOR_INTERNAL_IO_GEOMETRY_H_
#define OCCATOR_INTERNAL_IO_GEOMETRY_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "internal/io/colmap/model.h"
#include "internal/io/problem_file.h"

namespace occator::internal {

// What there is to see of a scene or a graph. One in 2D lies at z = 0.
struct Geometry {
  using Position = std::array<double, 3>;
  // The covariance of a position in the plane.
  struct Ellipse {
    Position centre;
    double xx;
    double xy;
    double yy;
  };

  // The centres of a scene's cameras, or a graph's poses in the order of their ids.
  std::vector<Position> poses;
  std::vector<Position> points;
  // A graph's edges between poses, as indices into `poses`.
  std::vector<std::array<int, 2>> edges;
  // One for each point, or none.
  std::vector<std::array<uint8_t, 3>> colours = {};
  // Only in 2D, and only for plots.
  std::vector<Ellipse> ellipses = {};
};

Geometry GeometryOf(const ProblemFile& file);
Geometry GeometryOf(const BalScene& scene);
Geometry GeometryOf(const ColmapModel& model);

// As ASCII PLY: the poses in red, then the points in their colours or white, and the edges.
void WritePly(const Geometry& geometry, const std::string& path, int num_threads = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_GEOMETRY_H_
